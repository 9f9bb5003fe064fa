//! `cron list` and `cron status`.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;
use taskflow_core::count;
use taskflow_core::id::short;
use taskflow_cron::{Job, jobs};
use taskflow_runtime::Backend;
use taskflow_runtime::jobs::JobView;

use crate::terminal::{self, table, time};

/// List jobs, soonest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow cron list --all")]
pub struct Args {
    /// Disabled ones too
    #[arg(long)]
    all: bool,
}

pub async fn list(backend: &dyn Backend, Args { all }: Args, json: bool) -> Result<()> {
    let mut views = backend.records().await?.read(|tx| JobView::all(tx, 1)).await?;
    let hidden = views.extract_if(.., |view| !all && !view.job.enabled).count();
    if json {
        let (total, jobs) = (views.len(), views.iter().map(JobView::to_json).collect::<Vec<_>>());
        let page = json!({
            "jobs": jobs, "total": total, "offset": 0, "limit": total, "hasMore": false, "nextOffset": null,
        });
        return Ok(terminal::print_json(&page)?);
    }
    let now = backend.engine().clock.now();
    let row = |view: &JobView| {
        let JobView { job, history, .. } = view;
        [
            short(&job.id).into(),
            table::brief(&job.spec.name),
            table::brief(&job.spec.schedule.timing.to_string()),
            job.next_start().map(|start| time::relative(start, now)).unwrap_or_default(),
            history.first().map(|last| time::relative(last.run.last_slot, now)).unwrap_or_default(),
            format!("{}{}", view.status(), if job.problem.is_some() { ", file broken" } else { "" }),
        ]
    };
    if !views.is_empty() {
        table::print(&["ID", "NAME", "SCHEDULE", "NEXT", "LAST", "STATUS"], views.iter().map(row))?;
    } else if hidden == 0 {
        terminal::note(
            "No jobs. Add one with `taskflow cron add`, or serve workflows that have a `schedule`.",
        );
    }
    if hidden > 0 {
        terminal::note(format_args!("Add --all for {}.", count(hidden, "disabled job")));
    }
    Ok(())
}

pub async fn status(backend: &dyn Backend, json: bool) -> Result<()> {
    let (jobs, engine) = (backend.records().await?.read(jobs::list).await?, backend.engine());
    let (is_up, next, database) =
        (engine.daemon_is_up(), jobs.first().and_then(Job::next_start), engine.home.database());
    if json {
        return Ok(terminal::print_json(&json!({
            "enabled": is_up,
            "storage": "sqlite",
            "storePath": database,
            "sqlitePath": database,
            "jobs": jobs.len(),
            "nextWakeAtMs": next.map(Timestamp::as_millisecond),
        }))?);
    }
    Ok(table::fields([
        ("Scheduler", Some(if is_up { "running" } else { "not running" }.into())),
        ("Jobs", Some(jobs.len().to_string())),
        ("Next", next.map(time::local)),
        ("Store", Some(database.display().to_string())),
    ])?)
}
