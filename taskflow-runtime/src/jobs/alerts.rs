//! Telling a job's failure destination what no flow is there to tell.

use taskflow_connectors::channels::Recipient;
use taskflow_core::id::short;
use taskflow_core::{Env, Tx, count};
use taskflow_cron::{Job, MOST_GATES, Payload, Slots, files, jobs};
use taskflow_delivery::alerts::{self, Alert, Kind, Watch};

use super::destination;
use super::workflow::Version;
use crate::{Engine, Error};

pub(crate) const UNHEARD: &str = "nobody is told if it fails";

/// The job's own failure destinations, or else its workflow's.
pub(super) fn on_failure(tx: &Tx, job: &Job) -> Result<Vec<Recipient>, Error> {
    if job.spec.on_failure.is_empty() {
        return Ok(files::kept::<Version>(tx, &job.id)?.map(|kept| kept.on_failure).unwrap_or_default());
    }
    job.spec.on_failure.iter().map(|to| destination(to).map(Recipient::from)).collect()
}

pub(crate) fn watch(tx: &Tx, engine: &Engine, job: &Job) -> Result<Watch, Error> {
    let folder = match &job.spec.payload {
        Payload::Workflow(workflow) => &workflow.cwd,
        _ => engine.home.path(),
    };
    Ok(engine.watch(&job.id, &job.spec.name, on_failure(tx, job)?, folder))
}

/// Says in the log if the job's alerts would not arrive. It contacts nobody.
pub(super) fn warn_if_unheard(tx: &Tx, engine: &Engine, job: &Job) -> Result<(), Error> {
    let (Watch { name, to, folder, .. }, env) = (watch(tx, engine, job)?, Env::default());
    if to.is_empty() {
        tracing::warn!("{name}: {UNHEARD}; give it `on_failure`");
    }
    for Recipient { to, .. } in to {
        if let Err(cause) = engine.channels(&env, &folder).open(&to) {
            tracing::warn!("{name}: its failures cannot be sent to {to}: {cause}");
        }
    }
    Ok(())
}

pub(super) fn raise(tx: &Tx, engine: &Engine, job: &Job, alert: Alert) -> Result<(), Error> {
    let alert = alert.next("Look", format!("taskflow cron runs {}", short(&job.id)));
    send(tx, engine, &watch(tx, engine, job)?, alert)
}

pub(super) fn missed(tx: &Tx, engine: &Engine, job: &Job, slots: Slots, reason: &str) -> Result<(), Error> {
    let (Slots { first, last, .. }, how_many) = (slots, slots.count.try_into().unwrap_or(usize::MAX));
    let cause = format!("{} from {first:.0} did not run: {reason}", count(how_many, "slot"));
    let backfill = format!("taskflow cron backfill {} --from {first} --to {last} --yes", short(&job.id));
    raise(tx, engine, job, Alert::new(Kind::Missed, cause).next("Run them", backfill))
}

pub(super) fn too_many_gates(tx: &Tx, engine: &Engine, job: &Job) -> Result<(), Error> {
    let cause = format!("its slots are skipped while {MOST_GATES} runs wait for approval");
    raise(tx, engine, job, Alert::new(Kind::Attention, cause).next("Decide", "taskflow approvals"))
}

pub(super) fn file_broke(tx: &Tx, engine: &Engine, job: &Job, problem: &str) -> Result<(), Error> {
    let problem = format!("its last good version runs, because its file is broken: {problem}");
    if !jobs::set_problem(tx, &job.id, Some(&problem))? {
        return Ok(());
    }
    let watch = Watch { subject: file_subject(&job.id), ..watch(tx, engine, job)? };
    send(tx, engine, &watch, Alert::new(Kind::Attention, problem))
}

pub(super) fn file_mended(tx: &Tx, job_id: &str) -> Result<(), Error> {
    jobs::set_problem(tx, job_id, None)?;
    Ok(alerts::clear(tx, &file_subject(job_id)).map(drop)?)
}

/// Drops the trouble of a job that is gone, without a word.
pub(super) fn forget(tx: &Tx, job_id: &str) -> Result<(), Error> {
    alerts::forget(tx, job_id)?;
    Ok(alerts::forget(tx, &file_subject(job_id))?)
}

/// A subject of its own, since runs of the last good version go on succeeding.
pub(super) fn file_subject(job_id: &str) -> String {
    format!("{job_id} file")
}

pub(super) fn send(tx: &Tx, engine: &Engine, watch: &Watch, alert: Alert) -> Result<(), Error> {
    // A command that runs the job itself says how that went.
    if engine.daemon_is_up() {
        tracing::warn!("{}: {}", watch.name, alert.cause);
        engine.wake_daemon();
    }
    Ok(alerts::raise(tx, watch, alert).map(drop)?)
}
