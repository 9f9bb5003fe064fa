//! A `pipeline` step, and a pipeline from the command line.

mod files;
mod host;
pub mod jq;
mod message;

use taskflow_core::Failure;
use taskflow_lobster::machine::Outcome;
use taskflow_lobster::pipeline::{Context, PipelineTemplate};

use self::host::JobHost;
use super::Job;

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
    job.log(host.into_stderr());
    outcome
}
