//! A `pipeline` step, and a pipeline from the command line.

mod files;
mod host;
pub mod jq;
mod message;

use taskflow_core::Failure;
use taskflow_lobster::cost;
use taskflow_lobster::expr::Output;
use taskflow_lobster::machine::Outcome;
use taskflow_lobster::pipeline::{Context, PipelineTemplate};

use self::host::JobHost;
use super::Job;

/// The note that lists the cache keys of the answers that a step paid for.
const PAID: &str = "paid";

pub(super) async fn perform(job: &Job, pipeline: &PipelineTemplate) -> Result<Outcome, Failure> {
    let host = JobHost::new(job);
    let context = Context {
        host: &host,
        env: &job.env,
        scope: &job.work.scope,
        viewer: job.facts.viewer,
        stdin: job.work.stdin()?,
        memo: job.work.memo.clone(),
        response: job.work.response.clone(),
    };
    let outcome = pipeline.run(context).await;
    let record = host.into_record();
    job.log(record.stderr);
    if !record.paid.is_empty() {
        job.note(PAID, &record.paid);
    } else if let Ok(Outcome::Done(output)) = &outcome {
        charge(job, output)?;
    }
    outcome
}

/// Counts the usage that an output reports towards `cost_limit`, unless an earlier step paid for it.
pub(super) fn charge(job: &Job, output: &Output) -> Result<(), Failure> {
    if let Some(json) = output.json() {
        let is_paid = |key: &str| job.noted::<Vec<String>>(PAID).flatten().any(|paid| paid == key);
        job.spend(cost::reported(&job.work.scope.read(json)?, &job.env, is_paid));
    }
    Ok(())
}
