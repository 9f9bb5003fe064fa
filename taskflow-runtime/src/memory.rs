//! What a flow's steps are told of its session.

use std::collections::HashSet;

use jiff::tz::TimeZone;
use taskflow_core::{Failure, Tx};
use taskflow_session::{Context, stories};

use crate::perform::Job;

/// Where the readers are: the schedule's zone, else this machine's.
pub(crate) fn zone(job: &Job) -> TimeZone {
    let named = job.facts.audience.zone.as_deref().and_then(|name| TimeZone::get(name).ok());
    named.unwrap_or_else(TimeZone::system)
}

/// The date and the session's memory, for a model.
pub(crate) async fn context(job: &Job) -> Result<Context, Failure> {
    let (facts, zone) = (job.facts.clone(), zone(job));
    let load = move |tx: &Tx| Context::load(tx, &facts.session, &facts.audience.readers, &zone);
    job.engine.store.read(load).await.map_err(Failure::transient)
}

/// The keys of the stories that have reached all of the run's readers, for `new_only`.
pub(crate) async fn seen(job: &Job) -> Result<HashSet<String>, Failure> {
    let session = job.facts.session.id().cloned().ok_or_else(|| {
        Failure::fatal(
            "`new_only` needs a session to remember what was delivered; add `session: session:NAME`",
        )
    })?;
    let readers = job.facts.audience.readers.clone();
    job.engine.store.read(move |tx| stories::seen(tx, &session, &readers)).await.map_err(Failure::transient)
}
