//! `approve` and `reject`.

use std::process::ExitCode;

use anyhow::Result;
use taskflow_runtime::backend::Caller;
use taskflow_runtime::gates::{GateRef, Intent};

use crate::backend;
use crate::follow::{self, Follower};
use crate::terminal::{self, Audience, Mode};

#[derive(clap::Args)]
pub struct Args {
    /// The approval id, as `taskflow approvals` lists it
    id: String,
    /// Who decides [default: this account]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    by: Option<String>,
    /// Kept with the decision
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    #[command(flatten)]
    pub audience: Audience,
}

pub async fn run(args: Args, intent: Intent) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let mut verdict = follow::verdict(&backend, GateRef::Id(args.id), intent);
    verdict.approver = args.by.or(verdict.approver);
    verdict.comment = args.comment;
    let (gate, onward) = backend.decide(verdict, Caller::Stays).await?;
    let mode = args.audience.mode();
    if mode == Mode::Human {
        terminal::note(format_args!("{}: {} {}", gate.workflow, gate.status(), gate.approval_id));
    }
    Follower::new(&backend, mode).follow(onward).await
}
