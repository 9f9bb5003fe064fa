//! What a person or a program can do to a job.

use jiff::Timestamp;
use taskflow_core::Tx;
use taskflow_cron::backfill::{self, BackfillError};
use taskflow_cron::{Job, JobSpec, Payload, jobs, run_now};
use taskflow_delivery::alerts;

use crate::Error;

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

/// Runs outside a job's schedule.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Slots {
    /// One, unless the job is busy and does not allow overlap.
    Now,
    /// One for each slot in this range that has not succeeded.
    Past { from: Timestamp, to: Timestamp },
}

impl JobChange {
    pub fn apply(self, tx: &Tx) -> Result<Changed, Error> {
        let job = match self {
            Self::Declare { spec, enabled } => {
                let declared = spec.declaration_key.as_deref().map(|key| jobs::declared(tx, key));
                let Some(Job { id, .. }) = declared.transpose()?.flatten() else {
                    return Ok(Changed { job: jobs::add(tx, *spec, enabled)?, created: true });
                };
                let job = Self::Update { id: id.clone(), spec }.apply(tx)?.job;
                // Declaring a job again does not undo someone's `disable`.
                if enabled { job } else { Self::Enable { id, enabled }.apply(tx)?.job }
            }
            Self::Update { id, spec } => {
                let mut job = not_served(get(tx, &id)?, "edit")?;
                jobs::update(tx, &mut job, *spec).map(|()| job)?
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
    pub fn enqueue(self, tx: &Tx, job_id: &str) -> Result<Vec<i64>, Error> {
        let job = get(tx, job_id)?;
        Ok(match self {
            Self::Now => Vec::from_iter(run_now(tx, &job)?),
            Self::Past { from, to } => backfill::enqueue(tx, &job, from, to)?,
        })
    }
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
        Payload::Workflow { path, .. } if job.spec.folder.is_some() => Err(Error::refused(format_args!(
            "`{}` comes from a served file; {instead} {}, or pause it with `taskflow cron disable`",
            job.spec.name,
            path.display()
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
