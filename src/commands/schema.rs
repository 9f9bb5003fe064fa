use std::process::ExitCode;

use anyhow::Result;
use taskflow_lobster::document;
use taskflow_runtime::definition::DIALECT;

use crate::terminal;

/// Print the JSON Schema of workflow files, for completion in editors
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow schema > taskflow.schema.json")]
pub struct Args {
    /// Changes nothing, since the schema is JSON
    #[arg(long, hide = true)]
    json: bool,
}

pub fn run() -> Result<ExitCode> {
    terminal::print_json(&document::schema(&DIALECT))?;
    Ok(ExitCode::SUCCESS)
}
