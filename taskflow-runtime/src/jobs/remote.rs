//! The scheduler's rules, for a store that holds one job and whose flows run elsewhere.

use jiff::Timestamp;
use taskflow_core::Tx;
use taskflow_cron::{Job, Payload, Run, RunState, claim, jobs, runs, start_queued};
use taskflow_delivery::alerts::{Alert, Kind};

use super::start::{self, Begun, Starter};
use super::{alerts, slot, workflow};
use crate::journal::{self, History};
use crate::{Engine, Error, Launch};

/// Claims the slots that are due, and gives the flows to start for the runs that there is room for.
pub fn take_turn(tx: &Tx, engine: &Engine) -> Result<Vec<History>, Error> {
    // Some worker is always awake, so only lateness tells of an outage.
    for (job, notice) in claim(tx, Timestamp::UNIX_EPOCH, 1)? {
        slot::heed(tx, engine, &job, notice)?;
    }
    let mut flows = Vec::new();
    for next in start_queued(tx, engine.config.schedule.concurrency.get())? {
        if let Begun::Flow(flow_id) = start::begin(tx, engine, &next, Starter::Daemon(""))? {
            flows.push(journal::read(tx, &flow_id)?);
        }
    }
    Ok(flows)
}

/// Whether a later slot waits for this run's flow to be cancelled.
pub fn is_replaced(run: &Run) -> bool {
    run.reason.as_deref() == Some(slot::REPLACED)
}

/// Ends a run whose flow can no longer do so.
pub fn write_off(tx: &Tx, engine: &Engine, run_id: i64, cause: &str) -> Result<(), Error> {
    let Some(run) = runs::get(tx, run_id)?.filter(|run| !run.state.has_ended()) else { return Ok(()) };
    let job = slot::conclude(tx, engine, &run, RunState::Error, Some(cause), None)?;
    job.map_or(Ok(()), |job| alerts::raise(tx, engine, &job, Alert::new(Kind::Failed, cause)))
}

/// The job, and what a run of it would start with if it runs a workflow.
pub fn preview(tx: &Tx, engine: &Engine, job_id: &str) -> Result<Option<(Job, Option<Launch>)>, Error> {
    let Some(job) = jobs::get(tx, job_id)? else { return Ok(None) };
    let launch = match &job.spec.payload {
        Payload::Workflow(payload) => Some(workflow::last_good(tx, engine, &job, payload)?),
        _ => None,
    };
    Ok(Some((job, launch)))
}
