use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use serde_json::json;
use strum::VariantNames;
use taskflow_core::Period;
use taskflow_core::flows::Page;
use taskflow_core::id::short;
use taskflow_core::tasks::{self, Runtime, Task, TaskFilter, TaskStatus};

use crate::backend;
use crate::terminal::listing::{self, Paging, one_of};
use crate::terminal::{self, table, time};

const BLOCKED: &str = "blocked";

/// List the newest tasks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks list --runtime cron --status failed")]
pub struct Args {
    /// Only those of this kind. A workflow's steps are `cli`
    #[arg(long, ignore_case = true, value_parser = one_of::<Runtime>())]
    runtime: Option<Runtime>,
    /// Only those with this status. `blocked` ones are done, but their result was not delivered
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = PossibleValuesParser::new(TaskStatus::VARIANTS.iter().chain(&[BLOCKED])))]
    status: Option<String>,
    #[command(flatten)]
    paging: Paging,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let (status, window) = (args.status.map(|status| status.to_lowercase()), args.paging.window());
    let filter = TaskFilter {
        runtime: args.runtime,
        status: status.as_ref().and_then(|status| status.parse().ok()),
        blocked: status.as_deref() == Some(BLOCKED),
    };
    let page = backend.records().await?.read(move |tx| tasks::list(tx, &filter, window)).await?;
    let Page { items, next_offset } = page;
    if args.json {
        terminal::print_json(&json!({
            "count": items.len(), "runtime": args.runtime, "status": status, "tasks": items, "nextOffset": next_offset,
        }))?;
        return Ok(ExitCode::SUCCESS);
    }

    let now = backend.engine().clock.now();
    let row = |task: &Task| {
        [
            short(&task.task_id).into(),
            task.status.to_string(),
            task.runtime.to_string(),
            task.parent_flow_id.as_deref().map(short).unwrap_or_default().into(),
            table::brief(task.title()),
            time::relative(task.created_at, now),
            task.duration().map(|took| Period(took).to_string()).unwrap_or_default(),
            table::brief(task.news().unwrap_or_default()),
        ]
    };
    if items.is_empty() {
        terminal::note("No tasks to list.");
    } else {
        let header = ["TASK", "STATUS", "RUNTIME", "FLOW", "WHAT", "STARTED", "TOOK", "DETAIL"];
        table::print(&header, items.iter().map(row))?;
    }
    listing::note_more(next_offset);
    Ok(ExitCode::SUCCESS)
}
