//! What a person or a program can do to a job.

use jiff::Timestamp;
use taskflow_connectors::channels::Destination;
use taskflow_core::Tx;
use taskflow_cron::backfill::{self, BackfillError};
use taskflow_cron::{DeliveryMode, Job, JobSpec, Payload, RunState, claim_job, files, jobs, run_now, runs};

use super::workflow::{self, Version};
use super::{alerts, destination, session, slot};
use crate::{Engine, Error};

const LONGEST_NAME: usize = 200;

#[derive(Debug, Clone)]
pub enum JobChange {
    /// Adds a job, or updates the one that has the same declaration key.
    Declare {
        spec: Box<JobSpec>,
        enabled: bool,
    },
    Update {
        id: String,
        spec: Box<JobSpec>,
    },
    Enable {
        id: String,
        enabled: bool,
    },
    Remove {
        id: String,
    },
}

#[derive(Debug, Clone)]
pub struct Changed {
    /// As it is now, or as it last was.
    pub job: Job,
    pub created: bool,
}

/// The runs of a job that someone asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slots {
    /// One, unless the job is busy and does not allow overlap.
    Now,
    /// Those that a scheduler would queue if it started now.
    Due,
    /// One for each slot in this range that has not succeeded.
    Past { from: Timestamp, to: Timestamp },
}

impl JobChange {
    pub fn apply(self, tx: &Tx, engine: &Engine) -> Result<Changed, Error> {
        let job = match self {
            Self::Declare { spec, enabled } => {
                let declared = spec.declaration_key.as_deref().map(|key| jobs::declared(tx, key));
                let Some(Job { id, .. }) = declared.transpose()?.flatten() else {
                    return Ok(Changed {
                        job: vet(tx, engine, &jobs::add(tx, *spec, enabled)?)?,
                        created: true,
                    });
                };
                let job = Self::Update { id: id.clone(), spec }.apply(tx, engine)?.job;
                // Declaring a job again does not undo someone's `disable`.
                if enabled { job } else { Self::Enable { id, enabled }.apply(tx, engine)?.job }
            }
            Self::Update { id, spec } => {
                let mut job = not_served(get(tx, &id)?, "edit")?;
                jobs::update(tx, &mut job, *spec)?;
                vet(tx, engine, &job)?
            }
            Self::Enable { id, enabled } => {
                let mut job = get(tx, &id)?;
                jobs::set_enabled(tx, &mut job, enabled).map(|()| job)?
            }
            Self::Remove { id } => {
                let job = not_served(get(tx, &id)?, "take `schedule` out of")?;
                remove(tx, job.clone()).map(|()| job)?
            }
        };
        Ok(Changed { job, created: false })
    }
}

impl Slots {
    /// Queues the runs, and gives their ids.
    pub fn enqueue(self, tx: &Tx, engine: &Engine, job_id: &str) -> Result<Vec<i64>, Error> {
        let mut job = get(tx, job_id)?;
        Ok(match self {
            Self::Now => Vec::from_iter(run_now(tx, &job)?),
            Self::Due if !job.enabled => Vec::new(),
            Self::Due => {
                for notice in claim_job(tx, &mut job, tx.now())? {
                    slot::heed(tx, engine, &job, notice)?;
                }
                let queued = runs::open(tx, job_id)?.into_iter().filter(|run| run.state == RunState::Queued);
                queued.map(|run| run.id).collect()
            }
            Self::Past { from, to } => backfill::enqueue(tx, &job, from, to)?,
        })
    }
}

/// Refuses a job that could only fail, and keeps its workflow as the last good version.
fn vet(tx: &Tx, engine: &Engine, job: &Job) -> Result<Job, Error> {
    let spec = &job.spec;
    session(spec)?;
    if !(1..=LONGEST_NAME).contains(&spec.name.chars().count()) {
        return Err(Error::refused(format_args!("a job's name has 1 to {LONGEST_NAME} characters")));
    }
    for stored in spec.delivery.iter().map(|delivery| &delivery.destination).chain(&spec.on_failure) {
        let to = destination(stored)?;
        if matches!(&to, Destination::Named(name) if !engine.config.destinations.contains_key(name)) {
            engine.channels(&engine.env, engine.home.path()).open(&to).map_err(Error::refused)?;
        }
    }
    match &spec.payload {
        Payload::Workflow(_)
            if spec
                .delivery
                .as_ref()
                .is_some_and(|to| to.best_effort && to.mode == DeliveryMode::Announce) =>
        {
            return Err(Error::refused(
                "a workflow succeeds only once it is delivered; drop --best-effort-deliver",
            ));
        }
        Payload::Workflow(payload) => {
            files::keep(tx, &job.id, &Version::of(&workflow::load(engine, spec, payload)?))?;
        }
        _ => files::discard(tx, &job.id)?,
    }
    alerts::file_mended(tx, &job.id)?;
    get(tx, &job.id)
}

pub(super) fn remove(tx: &Tx, job: Job) -> Result<(), Error> {
    alerts::forget(tx, &job.id)?;
    Ok(jobs::remove(tx, job)?)
}

fn get(tx: &Tx, id: &str) -> Result<Job, Error> {
    jobs::get(tx, id)?.ok_or_else(|| super::unknown(id))
}

/// The next reload would undo a change to a job that a file declares.
fn not_served(job: Job, instead: &str) -> Result<Job, Error> {
    match &job.spec.payload {
        Payload::Workflow(workflow) if job.spec.folder.is_some() => Err(Error::refused(format_args!(
            "`{}` comes from a served file; {instead} {}, or pause it with `taskflow cron disable`",
            job.spec.name,
            workflow.path.display()
        ))),
        _ => Ok(job),
    }
}

impl From<BackfillError> for Error {
    fn from(error: BackfillError) -> Self {
        match error {
            BackfillError::Store(error) => error.into(),
            refusal => Self::refused(refusal),
        }
    }
}
