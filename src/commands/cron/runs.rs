use anyhow::Result;
use serde_json::json;
use taskflow_core::id::short;
use taskflow_core::{StoreError, Tx};
use taskflow_cron::{Trigger, runs};
use taskflow_runtime::jobs::{self, RunView};
use taskflow_runtime::{Backend, Error};

use crate::terminal::listing::{self, Paging};
use crate::terminal::{self, table, time};

const STATUSES: [&str; 11] = [
    "ok",
    "error",
    "skipped",
    "missed",
    "cancelled",
    "queued",
    "running",
    "at_gate",
    "waiting",
    "listening",
    "blocked",
];

/// List what became of a job's slots, newest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow cron runs 'Market brief' --status missed")]
pub struct Args {
    /// The job's id or name, even if it has been removed
    #[arg(required_unless_present = "id")]
    job: Option<String>,
    #[arg(long, hide = true, conflicts_with = "job")]
    id: Option<String>,
    /// Only this run
    #[arg(long, value_name = "ID")]
    run_id: Option<i64>,
    /// Only those with this status
    #[arg(long, value_parser = STATUSES)]
    status: Option<String>,
    /// Only those whose result fared so
    #[arg(long, value_name = "STATUS")]
    #[arg(value_parser = ["delivered", "not-delivered", "unknown", "not-requested", "nothing-to-send"])]
    delivery_status: Option<String>,
    /// Only those whose summary or error has this text
    #[arg(long, value_name = "TEXT")]
    query: Option<String>,
    /// `asc` for oldest first
    #[arg(long, value_parser = ["asc", "desc"], default_value = "desc")]
    sort: String,
    #[command(flatten)]
    paging: Paging,
}

pub async fn run(backend: &dyn Backend, args: Args, json: bool) -> Result<()> {
    let name = args.job.clone().or(args.id.clone()).unwrap_or_default();
    let read = move |tx: &Tx| {
        let (id, zone) = match jobs::lookup(tx, &name) {
            Ok(job) => (job.id, Some(job.spec.schedule.timing.zone())),
            Err(unknown @ Error::NotFound(_)) => (runs::former_job(tx, &name)?.ok_or(unknown)?, None),
            Err(error) => return Err(error),
        };
        let views = runs::history(tx, &id)?.into_iter().map(|run| RunView::of(tx, run));
        Ok((views.collect::<Result<Vec<_>, StoreError>>()?, zone))
    };
    let (mut views, zone) = backend.records().await?.read(read).await?;
    views.retain(|view| args.admits(view));
    if args.sort == "asc" {
        views.reverse();
    }
    let (window, total) = (args.paging.window(), views.len());
    let page = views.iter().skip(window.offset as usize).take(window.limit as usize);
    let next_offset = window.offset.checked_add(window.limit).filter(|&next| (next as usize) < total);
    if json {
        return Ok(terminal::print_json(&json!({
            "entries": page.map(RunView::to_json).collect::<Vec<_>>(),
            "total": total,
            "offset": window.offset,
            "limit": window.limit,
            "hasMore": next_offset.is_some(),
            "nextOffset": next_offset,
        }))?);
    }
    if total == 0 {
        terminal::note("No runs to list.");
        return Ok(());
    }
    let zone = zone.unwrap_or_else(jiff::tz::TimeZone::system);
    let row = |view: &RunView| {
        let run = &view.run;
        let how = match (run.trigger, run.slots) {
            (Trigger::Schedule, 1) => String::new(),
            (Trigger::Schedule, slots) => format!(" ({slots} slots)"),
            (trigger, _) => format!(" ({trigger})"),
        };
        [
            time::in_zone(run.slot, &zone),
            format!("{}{how}", run.state),
            view.duration().map(|took| took.to_string()).unwrap_or_default(),
            run.work_id.as_deref().map(short).unwrap_or_default().into(),
            view.delivery.as_ref().map(|receipt| receipt.status.to_string()).unwrap_or_default(),
            table::brief(&outcome(view)),
        ]
    };
    table::print(&["SLOT", "STATUS", "TOOK", "FLOW/TASK", "DELIVERY", "DETAIL"], page.map(row))?;
    listing::note_more(next_offset);
    Ok(())
}

/// What went wrong, or else what the run said.
pub fn outcome(view: &RunView) -> String {
    let undelivered = || view.delivery.as_ref()?.trouble();
    view.run.reason.clone().or_else(undelivered).or_else(|| view.run.summary.clone()).unwrap_or_default()
}

impl Args {
    fn admits(&self, view: &RunView) -> bool {
        let run = &view.run;
        let mentions = |text: &String| {
            run.reason
                .iter()
                .chain(&run.summary)
                .any(|said| said.to_lowercase().contains(&text.to_lowercase()))
        };
        self.run_id.is_none_or(|id| id == run.id)
            && self.status.as_deref().is_none_or(|status| [view.status(), run.state.into()].contains(&status))
            && self.delivery_status.as_deref().is_none_or(|status| status == view.delivery_status())
            && self.query.as_ref().is_none_or(mentions)
    }
}
