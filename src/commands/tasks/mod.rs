//! `tasks`: single pieces of work, and the health of all records.

mod list;
mod show;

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
    Flow(flow::Args),
}

impl Args {
    pub fn mode(&self) -> Mode {
        match &self.verb {
            Verb::List(list::Args { json, .. }) | Verb::Show(show::Args { json, .. }) => {
                Mode::for_json(*json)
            }
            Verb::Flow(args) => args.mode(),
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.verb {
        Verb::List(args) => list::run(args).await,
        Verb::Show(args) => show::run(args).await,
        Verb::Flow(args) => flow::run(args).await,
    }
}

async fn lookup(backend: &dyn Backend, name: String) -> Result<Task, Error> {
    Ok(backend.records().await?.read(move |tx| tasks::lookup(tx, &name)).await?)
}
