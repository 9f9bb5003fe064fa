//! Keeping a run's record in step with the flow that does its work.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use taskflow_connectors::channels::{Content, Destination};
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_core::id::short;
use taskflow_core::{Tx, tasks};
use taskflow_cron::{DeliveryMode, Job, Notice, Run, RunState, jobs, runs};
use taskflow_lobster::machine::{Conclusion, Decision};

use super::{JobView, RunView, alerts, announce};
use crate::{Engine, Error, Facts, claims, embedded, presence};

pub(super) const REPLACED: &str = "a later slot replaced it";

/// The run of a job that a flow stands for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slot {
    pub run_id: i64,
    pub job_id: String,
    /// The time that the run stands for, which is long past if it is caught up or backfilled.
    pub at: Timestamp,
    /// Where the job sends the result, beyond the workflow's own destinations.
    pub announce: Option<Destination>,
}

/// A flow that retries a failed one takes over its run.
pub(crate) fn began(tx: &Tx, facts: &Facts) -> Result<(), Error> {
    let Some(slot) = &facts.slot else { return Ok(()) };
    runs::attach(tx, slot.run_id, &facts.flow_id)?;
    if facts.retry_of.is_some()
        && let Some(run) = runs::get(tx, slot.run_id)?
    {
        runs::set_state(tx, &run, RunState::Running, None)?;
    }
    Ok(())
}

pub(crate) fn status_changed(tx: &Tx, engine: &Engine, facts: &Facts, flow: &Flow) -> Result<(), Error> {
    let awaited = flow.wait.as_ref().and_then(|wait| wait["kind"].as_str());
    let (state, reason) = match (flow.status, awaited) {
        (FlowStatus::Blocked, _) => (RunState::Blocked, flow.blocked_summary.clone()),
        (FlowStatus::Waiting, Some("timer")) => (RunState::Waiting, setback(tx, flow)?),
        (FlowStatus::Waiting, Some("event")) => (RunState::Listening, None),
        (FlowStatus::Waiting, _) => (RunState::AtGate, None),
        _ => (RunState::Running, None),
    };
    let Some(run) = run_of(tx, facts)?.filter(|run| run.state != state) else { return Ok(()) };
    runs::set_state(tx, &run, state, reason.as_deref())?;
    if state != RunState::Running {
        log(&run, state, reason.as_deref());
    }
    make_room(tx, engine)
}

/// The failure after which a flow sits out a back-off, if that is what it waits for.
fn setback(tx: &Tx, flow: &Flow) -> Result<Option<String>, Error> {
    let attempt = tasks::newest_in(tx, &flow.flow_id)?.filter(|task| task.label == flow.current_step);
    Ok(attempt.and_then(|task| Some(format!("will retry `{}`: {}", task.label?, task.error?))))
}

/// The daemon's log has a line for each run that pauses or ends.
fn log(run: &Run, state: RunState, reason: Option<&str>) {
    let (name, work) = (&run.job_name, short(run.work_id.as_deref().unwrap_or_default()));
    let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
    tracing::info!("{name}: {state} {work}{reason}");
}

pub(crate) fn ended(
    tx: &Tx,
    engine: &Engine,
    facts: &Facts,
    conclusion: Option<&Conclusion>,
    recap: Option<&str>,
) -> Result<(), Error> {
    let Some(run) = run_of(tx, facts)? else { return Ok(()) };
    let (state, reason, summary) = match conclusion {
        Some(Conclusion::Succeeded(_)) => (RunState::Ok, None, recap),
        Some(Conclusion::NothingNew) => (RunState::Ok, None, Some("Nothing new to report")),
        Some(Conclusion::Failed { step, failure }) => {
            (RunState::Error, Some(format!("step `{step}`: {}", failure.message)), None)
        }
        Some(Conclusion::Declined { step, decision }) => {
            let fate = if *decision == Decision::Expired { "expired" } else { "was rejected" };
            (RunState::Cancelled, Some(format!("the gate `{step}` {fate}")), None)
        }
        None => (RunState::Cancelled, Some(why_cancelled(&run).into()), None),
    };
    conclude(tx, engine, &run, state, reason.as_deref(), summary).map(drop)
}

/// Ends a run. Gives its job as it was, since a job that has had its one run is removed with that.
pub(super) fn conclude(
    tx: &Tx,
    engine: &Engine,
    run: &Run,
    state: RunState,
    reason: Option<&str>,
    summary: Option<&str>,
) -> Result<Option<Job>, Error> {
    let job = jobs::get(tx, &run.job_id)?;
    if let Some(summary) = summary {
        runs::set_summary(tx, run.id, summary)?;
    }
    runs::set_state(tx, run, state, reason)?;
    log(run, state, reason);
    if let Some(job) = &job {
        announce::post(tx, engine, job, run, DeliveryMode::Webhook, || record(tx, job, run.id))?;
    }
    make_room(tx, engine).map(|()| job)
}

/// What `--webhook` is sent.
fn record(tx: &Tx, job: &Job, run_id: i64) -> Result<Option<Content>, Error> {
    let Some(run) = runs::get(tx, run_id)? else { return Ok(None) };
    let mut record = RunView::of(tx, run)?.to_json();
    record["job"] = JobView::of(tx, job.clone(), 1)?.to_json();
    // A command line or its variables may hold a secret.
    record["job"]["payload"] = json!({"kind": record["job"]["payload"]["kind"]});
    Ok(Some(Content::Json(record)))
}

/// Acts on what claiming the job's slots brought to light.
pub(crate) fn heed(tx: &Tx, engine: &Engine, job: &Job, notice: Notice) -> Result<(), Error> {
    match notice {
        Notice::Missed { slots, reason } => alerts::missed(tx, engine, job, slots, &reason),
        Notice::TooManyGates => alerts::too_many_gates(tx, engine, job),
        Notice::Cancel { work_id } => replace(tx, engine, &work_id),
    }
}

/// Stops the flow or task of an earlier run, for the sake of a later slot.
fn replace(tx: &Tx, engine: &Engine, work_id: &str) -> Result<(), Error> {
    let Some(run) = runs::of_work(tx, work_id)? else { return Ok(()) };
    if engine.is_remote() {
        return Ok(runs::set_state(tx, &run, run.state, Some(REPLACED))?);
    }
    let worker = match claims::find(tx, work_id)? {
        Some(claim) => embedded::request_cancel(tx, work_id).map(|_| claim.driver),
        None => tasks::request_cancel(tx, work_id).map(|task| task.execution_owner).map_err(Error::from),
    };
    let state = match worker {
        Ok(worker) => {
            presence::wake(&engine.home, worker.as_deref().unwrap_or(presence::DAEMON), work_id);
            run.state
        }
        // There is nothing left to stop.
        Err(Error::Flow(_)) => RunState::Cancelled,
        Err(error) => return Err(error),
    };
    Ok(runs::set_state(tx, &run, state, Some(REPLACED))?)
}

pub(super) fn why_cancelled(run: &Run) -> &'static str {
    if run.reason.as_deref() == Some(REPLACED) { REPLACED } else { "it was cancelled" }
}

fn run_of(tx: &Tx, facts: &Facts) -> Result<Option<Run>, Error> {
    Ok(facts.slot.as_ref().map(|slot| runs::get(tx, slot.run_id)).transpose()?.flatten())
}

/// The scheduler looks in a transaction of its own, which cannot begin before this one has committed.
fn make_room(tx: &Tx, engine: &Engine) -> Result<(), Error> {
    if runs::any_queued(tx)? {
        engine.wake_daemon();
    }
    Ok(())
}
