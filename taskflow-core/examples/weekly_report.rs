//! A weekly report of three tasks that survives a restart.
//!
//! ```sh
//! cargo run -p taskflow-core --example weekly_report -- report.sqlite --crash-in draft
//! cargo run -p taskflow-core --example weekly_report -- report.sqlite
//! ```
//!
//! The first command dies in the second task. The second goes on from there, without gathering again.

use std::error::Error;
use std::path::Path;

use serde_json::json;
use taskflow_core::flows::{Change, Controller, FlowError, NewFlow};
use taskflow_core::tasks::{Ending, NewTask, Runtime, TaskStatus};

const CONTROLLER: &str = "reports/weekly";
const STEPS: [&str; 3] = ["gather", "draft", "publish"];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let database = args.next().ok_or("usage: weekly_report DATABASE [--crash-in STEP]")?;
    let crash_in = args.nth(1);
    match write_report(&Controller::open(Path::new(&database))?, crash_in.as_deref()).await? {
        Some(report) => println!("{report}"),
        None => std::process::exit(1),
    }
    Ok(())
}

/// Starts this week's report or goes on with it. Gives `None` if it was told to stop dead in a step.
async fn write_report(flows: &Controller, crash_in: Option<&str>) -> Result<Option<String>, FlowError> {
    let mut flow = match flows.unfinished(CONTROLLER).await? {
        Some(flow) => flow,
        None => flows.create(NewFlow::new(CONTROLLER, "Write the weekly report")).await?,
    };
    let earlier = flows.tasks(&flow).await?;
    for interrupted in earlier.iter().filter(|task| !task.status.is_final()) {
        flows.finish_task(interrupted, Ending::with_error(TaskStatus::Lost, "the controller died")).await?;
    }

    let mut result = String::new();
    for step in STEPS {
        if let Some(done) =
            earlier.iter().find(|task| task.task == step && task.status == TaskStatus::Succeeded)
        {
            eprintln!("{step}: already done");
            result = done.terminal_summary.clone().unwrap_or_default();
            continue;
        }
        flow = flows.update(&flow, Change::resume().at_step(step)).await?;
        let task = flows.run_task(&flow, NewTask::running(Runtime::Cli, step)).await?;
        eprintln!("{step}: running");
        if crash_in == Some(step) {
            return Ok(None);
        }
        result = perform(step, &result);
        flows.finish_task(&task, Ending::succeeded(&result)).await?;
    }
    flows.update(&flow, Change::finish().with_state(json!({"report": result}))).await?;
    Ok(Some(result))
}

fn perform(step: &str, input: &str) -> String {
    match step {
        "gather" => "12 releases, 3 incidents".to_owned(),
        "draft" => format!("This week: {input}."),
        _ => format!("# Weekly report\n\n{input}"),
    }
}

#[tokio::test]
async fn a_restart_repeats_only_the_interrupted_task() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Controller::open(&folder.path().join("report.sqlite")).unwrap();
    assert_eq!(write_report(&start(), Some("draft")).await.unwrap(), None);

    let flows = start();
    let report = write_report(&flows, None).await.unwrap().unwrap();
    assert!(report.ends_with("This week: 12 releases, 3 incidents."));
    let tasks = flows.tasks(&flows.lookup(CONTROLLER).await.unwrap()).await.unwrap();
    let history: Vec<_> = tasks.iter().map(|task| format!("{} {}", task.task, task.status)).collect();
    assert_eq!(history, ["gather succeeded", "draft lost", "draft succeeded", "publish succeeded"]);
}
