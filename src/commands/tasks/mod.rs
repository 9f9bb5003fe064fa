//! `tasks`: single pieces of work, and the health of all records.

mod audit;
mod cancel;
mod delivery;
mod list;
mod logs;
mod maintenance;
mod show;
mod spawn;

use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::tasks::{self, Task};
use taskflow_runtime::{Backend, Error};

use super::flow;
use crate::terminal::Mode;

/// Track steps and detached work
#[derive(clap::Args)]
#[command(after_help = "A task is named by its id, the start of its id, its run id or its session key.

Examples:
  taskflow tasks list --status failed
  taskflow tasks spawn --to slack:C0OPS -- ./export-figures.sh")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    List(list::Args),
    Show(show::Args),
    Logs(logs::Args),
    Spawn(spawn::Args),
    /// The process that `spawn` leaves behind
    #[command(hide = true)]
    Work {
        task_id: String,
    },
    Cancel(cancel::Args),
    Notify(delivery::Notify),
    Retry(delivery::Retry),
    Dismiss(delivery::Dismiss),
    Audit(audit::Args),
    Maintenance(maintenance::Args),
    Flow(flow::Args),
}

impl Args {
    pub fn mode(&self) -> Mode {
        match &self.verb {
            Verb::List(list::Args { json, .. })
            | Verb::Show(show::Args { json, .. })
            | Verb::Spawn(spawn::Args { json, .. })
            | Verb::Audit(audit::Args { json, .. })
            | Verb::Maintenance(maintenance::Args { json, .. }) => Mode::for_json(*json),
            Verb::Flow(args) => args.mode(),
            _ => Mode::Human,
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.verb {
        Verb::List(args) => list::run(args).await,
        Verb::Show(args) => show::run(args).await,
        Verb::Logs(args) => logs::run(args).await,
        Verb::Spawn(args) => spawn::run(args).await,
        Verb::Work { task_id } => spawn::work(task_id).await,
        Verb::Cancel(args) => cancel::run(args).await,
        Verb::Notify(args) => delivery::notify(args).await,
        Verb::Retry(args) => delivery::retry(args).await,
        Verb::Dismiss(args) => delivery::dismiss(args).await,
        Verb::Audit(args) => audit::run(args).await,
        Verb::Maintenance(args) => maintenance::run(args).await,
        Verb::Flow(args) => flow::run(args).await,
    }
}

async fn lookup(backend: &dyn Backend, name: String) -> Result<Task, Error> {
    Ok(backend.records().await?.read(move |tx| tasks::lookup(tx, &name)).await?)
}
