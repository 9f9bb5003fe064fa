use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::json;
use taskflow_core::id::short;
use taskflow_core::{Period, Tx, count};
use taskflow_cron::backfill::{self, PastSlot};
use taskflow_cron::parse_time;
use taskflow_runtime::Backend;
use taskflow_runtime::jobs::Slots;

use super::lookup;
use super::run::{wait, work_off};
use crate::terminal::{self, table, time};

/// Run a job's past slots that have not succeeded. Without --yes it only lists them
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  taskflow cron backfill 'Market brief' --from 2027-01-04 --to 2027-01-08 --yes"
)]
pub struct Args {
    /// The job's id or name
    job: String,
    /// The first day or time, in the job's zone unless it has an offset
    #[arg(long, value_name = "TIME")]
    from: String,
    /// The last day or time, included [default: now]
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Run them, oldest first and one at a time
    #[arg(long)]
    yes: bool,
}

pub async fn run(backend: &dyn Backend, args: Args, json: bool) -> Result<ExitCode> {
    let job = lookup(backend, args.job).await?;
    let zone = job.spec.schedule.timing.zone();
    let from = parse_time(&args.from, &zone)?;
    let to = args.to.map_or(Ok(backend.engine().clock.now()), |to| end_of(&to, &zone))?;
    let previewed = job.clone();
    let past =
        backend.records().await?.read(move |tx: &Tx| backfill::preview(tx, &previewed, from, to)).await?;
    if !json && !past.is_empty() {
        let row = |past: &PastSlot| {
            let was = past.state.map_or("no record", Into::into);
            [
                time::in_zone(past.slot, &zone),
                was.into(),
                if past.is_wanted() { "run" } else { "leave" }.into(),
            ]
        };
        table::print(&["SLOT", "SO FAR", "BACKFILL"], past.iter().map(row))?;
    }

    let queued =
        if args.yes { backend.run_job(&job.id, Slots::Past { from, to }).await? } else { Vec::new() };
    let ran_here = args.yes && work_off(backend, &job, json).await?;
    let mut failed = 0;
    for &run_id in queued.iter().filter(|_| ran_here) {
        let view = wait(backend, run_id, Period::default(), Period::default()).await?;
        failed += usize::from(view.completion() == "failed");
    }
    if json {
        let slot =
            |past: &PastSlot| json!({"slot": past.slot, "state": past.state, "wanted": past.is_wanted()});
        let run_ids: Vec<_> = queued.iter().map(ToString::to_string).collect();
        terminal::print_json(
            &json!({"slots": past.iter().map(slot).collect::<Vec<_>>(), "runIds": run_ids}),
        )?;
    } else {
        let wanted = past.iter().filter(|past| past.is_wanted()).count();
        let (slots, id) = (count(wanted, "slot"), short(&job.id));
        terminal::note(match (wanted, args.yes, ran_here) {
            (0, ..) => "No slot in that range is left to run.".to_owned(),
            (_, false, _) => format!("Nothing has run. Add --yes to run {slots}."),
            (.., false) => format!("Queued {slots}. Follow them with `taskflow cron runs {id}`."),
            (.., true) => format!("Ran {slots}, of which {failed} failed. See `taskflow cron runs {id}`."),
        });
    }
    Ok(u8::from(failed > 0).into())
}

/// A bare date stands for the whole of that day.
fn end_of(text: &str, zone: &TimeZone) -> Result<Timestamp> {
    let Ok(day) = Date::strptime("%F", text.trim()) else { return Ok(parse_time(text, zone)?) };
    let midnight = zone.to_timestamp(day.tomorrow()?.into())?;
    Ok(Period(Duration::from_millis(1)).before(midnight))
}
