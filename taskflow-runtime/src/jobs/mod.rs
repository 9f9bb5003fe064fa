//! Scheduled jobs: changing them, starting their runs, and showing how they stand.

pub(crate) mod alerts;
pub(crate) mod announce;
mod change;
pub mod folder;
pub mod import;
pub mod remote;
pub(crate) mod served;
pub(crate) mod slot;
pub(crate) mod start;
pub(crate) mod task;
mod view;
mod workflow;

use std::num::NonZeroU32;

use serde::Deserialize;
use taskflow_connectors::channels::Destination;
use taskflow_core::id::short;
use taskflow_core::{Period, Tx};
use taskflow_cron::{Job, JobSpec, jobs};
use taskflow_session::Session;

pub use self::change::{Changed, JobChange, Slots};
pub use self::served::FileChange;
pub use self::slot::Slot;
pub use self::start::Begun;
pub use self::view::{JobView, RunView, shown};
use crate::Error;

/// `[schedule]`
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleConfig {
    /// The most runs of jobs that go on at once. Parked ones do not count.
    pub concurrency: NonZeroU32,
    /// The waits before each further try of a step that failed for a reason that is likely to pass.
    pub backoff: Vec<Period>,
}

impl Default for ScheduleConfig {
    fn default() -> Self {
        Self {
            concurrency: NonZeroU32::MIN.saturating_add(127),
            backoff: [30, 60, 300, 900].map(Period::seconds).into(),
        }
    }
}

/// The job that a person means by an id, a name or the start of an id.
pub fn lookup(tx: &Tx, text: &str) -> Result<Job, Error> {
    match <[Job; 1]>::try_from(jobs::find(tx, text.trim())?) {
        Ok([job]) => Ok(job),
        Err(none) if none.is_empty() => Err(unknown(text)),
        Err(several) => {
            let ids: Vec<_> = several.iter().take(10).map(|job| short(&job.id)).collect();
            let count = several.len();
            Err(Error::refused(format_args!("`{text}` fits {count} jobs; use an id: {}", ids.join(", "))))
        }
    }
}

fn session(spec: &JobSpec) -> Result<Session, Error> {
    spec.session.as_deref().map_or(Ok(Session::Isolated), str::parse).map_err(Error::refused)
}

fn destination(stored: &str) -> Result<Destination, Error> {
    stored.parse().map_err(Error::refused)
}

fn unknown(text: &str) -> Error {
    Error::NotFound(format!("there is no job `{text}`; `taskflow cron list --all` shows them"))
}
