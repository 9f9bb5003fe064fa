use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use taskflow_runtime::daemon::Daemon;
use taskflow_server::{Listener, Service};

use crate::terminal::signals::Signals;
use crate::{backend, terminal};

/// Run the daemon: schedules, detached flows and the dashboard
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow serve ~/briefings")]
pub struct Args {
    /// Folders of workflows. Each one that has a `schedule` runs on it
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Where the dashboard and the API answer [default: 127.0.0.1:8275]
    #[arg(long, env = "TASKFLOW_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut signals = Signals::listen()?;
    let backend = backend::open().await?;
    let listener = Listener::bind(backend.engine(), args.listen.as_deref()).await?;
    let daemon = Daemon::start(&backend, args.folders).await?;
    let address = listener.address();
    let server = listener.serve(Service::new(Arc::clone(&backend), daemon.folders.clone()))?;
    tracing::info!("listening on http://{address}");
    // Anything but a terminal may be a log, and a link is as good as a token until it is used.
    if io::stderr().is_terminal() {
        terminal::note(format_args!("\n  Open the dashboard: {}\n", server.sign_in_link()?));
    } else {
        tracing::info!("`taskflow dashboard` prints a link that signs you in");
    }
    tracing::info!("taskflow is ready");
    signals.next().await;
    tokio::join!(server.stop(), daemon.stop());
    Ok(ExitCode::SUCCESS)
}
