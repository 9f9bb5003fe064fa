//! The probes that both an author and a step can call for.

use std::path::PathBuf;
use std::sync::Arc;

use taskflow_connectors::channels::Destination;
use taskflow_connectors::models::ModelId;
use taskflow_core::{Env, Period};
use taskflow_preflight::checks::Probe;

use crate::perform::Job;

/// A cold Chromium takes seconds to start.
const BROWSER_TIMEOUT: Period = Period::seconds(60);

/// The environment and the working directory of the step that a check is for.
pub(super) type Surroundings = Arc<(Env, PathBuf)>;

pub(super) fn surroundings(job: &Job) -> Surroundings {
    Arc::new((job.env.clone(), job.cwd.clone()))
}

pub(super) fn model<'a>(job: &'a Job, at: &Surroundings, model: ModelId) -> Probe<'a> {
    Probe::about("model", model.to_string(), (Arc::clone(at), model), move |(at, model)| async move {
        job.engine.models(&at.0).probe(&model).await
    })
}

pub(super) fn destination<'a>(
    job: &'a Job,
    kind: &'static str,
    at: &Surroundings,
    to: &Destination,
) -> Probe<'a> {
    Probe::about(kind, to, (Arc::clone(at), to.clone()), move |(at, to)| async move {
        job.engine.channels(&at.0, &at.1).probe(&to).await
    })
}

pub(super) fn managed_browser(job: &Job) -> Probe<'_> {
    Probe::new("browser", "managed", || job.engine.config.browser.probe(&job.env)).timeout(BROWSER_TIMEOUT)
}

pub(super) fn failure_destinations(job: &Job) -> Vec<Probe<'_>> {
    let watch = job.facts.watch(&job.engine);
    let at = Arc::new((job.engine.env.clone(), watch.folder));
    watch.to.iter().map(|recipient| destination(job, "on_failure", &at, &recipient.to)).collect()
}
