//! What a case's canned results and replies amount to.

use serde_json::{Value, json};
use taskflow_connectors::models::{Conversation, Responder};
use taskflow_core::Failure;
use taskflow_lobster::expr::Output;
use taskflow_lobster::js;
use taskflow_lobster::machine::{Outcome, Report, Work};
use taskflow_lobster::workflow::Action;
use taskflow_preflight::provenance::{items_of, parse_items};

use super::case::{Canned, Case};
use super::script::added_action;
use crate::perform::Turnout;

impl Case {
    /// Whatever its canned results hold that could be collected items.
    pub(super) fn items(&self) -> impl Iterator<Item = Value> {
        self.steps.values().flat_map(|attempts| attempts.iter()).flat_map(Canned::items)
    }
}

impl Canned {
    /// Says what is wrong if its keys do not go together, or with the step.
    pub fn suits(&self, work: &Work) -> Result<(), &'static str> {
        let has_output = self.json.is_some() || self.stdout.is_some();
        let kinds = [has_output, self.error.is_some(), self.reply.is_some()];
        match added_action(work) {
            _ if kinds.into_iter().filter(|given| *given).count() > 1 => {
                Err("give an output, an `error` or a `reply`, but only one of them")
            }
            action if self.reply.is_some() && !matches!(action, Some("llm" | "summarize")) => {
                Err("only `llm` and `summarize` take a `reply`; give `json` or `stdout`")
            }
            action if !self.failed_sources.is_empty() && action != Some("collect") => {
                Err("only `collect` takes `failed_sources`")
            }
            _ => Ok(()),
        }
    }

    /// A command that a real run would refuse to put its values into fails here too.
    pub fn report(&self, work: &Work) -> Report {
        if let Some(error) = &self.error {
            return Outcome::Failed(Failure::permanent(error)).into();
        }
        if let Action::Shell(command) = &work.step.action
            && let Err(refusal) = command.render(&work.scope)
        {
            return Outcome::Failed(refusal.into()).into();
        }
        let output = match (self.stdout.as_deref(), self.json.as_ref().map(js::compact)) {
            (None, None) => Output::Nothing,
            (None, Some(json)) => Output::Json(json.into()),
            (Some(stdout), None) if js::parse(stdout).is_ok() => Output::Json(stdout.into()),
            (Some(stdout), None) => Output::Text(stdout.into()),
            (Some(stdout), Some(json)) => Output::Both { stdout: stdout.into(), json: json.into() },
        };
        // Those that answered are then counted by their items.
        let turnout = Turnout { answered: 0, failed: self.failed_sources.clone() };
        let note = (added_action(work) == Some("collect")).then(|| json!({Turnout::NOTE: turnout}));
        Report { note, ..Outcome::Done(output).into() }
    }

    pub fn responder(&self, work: &Work) -> Option<Responder> {
        let (reply, cites) = (self.reply.clone()?, added_action(work) == Some("summarize"));
        Some(Box::new(move |question| match &reply {
            Value::String(text) => text.clone(),
            reply if cites => citing_by_id(reply.clone(), question).to_string(),
            reply => reply.to_string(),
        }))
    }

    fn items(&self) -> Vec<Value> {
        let printed = || parse_items(self.stdout.as_deref().unwrap_or_default());
        self.json.clone().map_or_else(printed, items_of).unwrap_or_default()
    }
}

/// A case cites items by title, since the ids that a model sees depend on how the items rank.
fn citing_by_id(mut reply: Value, question: &Conversation) -> Value {
    let asked =
        question.messages.first().and_then(|message| js::parse(message.text()).ok()).unwrap_or_default();
    let shown = asked["items"].as_array().map_or(&[][..], Vec::as_slice);
    let points = reply.get_mut("points").and_then(Value::as_array_mut).into_iter().flatten();
    for source in points.filter_map(|point| point.get_mut("sources")?.as_array_mut()).flatten() {
        if let Some(item) = shown.iter().find(|item| item["title"] == *source) {
            *source = item["id"].clone();
        }
    }
    reply
}
