use std::io;
use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::flows::{self, FlowStatus};
use taskflow_core::id::short;
use taskflow_core::{Period, Tx};
use taskflow_runtime::Error;
use taskflow_runtime::story::{self, Moment, Story};

use crate::backend;
use crate::terminal::{self, inert, outcome, table, time};

/// Show a flow's timeline, and what it waits for
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow flow show 8b91bc24")]
pub struct Args {
    /// A flow's id, the start of one, or an owner key
    flow: String,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let home = backend.engine().home.clone();
    let read = move |tx: &Tx| Ok::<_, Error>(Story::read(tx, &home, flows::lookup(tx, &args.flow)?)?);
    let story = backend.records().await?.read(read).await?;
    if args.json {
        terminal::print_json(&story)?;
    } else {
        print_heading(&story)?;
        terminal::print("")?;
        print_timeline(&story.timeline())?;
        if let Some(advice) = advice(&story, backend.engine().daemon_is_up()) {
            terminal::note(format_args!("\n{advice}"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn print_heading(story: &Story) -> io::Result<()> {
    let flow = &story.record.flow;
    let file = story.facts.as_ref().map(|facts| facts.file.display().to_string());
    let because = if flow.status == FlowStatus::Waiting { "Waits for" } else { "Detail" };
    table::fields([
        ("Flow", Some(flow.flow_id.clone())),
        ("Goal", Some(flow.goal.clone())),
        ("Status", Some(flow.status.to_string())),
        ("Step", flow.current_step.clone().filter(|_| flow.status != FlowStatus::Succeeded)),
        (because, Some(story::situation(flow))),
        ("Until", flow.wait_ends().map(time::local)),
        ("Started", Some(time::local(flow.created_at))),
        ("Owner", Some(flow.owner_key.clone())),
        ("Controller", flow.controller_id.clone().filter(|_| file.is_none())),
        ("File", file),
        ("Revision", Some(flow.revision.to_string())),
    ])
}

/// The date is given only where it changes.
fn print_timeline(moments: &[Moment]) -> io::Result<()> {
    let mut day = moments.first().map(|first| time::zoned(first.at).date());
    let row = |moment: &Moment| {
        let at = time::zoned(moment.at);
        let layout = if day.replace(at.date()) == Some(at.date()) { "%H:%M:%S" } else { "%b %-d %H:%M:%S" };
        [
            at.strftime(layout).to_string(),
            table::brief(&moment.subject),
            moment.status.clone(),
            moment.took.map(|took| Period(took).to_string()).unwrap_or_default(),
            moment.task_id.as_deref().map(short).unwrap_or_default().into(),
            table::brief(&moment.text),
        ]
    };
    table::print(&["TIME", "WHAT", "STATUS", "TOOK", "TASK", "DETAIL"], moments.iter().map(row))
}

/// What a person can do next.
fn advice(story: &Story, daemon_is_up: bool) -> Option<String> {
    let flow = &story.record.flow;
    let (id, is_workflow) = (short(&flow.flow_id), story.facts.is_some());
    let task = flow.blocked_task_id.as_deref().map(short);
    let event = flow.wait.as_ref().and_then(|wait| wait.get("event")?.as_str());
    Some(match flow.status {
        _ if let Some(gate) = story.question() => outcome::how_to_answer(gate),
        _ if let Some(successor) = &story.retried_as => {
            format!("Retried: taskflow flow show {}", short(successor))
        }
        _ if story.is_stranded => {
            format!("The process that ran it has died. Continue it: taskflow flow retry {id}")
        }
        FlowStatus::Blocked if is_workflow => outcome::how_to_unblock(id),
        FlowStatus::Blocked if flow.controller_id.is_none() => {
            format!(
                "Send its result again: taskflow tasks retry {0}\nOr give up: taskflow tasks dismiss {0}",
                task?
            )
        }
        FlowStatus::Failed if is_workflow => {
            let log = task.map(|task| format!("Read the step's log: taskflow tasks logs {task}\n"));
            format!("{}Go on from that step: taskflow flow retry {id}", log.unwrap_or_default())
        }
        FlowStatus::Waiting if is_workflow && event.is_some() => {
            format!("Send the event: taskflow flow signal {id} {}", inert(event?))
        }
        FlowStatus::Queued if is_workflow && !daemon_is_up => {
            "It starts once `taskflow serve` is running.".into()
        }
        _ => return None,
    })
}
