//! A job whose payload is a workflow.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskflow_connectors::channels::{Destination, Recipient};
use taskflow_core::{SecretRef, Tx};
use taskflow_cron::{DeliveryMode, Job, JobSpec, Start, Timing, Trigger, Workflow, files};
use taskflow_lobster::workflow::Source;

use super::start::{self, Begun, Starter};
use super::{Slot, alerts, announce, destination, session};
use crate::{Definition, Engine, Error, Launch, memory};

/// The last good version of a job's workflow.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Version {
    source: Source,
    /// For a worker that does not have the files.
    children: BTreeMap<PathBuf, Arc<str>>,
    secrets: Vec<SecretRef>,
    /// The file's own, so that an alert about the job needs no parse.
    pub on_failure: Vec<Recipient>,
}

impl Version {
    pub fn of(launch: &Launch) -> Self {
        Self {
            source: launch.definition.source.clone(),
            children: launch.start.children.clone(),
            secrets: launch.facts.secrets.clone(),
            on_failure: launch.facts.audience.on_failure.clone(),
        }
    }
}

/// The job's run of `definition`, or why there can be none.
pub(super) fn prepare(
    engine: &Engine,
    spec: &JobSpec,
    payload: &Workflow,
    definition: Arc<Definition>,
) -> Result<Launch, Error> {
    let mut launch = Launch::new(engine, definition, payload.args.clone(), payload.cwd.clone())?;
    if spec.session.is_some() {
        launch.facts.session = session(spec)?;
    }
    memory::check(&launch).map(|()| launch)
}

/// Like [`prepare`], with the file as it is now.
pub(super) fn load(engine: &Engine, spec: &JobSpec, payload: &Workflow) -> Result<Launch, Error> {
    prepare(engine, spec, payload, Arc::new(Definition::load(&payload.path)?))
}

pub(super) fn begin(
    tx: &Tx,
    engine: &Engine,
    start: &Start,
    payload: &Workflow,
    starter: Starter,
) -> Result<Begun, Error> {
    let Start { job, run } = start;
    let (mut launch, driver) = match starter {
        // The daemon reloads served files itself, and never while one is half written. Workers have none.
        Starter::Daemon(_) if job.spec.folder.is_some() || engine.is_remote() => {
            (last_good(tx, engine, job, payload)?, None)
        }
        Starter::Daemon(_) => (latest(tx, engine, job, payload)?, None),
        Starter::Foreground(me) => (latest(tx, engine, job, payload)?, Some(me)),
    };
    launch.start.env = start::environment(tx, start);
    launch.start.backoff = start::backoff(engine, job, tx.now(), starter);
    launch.start.timeout = Some(job.spec.schedule.policy.timeout);
    if run.trigger == Trigger::Schedule {
        launch.facts.starter = "the scheduler".into();
        launch.start.gates.starter.clone_from(&launch.facts.starter);
    }

    let announce = announcement(&job.spec)?.filter(|to| !announce::is_redundant(&launch, to));
    let facts = &mut launch.facts;
    if let Some(destination) = &announce {
        facts.audience.add_reader(destination);
    }
    facts.slot = Some(Slot { run_id: run.id, job_id: job.id.clone(), at: run.slot, announce });
    facts.name.clone_from(&job.spec.name);
    facts.instruction.clone_from(&payload.message);
    facts.audience.subject.clone_from(&job.id);
    facts.audience.scheduled = true;
    facts.audience.on_failure = alerts::on_failure(tx, job)?;
    if let Timing::Cron(calendar) = &job.spec.schedule.timing {
        facts.audience.zone = Some(calendar.zone_name().into());
    }

    let flow_id = facts.flow_id.clone();
    engine.keep_compiled(&launch.definition);
    launch.record(tx, driver).map(|()| Begun::Flow(flow_id))
}

fn announcement(spec: &JobSpec) -> Result<Option<Destination>, Error> {
    let announced = spec.delivery.as_ref().filter(|delivery| delivery.mode == DeliveryMode::Announce);
    announced.map(|delivery| destination(&delivery.destination)).transpose()
}

/// The file as it is now, unless an edit has broken it.
fn latest(tx: &Tx, engine: &Engine, job: &Job, payload: &Workflow) -> Result<Launch, Error> {
    match load(engine, &job.spec, payload) {
        Ok(launch) => {
            files::keep(tx, &job.id, &Version::of(&launch))?;
            alerts::file_mended(tx, &job.id).map(|()| launch)
        }
        Err(problem) => {
            alerts::file_broke(tx, engine, job, &problem.to_string())?;
            last_good(tx, engine, job, payload)
        }
    }
}

pub(super) fn last_good(tx: &Tx, engine: &Engine, job: &Job, payload: &Workflow) -> Result<Launch, Error> {
    let Some(kept) = files::kept::<Version>(tx, &job.id)? else { return load(engine, &job.spec, payload) };
    let mut launch = prepare(engine, &job.spec, payload, engine.compile(&kept.source)?)?;
    if engine.is_remote() {
        (launch.start.children, launch.facts.secrets) = (kept.children, kept.secrets);
    }
    Ok(launch)
}
