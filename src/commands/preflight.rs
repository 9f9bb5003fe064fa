use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use console::style;
use taskflow_preflight::checks::{Finding, Status};
use taskflow_runtime::perform::preflight;
use taskflow_runtime::{Definition, Launch};

use super::run::Values;
use crate::backend;
use crate::terminal::{self, inert};

/// Check a workflow's credentials, sources, models and destinations, without running it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow preflight market-brief.lobster --arg to=slack:C0MARKETS")]
pub struct Args {
    /// The workflow file
    file: PathBuf,
    #[command(flatten)]
    values: Values,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let definition = Arc::new(Definition::load(&args.file)?);
    let passed = args.values.for_workflow(&definition.workflow)?;
    let cwd = std::env::current_dir().context("cannot find the working directory")?;
    let backend = backend::open().await?;
    let engine = backend.engine();
    let report = preflight::check_only(engine, Launch::new(engine, definition, passed, cwd)?).await?;
    if args.json {
        terminal::print_json(&report)?;
    } else {
        report.checks.iter().map(lines).try_for_each(terminal::print)?;
        terminal::print(report.summary())?;
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn lines(Finding { kind, target, status, detail, fix }: &Finding) -> String {
    let mark = match status {
        Status::Passed => style("✓").green(),
        Status::Warning => style("!").yellow(),
        Status::Failed => style("✗").red(),
    };
    let fix = fix.as_ref().map(|fix| format!("\n  {:<10} {fix}", "fix:")).unwrap_or_default();
    format!("{mark} {}", inert(&format!("{kind:<10} {target}: {detail}{fix}")))
}
