//! The step that goes before a workflow's own, to find out whether the run can succeed.

mod implied;
mod listed;
mod probes;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use taskflow_core::{Failure, Params, SecretRef, id};
use taskflow_lobster::expr::{Args, Output, Reference, Scope, ValueTemplate};
use taskflow_lobster::machine::{Effect, Machine, Need, Outcome, Request};
use taskflow_lobster::workflow::{Action, Added, Step, Workflow};
use taskflow_preflight::checks::{self, Report, Status};
use tokio_util::sync::CancellationToken;

use super::{Assignment, Job};
use crate::backend::Unattended;
use crate::definition::{self, PREFLIGHT_STEP};
use crate::{Engine, Error, Launch};

pub(crate) const KEY: &str = "preflight";

/// The step to put first, unless the workflow has nothing to check.
pub(crate) fn step_for(workflow: &Workflow) -> Option<Step> {
    let has_checks =
        workflow.added(KEY).is_some() || workflow.all_steps().any(|step| implied::has_checks(step));
    // The body is only for plans and graphs to show.
    let body = ValueTemplate("the checks that are listed, or follow from the steps".into());
    let action = Action::Added(Added { key: KEY, body, span: 0..0 });
    has_checks.then(|| Step { id: PREFLIGHT_STEP.into(), action, ..Step::default() })
}

/// The secrets in the `headers` and `query` of the workflow's checks and sources.
pub(crate) fn secrets(workflow: &Workflow, args: &Args) -> Vec<SecretRef> {
    let sources = workflow.all_steps().filter_map(|step| match &step.action {
        Action::Added(added) if added.key == "collect" => Some(added),
        _ => None,
    });
    let scope = Scope::new(args.clone());
    let bodies: Vec<_> =
        sources.chain(workflow.added(KEY)).filter_map(|added| added.body.render(&scope).ok()).collect();
    let written = bodies.iter().flat_map(entries).flat_map(|entry| [&entry["headers"], &entry["query"]]);
    let params: Vec<_> = written.filter_map(|params| Params::deserialize(params).ok()).collect();
    params.iter().flat_map(Params::secrets).cloned().collect()
}

pub(super) async fn perform(job: &Job) -> Result<Outcome, Failure> {
    let report = examine(job).await?;
    job.detail(KEY, &report);
    job.summary(report.summary());
    // `collect` names its failed sources itself.
    for finding in report.with_status(Status::Warning).filter(|finding| !implied::is_source(&finding.kind)) {
        job.warn(finding);
    }
    report.failure().map_or(Ok(Outcome::Done(Output::Nothing)), Err)
}

/// Makes the checks that `launch` would begin with, and starts no flow.
pub async fn check_only(
    engine: &Engine,
    Launch { definition, facts, start, .. }: Launch,
) -> Result<Report, Error> {
    let (_, effects) = Machine::start(start, Arc::clone(&definition.workflow), definition::compiler());
    let first = effects.into_iter().find_map(|effect| match effect {
        Effect::Request(Request { key, need: Need::Perform(work), .. }) => Some((key, *work)),
        _ => None,
    });
    let Some((key, work)) = first.filter(|(_, work)| work.step.id == PREFLIGHT_STEP) else {
        return Ok(checks::run(Vec::new()).await);
    };
    let assignment = Assignment {
        engine: engine.clone(),
        masker: engine.masker(&facts.secrets, &engine.env),
        facts: Arc::new(facts),
        observer: Arc::new(Unattended),
        key,
        task_id: id::new(),
        recovering: None,
        stop: CancellationToken::new(),
    };
    examine(&Job::new(assignment, work).map_err(Error::refused)?).await.map_err(Error::refused)
}

async fn examine(job: &Job) -> Result<Report, Failure> {
    let mut probes = listed::probes(job)?;
    probes.extend(implied::probes(job));
    Ok(checks::run(probes).await.masked(&job.masker))
}

/// `written` with the args filled in, unless it takes something from a step, which has yet to run.
fn known(job: &Job, written: &Value) -> Option<Value> {
    let template = ValueTemplate(written.clone());
    let waits = template.references().iter().any(|reference| matches!(reference, Reference::Step(_)));
    if waits { None } else { template.render(&job.work.scope).ok() }
}

/// The entries of what may be written as one or as a list.
fn entries(written: &Value) -> &[Value] {
    written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice)
}
