//! Finds a case's answer to each thing that a run asks of the outside world.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use taskflow_core::OneOrMany;
use taskflow_lobster::machine::{Decision, GateRequest, Question, Work};
use taskflow_lobster::workflow::Action;

use super::case::Choice;

/// Who approves, where neither the case nor the gate names anyone.
const APPROVER: &str = "approver";

/// A case's `steps` or `gates`, with how far the run has got in each entry.
pub(super) struct Cues<'a, T> {
    entries: &'a IndexMap<String, OneOrMany<T>>,
    taken: HashMap<&'a str, usize>,
}

impl<'a, T> Cues<'a, T> {
    pub fn new(entries: &'a IndexMap<String, OneOrMany<T>>) -> Self {
        Self { entries, taken: HashMap::new() }
    }

    /// For the step at `place`, like `each/3/fetch`, from the entry for that place or else for `fetch`.
    pub fn next(&mut self, place: &str) -> Option<&'a T> {
        let (key, cues) =
            [place, id_of(place)].into_iter().find_map(|key| self.entries.get_key_value(key))?;
        let taken = self.taken.entry(key).and_modify(|taken| *taken += 1).or_default();
        cues.get(*taken).or(cues.last())
    }

    /// An entry that the run had no use for, and that names none of `ids`.
    pub fn stray(&self, ids: &HashSet<String>) -> Option<&'a String> {
        self.entries.keys().find(|key| !self.taken.contains_key(key.as_str()) && !ids.contains(id_of(key)))
    }
}

fn id_of(place: &str) -> &str {
    place.rsplit('/').next().unwrap_or(place)
}

/// The key of the work's action, if the dialect adds it.
pub(super) fn added_action(work: &Work) -> Option<&'static str> {
    if let Action::Added(added) = &work.step.action { Some(added.key) } else { None }
}

/// Whether the work can run in a test, where models and channels are stood in for. Nothing else does.
pub(super) fn stays_inside(work: &Work) -> bool {
    match &work.step.action {
        Action::Pipeline(pipeline) => pipeline.only_transforms(&work.scope),
        _ => matches!(added_action(work), Some("provenance" | "summarize" | "llm" | "deliver")),
    }
}

impl Choice {
    /// The decision, or why the gate would refuse it.
    pub fn decide(&self, gate: &GateRequest) -> Result<Decision, String> {
        let approve = |by: &str| {
            gate.approvers.admit(Some(by)).map_err(|refusal| refusal.to_string())?;
            Ok(Decision::Approved { by: Some(by.into()) })
        };
        match (self, &gate.question) {
            (Self::Reject, _) => Ok(Decision::Rejected),
            (Self::Expire, _) if gate.expires_at.is_some() => Ok(Decision::Expired),
            (Self::Expire, _) => Err("the gate has no `expires`".into()),
            (Self::Approve, Question::Approval { .. }) => {
                approve(gate.approvers.required_approver.as_deref().unwrap_or(APPROVER))
            }
            (Self::ApproveAs(name), Question::Approval { .. }) => approve(name),
            (Self::Answer(response), question @ Question::Input { .. }) => {
                question.admit(response).map(|()| Decision::Answered(response.clone()))
            }
            (_, Question::Approval { .. }) => Err("the gate takes `approve` or `reject`".into()),
            (_, Question::Input { .. }) => Err("the gate takes `{answer: VALUE}`".into()),
        }
    }
}
