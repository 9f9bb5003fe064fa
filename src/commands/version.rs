use std::process::ExitCode;

use anyhow::Result;

use crate::terminal;

/// Print the version number
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow version")]
pub struct Args {}

pub fn run() -> Result<ExitCode> {
    terminal::print(env!("CARGO_PKG_VERSION"))?;
    Ok(ExitCode::SUCCESS)
}
