use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::Tx;
use taskflow_core::import::{History, LeftOut, Tally};
use taskflow_runtime::Error;
use taskflow_runtime::jobs::import::Jobs;

use crate::backend;
use crate::terminal::{self, table};

/// Bring in the jobs and records of an OpenClaw state folder, which is only read. Safe to repeat
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow import ~/.openclaw")]
pub struct Args {
    /// The folder that holds state/openclaw.sqlite
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let history = History::read(&args.folder)?;
    let jobs = Jobs::read(&args.folder)?;
    let backend = backend::open_own("import")?;
    let store = |tx: &Tx| Ok::<_, Error>((history.store(tx)?, jobs.store(tx)?));
    let (report, jobs) = backend.engine().store.write(store).await?;
    if args.json {
        terminal::print_json(&json!({"flows": report.flows, "tasks": report.tasks, "jobs": jobs}))?;
        return Ok(ExitCode::SUCCESS);
    }

    let tallies = [("flow", &report.flows), ("task", &report.tasks), ("job", &jobs.tally)];
    let row = |(kind, tally): (&str, &Tally)| {
        let counts = [tally.imported, tally.unchanged, tally.left_out.len()];
        std::iter::once(format!("{kind}s")).chain(counts.map(|count| count.to_string()))
    };
    table::print(&["", "IMPORTED", "ALREADY HERE", "LEFT OUT"], tallies.map(row))?;
    for (kind, tally) in tallies {
        for LeftOut { id, reason } in &tally.left_out {
            terminal::print(terminal::inert(&format!("Left out {kind} {id}: {reason}")))?;
        }
    }
    for remark in &jobs.remarks {
        terminal::print(terminal::inert(remark))?;
    }
    if jobs.tally.imported > 0 {
        terminal::note(
            "Jobs arrive disabled. Disable each in OpenClaw, then `taskflow cron enable` it here.",
        );
    }
    let keep = backend.engine().config.retention.flows;
    terminal::note(format_args!(
        "Flows and tasks are pruned {keep} after they ended. To keep them longer, set `flows` under [retention]."
    ));
    Ok(ExitCode::SUCCESS)
}
