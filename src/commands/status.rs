use std::process::ExitCode;

use anyhow::Result;
use console::style;
use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::count;
use taskflow_cron::Job;
use taskflow_runtime::status::{Concern, Status};

use crate::backend;
use crate::terminal::{self, table, time};

/// Of each kind. `--json` has them all.
const MOST_SHOWN: usize = 10;
/// Of one problem. A failed preflight has a line for each cause.
const MOST_LINES: usize = 4;

/// Say whether the daemon is up, what fires next and what needs attention. Exits 1 if anything does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow status || notify-send 'taskflow needs attention'")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let (engine, is_attended) = (backend.engine().clone(), backend.is_attended().await?);
    let status = backend.records().await?.read(move |tx| Status::read(tx, &engine, is_attended)).await?;
    if args.json {
        terminal::print_json(&to_json(&status))?;
    } else {
        print(&status, backend.engine().clock.now())?;
    }
    Ok(u8::from(!status.attention.is_empty()).into())
}

fn to_json(status: &Status) -> Value {
    let next = |job: &Job| json!({"id": job.id, "name": job.spec.name, "nextRunAtMs": job.next_start().map(Timestamp::as_millisecond)});
    json!({
        "ok": status.attention.is_empty(),
        "daemon": {"running": status.daemon_up},
        "jobs": status.jobs,
        "enabledJobs": status.enabled_jobs,
        "next": status.upcoming.iter().map(next).collect::<Vec<_>>(),
        "approvals": status.approvals,
        "attention": status.attention,
        "warnings": status.warnings,
    })
}

fn print(status: &Status, now: Timestamp) -> Result<()> {
    let next = status.upcoming.iter().filter_map(|job| {
        let (start, zone) = (job.next_start()?, job.spec.schedule.timing.zone());
        Some(format!("{}: {} ({})", job.spec.name, time::in_zone(start, &zone), time::relative(start, now)))
    });
    let approvals = format!("{} waiting; see `taskflow approvals`", status.approvals);
    table::fields([
        ("Daemon", Some(if status.daemon_up { "running" } else { "not running" }.into())),
        (
            "Jobs",
            Some(format!("{} enabled, {} disabled", status.enabled_jobs, status.jobs - status.enabled_jobs)),
        ),
        ("Next", Some(next.collect::<Vec<_>>().join("\n"))),
        ("Approvals", (status.approvals > 0).then_some(approvals)),
    ])?;
    if status.attention.is_empty() {
        terminal::print("\nNothing needs attention.")?;
    }
    concerns(style("Needs attention").red().bold(), &status.attention)?;
    concerns(style("Warnings").yellow().bold(), &status.warnings)
}

fn concerns(heading: impl std::fmt::Display, concerns: &[Concern]) -> Result<()> {
    if !concerns.is_empty() {
        terminal::print(format_args!("\n{heading}"))?;
    }
    for Concern { subject, problem, fix, .. } in concerns.iter().take(MOST_SHOWN) {
        let problem = problem.lines().take(MOST_LINES).collect::<Vec<_>>().join("\n  ");
        terminal::print(terminal::inert(&format!("  {subject}: {problem}\n    → {fix}")))?;
    }
    if concerns.len() > MOST_SHOWN {
        terminal::print(format_args!(
            "  and {}; --json lists all",
            count(concerns.len() - MOST_SHOWN, "other")
        ))?;
    }
    Ok(())
}
