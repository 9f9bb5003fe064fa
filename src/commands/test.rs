use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use console::style;
use serde::Serialize;
use serde_json::json;
use taskflow_core::count;
use taskflow_runtime::rehearsal::{self, Mismatch, Suite};

use crate::backend;
use crate::terminal::{self, inert};

/// Run a workflow's test cases, with no network, no state and nothing sent
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow test
  taskflow test brief.lobster --case 'stale news'
  taskflow test --from 3fa85f64")]
pub struct Args {
    /// Workflows, their NAME.test.yaml files, or folders to search
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the cases with this in their name. With --from, the new case's name
    #[arg(long, value_name = "TEXT")]
    case: Option<String>,
    /// Add a case that repeats this past flow, without its secrets, to its workflow's test file
    #[arg(long, value_name = "FLOW", conflicts_with_all = ["paths", "json"])]
    from: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Tested {
    file: String,
    /// `None` for a file that does not load.
    name: Option<String>,
    passed: bool,
    mismatches: Vec<Mismatch>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    if let Some(flow) = args.from {
        return add_case(flow, args.case).await;
    }
    let files: Vec<_> =
        args.paths.iter().map(|path| rehearsal::test_files(path)).collect::<Result<_, _>>()?;
    let mut results = Vec::new();
    for file in files.concat() {
        let tested = test(&file, args.case.as_deref().unwrap_or_default()).await;
        if !args.json {
            tested.iter().try_for_each(show)?;
        }
        results.extend(tested);
    }
    match &args.case {
        _ if !results.is_empty() => {}
        Some(name) => bail!("no case has `{name}` in its name"),
        None => {
            bail!("found no test cases; those of NAME.lobster go in NAME.test.yaml, as `taskflow init` shows")
        }
    }
    let passed = results.iter().filter(|tested| tested.passed).count();
    let failed = results.len() - passed;
    if args.json {
        terminal::print_json(&json!({"passed": passed, "failed": failed, "cases": results}))?;
    } else {
        terminal::print(format_args!("\n{} passed, {failed} failed.", count(passed, "case")))?;
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn test(path: &Path, wanted: &str) -> Vec<Tested> {
    let file = path.strip_prefix(".").unwrap_or(path);
    let tested = |name, mismatches: Vec<_>| Tested {
        file: file.display().to_string(),
        name,
        passed: mismatches.is_empty(),
        mismatches,
    };
    let suite = match Suite::load(file) {
        Ok(suite) => suite,
        Err(error) => return vec![tested(None, vec![Mismatch::new(error)])],
    };
    let mut results = Vec::new();
    for case in suite.cases.iter().filter(|case| case.name.contains(wanted)) {
        results.push(tested(Some(case.name.clone()), suite.check(case).await));
    }
    results
}

fn show(Tested { file, name, passed, mismatches }: &Tested) -> std::io::Result<()> {
    let mark = if *passed { style("ok  ").green() } else { style("FAIL").red().bold() };
    let name = name.as_deref().unwrap_or("does not load");
    terminal::print(format_args!("{mark} {}: {}", inert(file), inert(name)))?;
    for Mismatch { message, diff } in mismatches {
        terminal::print(format_args!("     {}", inert(message).replace('\n', "\n     ")))?;
        if diff.starts_with("@@") {
            terminal::print(format_args!("       {} {}", style("-expected").red(), style("+found").green()))?;
        }
        for line in inert(diff).lines() {
            let line = match line.chars().next() {
                Some('-') => style(line).red(),
                Some('+') => style(line).green(),
                _ => style(line).dim(),
            };
            terminal::print(format_args!("       {line}"))?;
        }
    }
    Ok(())
}

async fn add_case(flow: String, name: Option<String>) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let (file, case) = rehearsal::capture(&**backend, flow, name).await?;
    terminal::print(format_args!("Added the case `{}` to {}.", inert(&case.name), file.display()))?;
    terminal::note(
        "It expects what the workflow makes of that flow's inputs today. Edit `expect` to say what should happen.\n\
         Declared secrets are removed; read it for anything else that is private before you share it.",
    );
    Ok(ExitCode::SUCCESS)
}
