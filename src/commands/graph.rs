use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_lobster::expr::{Arg, Origin};
use taskflow_lobster::outline::{self, GraphFormat};
use taskflow_runtime::Definition;

use super::run::Values;
use crate::terminal;

/// Draw a workflow's steps, and what connects them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow graph brief.lobster --format ascii
  taskflow graph brief.lobster --format dot | dot -Tsvg > brief.svg")]
pub struct Args {
    /// The workflow file
    #[arg(value_name = "FILE", required_unless_present = "file")]
    target: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, conflicts_with = "target")]
    file: Option<PathBuf>,
    /// The notation
    #[arg(long, value_name = "mermaid|dot|ascii", default_value_t, value_parser = notation)]
    format: GraphFormat,
    #[command(flatten)]
    values: Values,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn notation(name: &str) -> Result<GraphFormat, &'static str> {
    name.parse().map_err(|_| "write mermaid, dot or ascii")
}

pub fn run(args: Args) -> Result<ExitCode> {
    let workflow = Definition::load(&args.file.or(args.target).unwrap_or_default())?.as_written();
    // A drawing does without required args: those that have no value stay as they are written.
    let mut values = workflow.default_args();
    let passed = args.values.for_workflow(&workflow)?;
    values.extend(passed.into_iter().map(|(name, value)| (name, Arg { value, origin: Origin::Argument })));
    let graph = outline::graph(&workflow, values, args.format);
    if args.json {
        terminal::print_json(&json!({"format": args.format.to_string(), "graph": graph}))?;
    } else {
        terminal::print(terminal::inert(&graph))?;
    }
    Ok(ExitCode::SUCCESS)
}
