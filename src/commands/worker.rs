use std::process::ExitCode;

use anyhow::{Result, ensure};
use taskflow_runtime::Engine;

use crate::backend::temporal;
use crate::terminal::signals::Signals;

/// Serve a Temporal task queue: run the steps, slots and notices of its flows
#[derive(clap::Args)]
#[command(after_help = "A first Ctrl-C lets the steps under way finish, and a second does not.

Example:
  TASKFLOW_TEMPORAL=localhost:7233 taskflow worker")]
pub struct Args {}

pub async fn run() -> Result<ExitCode> {
    let (mut first, mut both) = (Signals::listen()?, Signals::listen()?);
    let engine = Engine::open()?;
    ensure!(
        engine.is_remote(),
        "a worker needs a Temporal server; set TASKFLOW_TEMPORAL=HOST:PORT, or `address` under `[temporal]`"
    );
    let stop = async {
        first.next().await;
        tracing::info!("stopping once the steps under way have finished");
    };
    let code = tokio::select! {
        served = temporal::serve(&engine, stop) => served.map(|()| ExitCode::SUCCESS),
        second = async { both.next().await; both.next().await } => Ok(second.exit_code()),
    };
    engine.close();
    code
}
