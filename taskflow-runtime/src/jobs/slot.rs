//! Keeping a run's record in step with the flow that does its work.

use serde::{Deserialize, Serialize};
use taskflow_connectors::channels::Destination;
use taskflow_core::Tx;
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_cron::{RunState, runs};
use taskflow_lobster::machine::{Conclusion, Decision};

use crate::{Engine, Error, Facts};

/// The run of a job that a flow stands for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Slot {
    pub run_id: i64,
    pub job_id: String,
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
        (FlowStatus::Blocked, _) => (RunState::Blocked, flow.blocked_summary.as_deref()),
        (FlowStatus::Waiting, Some("timer")) => (RunState::Waiting, None),
        (FlowStatus::Waiting, Some("event")) => (RunState::Listening, None),
        (FlowStatus::Waiting, _) => (RunState::AtGate, None),
        _ => (RunState::Running, None),
    };
    let Some(run) = run_of(tx, facts)?.filter(|run| run.state != state) else { return Ok(()) };
    runs::set_state(tx, &run, state, reason)?;
    make_room(tx, engine)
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
        None => (RunState::Cancelled, run.reason.clone().or_else(|| Some("it was cancelled".into())), None),
    };
    if let Some(summary) = summary {
        runs::set_summary(tx, run.id, summary)?;
    }
    runs::set_state(tx, &run, state, reason.as_deref())?;
    make_room(tx, engine)
}

fn run_of(tx: &Tx, facts: &Facts) -> Result<Option<taskflow_cron::Run>, Error> {
    Ok(facts.slot.as_ref().map(|slot| runs::get(tx, slot.run_id)).transpose()?.flatten())
}

/// The scheduler looks in a transaction of its own, which cannot begin before this one has committed.
fn make_room(tx: &Tx, engine: &Engine) -> Result<(), Error> {
    if runs::any_queued(tx)? {
        engine.wake_daemon();
    }
    Ok(())
}
