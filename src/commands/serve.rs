use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use taskflow_runtime::daemon::Daemon;

use crate::backend;
use crate::terminal::signals::Signals;

/// Run the daemon: schedules, detached flows and the dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow serve ~/briefings")]
pub struct Args {
    /// Folders of workflows. Each one that has a `schedule` runs on it
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let backend = backend::open().await?;
    let daemon = Daemon::start(backend.engine(), args.folders).await?;
    tracing::info!("taskflow is ready");
    signals.next().await;
    daemon.stop().await;
    Ok(ExitCode::SUCCESS)
}
