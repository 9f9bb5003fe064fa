//! `--announce` on a workflow's job. It is one more `deliver` step, so every promise of that step holds.

use std::sync::Arc;

use serde_json::json;
use taskflow_lobster::expr::{Stdin, StepRef, ValueTemplate};
use taskflow_lobster::workflow::{Action, Added, Step, Workflow};

use crate::Facts;
use crate::definition::{PREFLIGHT_STEP, added_steps};
use crate::perform::preflight;

const ANNOUNCE_STEP: &str = "(announce)";

/// `workflow` as the flow of `facts` runs it.
pub(crate) fn with_announcement(workflow: &Arc<Workflow>, facts: &Facts) -> Arc<Workflow> {
    let destination = facts.slot.as_ref().and_then(|slot| slot.announce.as_ref());
    let Some((destination, last)) = destination.zip(workflow.steps.last()) else {
        return Arc::clone(workflow);
    };
    let is_top_level = |step: &&Step| workflow.steps.iter().any(|top| top.id == step.id);
    // A workflow that delivers has receipts for its output, so what it delivers is announced instead.
    let (stdin, when) = match added_steps(workflow, "deliver").map(|(step, _)| step).find(is_top_level) {
        Some(deliver) => (deliver.stdin.clone(), deliver.when.clone()),
        None => (Some(Stdin::Step(StepRef { step: last.id.clone(), path: vec!["stdout".into()] })), None),
    };
    let action = Action::Added(Added { key: "deliver", body: ValueTemplate(json!(destination)), span: 0..0 });
    let mut workflow = Workflow::clone(workflow);
    workflow.steps.push(Arc::new(Step { id: ANNOUNCE_STEP.into(), action, stdin, when, ..Step::default() }));
    if workflow.steps[0].id != PREFLIGHT_STEP {
        workflow.steps.splice(0..0, preflight::step_for(&workflow).map(Arc::new));
    }
    Arc::new(workflow)
}
