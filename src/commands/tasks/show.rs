use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::Period;
use taskflow_core::tasks::DeliveryStatus;

use crate::backend;
use crate::terminal::{self, table, time};

/// Show one task
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks show 8f8e5853")]
pub struct Args {
    /// A task's id, the start of one, a run id or a session key
    task: String,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let task = super::lookup(&**backend, args.task).await?;
    if args.json {
        terminal::print_json(&task)?;
        return Ok(ExitCode::SUCCESS);
    }
    let took = task.duration().map(|took| Period(took).to_string());
    let is_deliverable = task.delivery_status != DeliveryStatus::NotApplicable;
    let delivery = is_deliverable.then(|| format!("{} ({})", task.delivery_status, task.notify_policy));
    table::fields([
        ("Task", Some(task.task_id)),
        ("Label", task.label),
        ("Work", Some(task.task)),
        ("Status", Some(task.status.to_string())),
        ("Runtime", Some(task.runtime.to_string())),
        ("Flow", task.parent_flow_id),
        ("Owner", Some(task.owner_key)),
        ("Started", task.started_at.map(time::local)),
        ("Took", took),
        ("Delivery", delivery),
        ("Summary", task.terminal_summary.or(task.progress_summary)),
        ("Error", task.error),
    ])?;
    Ok(ExitCode::SUCCESS)
}
