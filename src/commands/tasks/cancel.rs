use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::id::short;
use taskflow_runtime::{journal, plain};

use crate::commands::flow;
use crate::{backend, terminal};

/// Stop a task. Stopping a workflow's step cancels its flow
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks cancel 8f8e5853")]
pub struct Args {
    /// A task's id, the start of one, a run id or a session key
    task: String,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let task = super::lookup(&**backend, args.task).await?;
    if let Some(flow_id) = task.parent_flow_id.filter(|_| !task.status.is_final())
        && let Some(workflow) = backend.records().await?.read(move |tx| journal::facts(tx, &flow_id)).await?
    {
        return Ok(flow::cancel::report(&backend.cancel(&workflow.flow_id).await?));
    }
    let task = plain::cancel(backend.engine(), &task.task_id).await?;
    let id = short(&task.task_id);
    if task.status.is_final() {
        terminal::note(format_args!("Task {id} has ended as {}.", task.status));
        return Ok(ExitCode::SUCCESS);
    }
    terminal::note(format_args!("Task {id} has been asked to stop, and is still {}.", task.status));
    Ok(ExitCode::FAILURE)
}
