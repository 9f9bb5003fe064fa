use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use indicatif::HumanBytes;
use taskflow_runtime::upkeep;

use crate::{backend, terminal};

/// Copy the state database as it is at one moment, while flows go on
#[derive(clap::Args)]
#[command(after_help = "To restore it, put it in an empty $TASKFLOW_HOME as state.sqlite.

Example:
  taskflow backup ~/backups/taskflow-monday.sqlite")]
pub struct Args {
    /// A file that does not exist yet
    file: PathBuf,
}

pub async fn run(Args { file }: Args) -> Result<ExitCode> {
    let backend = backend::open_own("backup")?;
    let size = upkeep::backup(&backend.records().await?, &file).await?;
    terminal::note(format_args!("Wrote {} ({}).", file.display(), HumanBytes(size)));
    Ok(ExitCode::SUCCESS)
}
