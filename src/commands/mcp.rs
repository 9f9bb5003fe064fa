use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use taskflow_runtime::jobs::folder;
use taskflow_server::{Service, mcp};

use crate::backend;

/// Serve an agent over the Model Context Protocol, on stdin and stdout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow mcp ~/briefings")]
pub struct Args {
    /// The folders whose workflows the agent may run. With none, it can run nothing
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Let the agent decide gates, under this name
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    approve_as: Option<String>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let folders = args.folders.iter().map(|given| folder::locate(given)).collect::<Result<_, _>>()?;
    let backend = backend::open().await?;
    mcp::serve(Service::new(Arc::clone(&backend), folders), args.approve_as).await?;
    Ok(ExitCode::SUCCESS)
}
