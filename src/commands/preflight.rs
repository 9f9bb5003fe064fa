use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use console::style;
use taskflow_preflight::checks::{Finding, Status};
use taskflow_runtime::Launch;
use taskflow_runtime::perform::preflight;

use super::run::Values;
use crate::terminal::{self, inert};
use crate::{backend, packages};

/// Check a workflow's credentials, sources, models and destinations, without running it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow preflight market-brief.lobster --arg to=slack:C0MARKETS")]
pub struct Args {
    /// A workflow file, or the name of an installed package
    file: PathBuf,
    #[command(flatten)]
    values: Values,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (definition, cwd) = packages::load(&args.file)?;
    let definition = Arc::new(definition);
    let passed = args.values.for_workflow(&definition.workflow)?;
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
