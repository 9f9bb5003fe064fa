use std::process::ExitCode;

use anyhow::Result;
use serde_json::Value;
use taskflow_core::id::short;
use taskflow_lobster::js;
use taskflow_runtime::backend::Caller;

use crate::backend;
use crate::follow::Follower;
use crate::terminal::{self, Audience, Mode};

/// Send an event to a flow. One that comes before its `wait` step is kept
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow flow signal 8b91bc24 figures-ready --data '{\"quarter\":3}'")]
pub struct Args {
    /// A flow's id, the start of one, or an owner key
    flow: String,
    /// The name that the `wait` step gives under `event`
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    event: String,
    /// Becomes the step's `.json`
    #[arg(long, value_name = "JSON", value_parser = |text: &str| js::parse(text))]
    data: Option<Value>,
    #[command(flatten)]
    pub audience: Audience,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let flow_id = super::lookup(&**backend, args.flow).await?.flow_id;
    let onward = backend.signal(&flow_id, &args.event, args.data.unwrap_or_default(), Caller::Stays).await?;
    let mode = args.audience.mode();
    if mode == Mode::Human {
        terminal::note(format_args!("Sent {} to flow {}.", terminal::inert(&args.event), short(&flow_id)));
        if !onward.follow {
            return Ok(ExitCode::SUCCESS);
        }
    }
    Follower::new(&backend, mode).follow(onward).await
}
