//! A job's own delivery: `--announce` and `--webhook`.

use std::sync::Arc;

use serde_json::json;
use taskflow_connectors::channels::{Content, Destination, Message, Recipients};
use taskflow_core::Tx;
use taskflow_cron::{DeliveryMode, Job, Payload, Run};
use taskflow_delivery::{Letter, Purpose, outbox};
use taskflow_lobster::expr::{Scope, Stdin, StepRef, ValueTemplate};
use taskflow_lobster::workflow::{Action, Added, Step, Workflow};

use super::{alerts, destination};
use crate::definition::{PREFLIGHT_STEP, added_steps};
use crate::perform::preflight;
use crate::{Engine, Error, Facts, Launch};

const ANNOUNCE_STEP: &str = "(announce)";

/// `workflow` as the flow of `facts` runs it. An announcement is one more `deliver` step, so that every
/// promise of that step holds for it.
pub(crate) fn with_announcement(workflow: &Arc<Workflow>, facts: &Facts) -> Arc<Workflow> {
    let destination = facts.slot.as_ref().and_then(|slot| slot.announce.as_ref());
    let Some((destination, last)) = destination.zip(workflow.steps.last()) else {
        return Arc::clone(workflow);
    };
    let is_top_level = |step: &&Step| workflow.steps.iter().any(|top| top.id == step.id);
    // A workflow that delivers has receipts for its output, so what it delivers is announced instead.
    // Any other output comes of the steps that a gate let run, and is not what that gate showed.
    let (stdin, when, unreviewed) = match added_steps(workflow, "deliver")
        .map(|(step, _)| step)
        .find(is_top_level)
    {
        Some(deliver) => (deliver.stdin.clone(), deliver.when.clone(), false),
        None => {
            (Some(Stdin::Step(StepRef { step: last.id.clone(), path: vec!["stdout".into()] })), None, true)
        }
    };
    let body = ValueTemplate(json!({"to": destination, "unreviewed": unreviewed}));
    let action = Action::Added(Added { key: "deliver", body, span: 0..0 });
    let mut workflow = Workflow::clone(workflow);
    workflow.steps.push(Arc::new(Step { id: ANNOUNCE_STEP.into(), action, stdin, when, ..Step::default() }));
    if workflow.steps[0].id != PREFLIGHT_STEP {
        workflow.steps.splice(0..0, preflight::step_for(&workflow).map(Arc::new));
    }
    Arc::new(workflow)
}

/// Whether one of the run's own steps sends to `destination`.
pub(super) fn is_redundant(launch: &Launch, destination: &Destination) -> bool {
    let scope = Scope::new(launch.start.args.clone());
    added_steps(&launch.definition.workflow, "deliver")
        .filter_map(|(_, deliver)| Recipients::try_from(deliver.body.render(&scope).ok()?).ok())
        .any(|recipients| recipients.destinations().any(|to| to == destination))
}

/// Queues `content` for the job's destination, if it has one of that `mode`.
pub(super) fn post(
    tx: &Tx,
    engine: &Engine,
    job: &Job,
    run: &Run,
    mode: DeliveryMode,
    content: impl FnOnce() -> Result<Option<Content>, Error>,
) -> Result<(), Error> {
    let Some(delivery) = job.spec.delivery.as_ref().filter(|delivery| delivery.mode == mode) else {
        return Ok(());
    };
    let zone = job.spec.schedule.timing.zone().iana_name().map(Into::into);
    let message =
        content()?.map(|content| Message { zone, ..Message::new(&job.spec.name, run.slot, content) });
    let key = format!("{}/{}/{}", job.id, run.id, run.work_id.as_deref().unwrap_or_default());
    let watch = alerts::watch(tx, engine, job)?;
    let letter =
        Letter::new(key, Purpose::Result, message, [destination(&delivery.destination)?], &watch.folder);
    let letter = Letter {
        work_id: run.work_id.clone(),
        task_id: run.work_id.clone().filter(|_| !matches!(job.spec.payload, Payload::Workflow(_))),
        watch: (!delivery.best_effort).then_some(watch),
        ..letter.within(engine.config.delivery.for_result(false))
    };
    Ok(outbox::enqueue(tx, &letter)?)
}
