use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, json};
use taskflow_runtime::backend::Unattended;
use taskflow_runtime::envelope::{Envelope, PROTOCOL_VERSION, Printed};
use taskflow_runtime::{Definition, Launch};

use crate::{backend, terminal};

const TRIAL: &str = "exec --json --shell 'echo [1]'";

/// Check that a flow can be recorded and run, printing Lobster's envelope
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow doctor")]
pub struct Args {
    /// Lobster takes any words, and repeats them
    #[arg(hide = true, allow_hyphen_values = true)]
    notes: Vec<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let (engine, trial) = (backend.engine(), Arc::new(Definition::of_pipeline(TRIAL)?));
    let mut launch = Launch::new(engine, trial, Map::new(), engine.home.path().into())?;
    launch.facts.name = "doctor".into();
    let flow_id = backend.start(launch).await?.flow_id;
    let halt = backend.follow(&flow_id, Arc::new(Unattended)).await?;
    let mut envelope = Envelope::of_halt(&engine.home, &flow_id, halt, Printed::default());
    if envelope.exit_code() == 0 {
        let version = env!("CARGO_PKG_VERSION");
        let mut report = json!({"toolMode": true, "protocolVersion": PROTOCOL_VERSION, "version": version});
        if !args.notes.is_empty() {
            report["notes"] = args.notes.into();
        }
        envelope = Envelope::of_items(&json!([report]));
    }
    terminal::print_json(&envelope)?;
    Ok(envelope.exit_code().into())
}
