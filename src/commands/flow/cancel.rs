use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::flows::Flow;
use taskflow_core::id::short;

use crate::{backend, terminal};

/// Stop a flow for good, in whichever process it runs
#[derive(clap::Args)]
#[command(after_help = "Exits 1 if a task is still active. The cancel holds all the same.

Example:
  taskflow flow cancel 8b91bc24")]
pub struct Args {
    /// A flow's id, the start of one, or an owner key
    flow: String,
    /// Print the flow as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let flow = super::lookup(&**backend, args.flow).await?;
    let flow = backend.cancel(&flow.flow_id).await?;
    if args.json {
        terminal::print_json(&flow)?;
    }
    Ok(report(&flow))
}

pub fn report(flow: &Flow) -> ExitCode {
    let id = short(&flow.flow_id);
    if flow.status.is_final() {
        terminal::note(format_args!("Cancelled flow {id}."));
        return ExitCode::SUCCESS;
    }
    terminal::note(format_args!(
        "Flow {id} takes no new work, and ends as cancelled once its tasks have stopped."
    ));
    ExitCode::FAILURE
}
