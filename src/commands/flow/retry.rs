use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::id::short;
use taskflow_lobster::machine::Release;
use taskflow_runtime::backend::Caller;

use crate::backend;
use crate::follow::Follower;
use crate::terminal::{self, Audience, Mode};

/// Go on with a flow that is blocked, has failed or lost its process. Finished steps do not run again
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  taskflow flow retry 8b91bc24\n  taskflow flow retry 8b91bc24 --skip")]
pub struct Args {
    /// A flow's id, the start of one, or an owner key
    flow: String,
    /// Go on without the step that stopped it
    #[arg(long)]
    skip: bool,
    /// Approve gates as whoever started the run, on record
    #[arg(long, conflicts_with = "detach")]
    yes: bool,
    /// Hand the flow to the daemon, and return at once
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    pub audience: Audience,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let flow_id = super::lookup(&**backend, args.flow).await?.flow_id;
    let release = if args.skip { Release::Skip } else { Release::Retry };
    let caller = if args.detach { Caller::Leaves } else { Caller::Stays };
    let onward = backend.retry(&flow_id, release, caller).await?;
    let mode = args.audience.mode();
    if mode == Mode::Human && onward.flow_id != flow_id {
        terminal::note(format_args!("Flow {} goes on from {}.", short(&onward.flow_id), short(&flow_id)));
    }
    Follower { yes: args.yes, ..Follower::new(&backend, mode) }.follow(onward).await
}
