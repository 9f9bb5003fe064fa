//! `flow`, which is also `tasks flow`.

pub mod cancel;
mod list;
mod retry;
mod show;
mod signal;

use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::flows::{self, Flow};
use taskflow_runtime::{Backend, Error};

use crate::terminal::Mode;

/// List, show, cancel, retry or signal flows
#[derive(clap::Args)]
#[command(after_help = "A flow is named by its id, the start of its id, or its owner key.

Examples:
  taskflow flow list --status waiting
  taskflow flow show workflow:market-brief")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    List(list::Args),
    Show(show::Args),
    Cancel(cancel::Args),
    Retry(retry::Args),
    Signal(signal::Args),
}

impl Args {
    pub fn mode(&self) -> Mode {
        match &self.verb {
            Verb::List(list::Args { json, .. })
            | Verb::Show(show::Args { json, .. })
            | Verb::Cancel(cancel::Args { json, .. }) => Mode::for_json(*json),
            Verb::Retry(retry::Args { audience, .. }) | Verb::Signal(signal::Args { audience, .. }) => {
                audience.mode()
            }
        }
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    match args.verb {
        Verb::List(args) => list::run(args).await,
        Verb::Show(args) => show::run(args).await,
        Verb::Cancel(args) => cancel::run(args).await,
        Verb::Retry(args) => retry::run(args).await,
        Verb::Signal(args) => signal::run(args).await,
    }
}

async fn lookup(backend: &dyn Backend, name: String) -> Result<Flow, Error> {
    Ok(backend.records().await?.read(move |tx| flows::lookup(tx, &name)).await?)
}
