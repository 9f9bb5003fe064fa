use std::process::ExitCode;

use anyhow::Result;
use clap::ArgGroup;
use serde_json::Value;
use taskflow_lobster::js;
use taskflow_runtime::backend::Caller;
use taskflow_runtime::gates::{GateRef, Intent};

use crate::backend;
use crate::follow::{self, Follower};
use crate::terminal::Mode;

/// Answer a paused run's gate and go on with it, printing Lobster's envelope
#[derive(clap::Args)]
#[command(group = ArgGroup::new("gate").required(true).multiple(true), group = ArgGroup::new("intent").required(true))]
#[command(after_help = "Examples:
  taskflow resume --id 3fa85f64 --approve yes
  taskflow resume --id 3fa85f64 --response-json '{\"decision\":\"approve\"}'")]
pub struct Args {
    /// The resume token that the run printed
    #[arg(long, group = "gate")]
    token: Option<String>,
    /// The approval id
    #[arg(long, group = "gate")]
    id: Option<String>,
    /// Decide an approval gate
    #[arg(long, alias = "decision", group = "intent", value_name = "yes|no", value_parser = yes_or_no)]
    approve: Option<bool>,
    /// Answer an input gate
    #[arg(long, group = "intent", value_name = "JSON", value_parser = js::parse, allow_hyphen_values = true)]
    response_json: Option<Value>,
    /// End the run
    #[arg(long, group = "intent")]
    cancel: bool,
    /// Lobster takes this and ignores it
    #[arg(long = "mode", hide = true)]
    _mode: Option<String>,
}

fn yes_or_no(word: &str) -> Result<bool, &'static str> {
    match word.to_lowercase().as_str() {
        "yes" | "y" => Ok(true),
        "no" | "n" => Ok(false),
        _ => Err("write yes or no"),
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let gate = args.id.map_or_else(|| GateRef::Token(args.token.unwrap_or_default()), GateRef::Id);
    let intent = match (args.approve, args.response_json) {
        (Some(true), _) => Intent::Approve,
        (Some(false), _) => Intent::Reject,
        (None, Some(response)) => Intent::Answer(response),
        (None, None) => Intent::Cancel,
    };
    let backend = backend::open().await?;
    backend.engine().warm_up();
    let (_, onward) = backend.decide(follow::verdict(&backend, gate, intent), Caller::Stays).await?;
    Follower::new(&backend, Mode::Tool).follow(onward).await
}
