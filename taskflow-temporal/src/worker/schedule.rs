//! A job's slots. Its Temporal Schedule only says when to look: it is given the exact times of the next slots,
//! and which of them run is decided as on one machine. So clock changes, catch-up and overlap do not differ.

use jiff::tz::TimeZone;
use jiff::{RoundMode, Timestamp, TimestampRound, Unit};
use taskflow_core::{Period, Tx, id};
use taskflow_cron::{Job, Run, jobs, runs};
use taskflow_runtime::Engine;
use taskflow_runtime::jobs::remote;
use taskflow_runtime::journal::History;
use temporalio_client::RpcOptions;
use temporalio_client::schedules::{
    CreateScheduleOptions, DeleteScheduleOptions, ScheduleAction, ScheduleCalendarSpec, ScheduleError,
    ScheduleOverlapPolicy, ScheduleSpec,
};
use temporalio_client::tonic::Code;

use super::Activities;
use crate::Error;
use crate::hub::CUT_OFF;
use crate::ledger::{Author, Outlook, Scope, Slot};

const TIMES_PLANNED: usize = 20;
/// A Schedule takes a moment to change, and misses a time that passes meanwhile.
const LEAD_TIME: Period = Period::seconds(5);
/// A ledger has to fit one payload.
const RUNS_KEPT: u32 = 100;

/// The job, unless it is gone, and its runs that have not ended.
type Standing = (Option<Job>, Vec<Run>);

impl Activities {
    pub(super) async fn attend_job(&self, ledger: &str, planned: Vec<Timestamp>) -> Result<Outlook, Error> {
        let scope = Scope { session: None, subject: Some(ledger.into()) };
        self.write_off_terminated(&scope).await?;
        let (job, open) = loop {
            let ((flows, standing), mut draft) =
                self.hub.draft(&self.engine, &scope, &id::new(), take_turn).await?;
            draft.subject.author = Author::Scheduler;
            draft.subject.starts =
                flows.into_iter().map(|flow| self.hub.opening(flow.facts, flow.start)).collect();
            if self.hub.commit_draft(draft).await? {
                break standing;
            }
        };
        for flow_id in
            open.iter().filter(|run| remote::is_replaced(run)).filter_map(|run| run.work_id.as_ref())
        {
            self.hub.cancel(flow_id).await?;
        }

        let (starts, soon) =
            (job.as_ref().map(next_starts).unwrap_or_default(), LEAD_TIME.after(self.engine.clock.now()));
        let imminent = job.as_ref().and_then(Job::next_start).filter(|start| *start <= soon);
        let ahead: Vec<_> =
            planned.iter().copied().filter(|time| starts.first().is_none_or(|first| time >= first)).collect();
        if starts.starts_with(&ahead) && ahead.len() >= starts.len().min(TIMES_PLANNED / 2) {
            return Ok(Outlook { planned, imminent });
        }
        self.plan(ledger, job.as_ref(), &starts).await.map_err(Error::temporal)?;
        Ok(Outlook { planned: starts, imminent })
    }

    /// Such a run would otherwise count as going for ever, and have every later slot skipped.
    async fn write_off_terminated(&self, scope: &Scope) -> Result<(), Error> {
        let ((_, open), _) = self.hub.draft(&self.engine, scope, "", |tx, _| standing(tx)).await?;
        for Run { id: run_id, work_id, .. } in open {
            if let Some(flow_id) = work_id
                && self.hub.standing(&flow_id).await?.is_some_and(|flow| flow.is_cut_off())
            {
                let write_off =
                    move |tx: &Tx, engine: &Engine| remote::write_off(tx, engine, run_id, CUT_OFF);
                self.hub.transact(&self.engine, scope, &id::new(), write_off).await?;
            }
        }
        Ok(())
    }

    /// A job with no slots ahead has no Schedule.
    async fn plan(&self, ledger: &str, job: Option<&Job>, times: &[Timestamp]) -> Result<(), ScheduleError> {
        let is_missing = |error: &ScheduleError| matches!(error, ScheduleError::Rpc(status) if status.code() == Code::NotFound);
        let schedule = self.hub.client.get_schedule_handle(ledger);
        let Some(job) = job.filter(|_| !times.is_empty()) else {
            let deleted = schedule.delete(DeleteScheduleOptions::default()).await;
            return deleted.or_else(|error| if is_missing(&error) { Ok(()) } else { Err(error) });
        };
        let spec = ScheduleSpec::builder().calendars(times.iter().copied().map(calendar).collect()).build();
        let note = format!("{}: {}", job.spec.name, job.spec.schedule.timing);
        let (new_spec, new_note) = (spec.clone(), note.clone());
        let updated = schedule.update(
            |schedule| {
                schedule.set_spec(new_spec).set_note(new_note);
            },
            RpcOptions::default(),
        );
        match updated.await {
            Err(error) if is_missing(&error) => {
                let (queue, slot_id) = (&self.hub.config.task_queue, format!("{ledger}/slot"));
                let options = CreateScheduleOptions::builder()
                    .action(ScheduleAction::start_workflow(Slot::run, ledger.to_owned(), queue, slot_id))
                    .spec(spec)
                    .overlap_policy(ScheduleOverlapPolicy::AllowAll)
                    .note(note);
                self.hub.client.create_schedule(ledger, options.build()).await.map(drop)
            }
            updated => updated,
        }
    }
}

fn take_turn(tx: &Tx, engine: &Engine) -> Result<(Vec<History>, Standing), taskflow_runtime::Error> {
    let flows = remote::take_turn(tx, engine)?;
    for job in jobs::list(tx)? {
        let oldest_kept = runs::latest_ended(tx, &job.id, RUNS_KEPT)?.get(RUNS_KEPT as usize - 1).cloned();
        if let Some(ended_at) = oldest_kept.and_then(|run| run.ended_at) {
            runs::prune(tx, ended_at)?;
        }
    }
    Ok((flows, standing(tx)?))
}

fn standing(tx: &Tx) -> Result<Standing, taskflow_runtime::Error> {
    let job = jobs::list(tx)?.pop();
    let open = job.as_ref().map(|job| runs::open(tx, &job.id)).transpose()?;
    Ok((job, open.unwrap_or_default()))
}

/// When the job's next runs start, in the whole seconds that a Schedule counts in.
fn next_starts(job: &Job) -> Vec<Timestamp> {
    let schedule = &job.spec.schedule;
    let slots = job
        .next_slot
        .into_iter()
        .flat_map(|next| std::iter::once(next).chain(schedule.timing.slots_after(next)));
    let up = TimestampRound::new().smallest(Unit::Second).mode(RoundMode::Ceil);
    slots
        .take(TIMES_PLANNED)
        .filter_map(|slot| schedule.policy.delay(&job.id).after(slot).round(up).ok())
        .collect()
}

fn calendar(time: Timestamp) -> ScheduleCalendarSpec {
    let time = time.to_zoned_datetime(TimeZone::UTC);
    ScheduleCalendarSpec::builder()
        .year(time.year().to_string())
        .month(time.month().to_string())
        .day_of_month(time.day().to_string())
        .hour(time.hour().to_string())
        .minute(time.minute().to_string())
        .second(time.second().to_string())
        .build()
}
