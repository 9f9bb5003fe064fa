//! Makes a case out of a past flow's journal.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use taskflow_core::id::short;
use taskflow_core::{Blobs, Briefing, Masker, OneOrMany, Tx, flows};
use taskflow_lobster::expr::{EvalError, Origin, Output};
use taskflow_lobster::machine::{Answer, Decision, Effect, Machine, Need, Outcome, Report, Work};
use taskflow_lobster::{document, js};
use taskflow_session::stories;

use super::case::{Canned, Case, Choice, Ending, Expected, ExpectedDelivery};
use super::script::{added_action, stays_inside};
use super::{file, stage};
use crate::definition::{self, PREFLIGHT_STEP};
use crate::journal::{self, History};
use crate::messaging::{Screening, stories_of};
use crate::perform::Turnout;
use crate::{Backend, Definition, Engine, Error, Facts};

/// Adds a case to the test file of the flow's workflow, and returns both.
///
/// The case gives what the outside world gave the flow, and expects what the workflow makes of that today.
pub async fn capture(
    backend: &dyn Backend,
    flow: String,
    name: Option<String>,
) -> Result<(PathBuf, Case), Error> {
    let (attempts, delivered) = backend.records().await?.read(move |tx| read(tx, &flow)).await?;
    let facts = attempts.last().map(|history| history.facts.clone()).unwrap_or_default();
    if facts.file.as_os_str().is_empty() {
        return Err(Error::refused("that flow ran a bare pipeline, and only a workflow file has cases"));
    }
    let definition = Arc::new(Definition::load(&facts.file)?);
    let is_callers = facts.session.id().is_some() && definition.workflow.added("session").is_none();
    let session = is_callers.then(|| facts.session.clone());
    let case = Case {
        name: name.unwrap_or_else(|| format!("flow {}", short(&facts.flow_id))),
        tz: facts.audience.zone.clone(),
        session,
        ..Case::default()
    };
    let blobs = |facts: &Facts| backend.engine().home.blobs(&facts.flow_id);
    let mut reader =
        Reader { masker: masker(backend.engine(), &facts)?, blobs: blobs(&facts), delivered, case };
    for history in attempts {
        reader.blobs = blobs(&history.facts);
        reader.replay(history)?;
    }
    let mut case = reader.finish();
    case.expect = expectation(stage::rehearse(&definition, &case).await?);
    let file = document::test_file_of(&facts.file);
    file::append(&file, &case)?;
    Ok((file, case))
}

/// The flow and those that it retried, oldest first, and the keys of the stories that its readers have had.
fn read(tx: &Tx, flow: &str) -> Result<(Vec<History>, HashSet<String>), Error> {
    let latest = journal::read(tx, &flows::lookup(tx, flow)?.flow_id)?;
    let seen =
        latest.facts.session.id().map(|session| stories::seen(tx, session, &latest.facts.audience.readers));
    let mut attempts = vec![latest];
    while let Some(earlier) = attempts[0].facts.retry_of.clone() {
        attempts.insert(0, journal::read(tx, &earlier)?);
    }
    Ok((attempts, seen.transpose()?.unwrap_or_default()))
}

/// Values are never stored, so a secret can only be found in the flow's outputs while it is at hand.
fn masker(engine: &Engine, facts: &Facts) -> Result<Masker, Error> {
    for secret in &facts.secrets {
        let refuse =
            |error| Error::refused(format_args!("a secret cannot be removed from the case, since {error}"));
        secret.read(&engine.env).map_err(refuse)?;
    }
    Ok(engine.masker(&facts.secrets, &engine.env))
}

struct Reader {
    masker: Masker,
    blobs: Blobs,
    /// The keys of the stories that the session had delivered before the flow.
    delivered: HashSet<String>,
    case: Case,
}

impl Reader {
    fn replay(&mut self, History { start, events, .. }: History) -> Result<(), Error> {
        let passed = start.args.iter().filter(|(_, arg)| arg.origin != Origin::Author);
        self.case.args = passed.map(|(name, arg)| (name.clone(), self.masked(arg.value.clone()))).collect();
        let (workflow, began) = (Definition::compile(&start.source)?.workflow, start.at);
        let (mut machine, mut effects) = Machine::start(start, workflow, definition::compiler());
        let (mut open, mut now) = (HashMap::new(), None);
        for event in events {
            for effect in effects {
                if let Effect::Request(request) = effect {
                    open.insert(request.key.clone(), request);
                }
            }
            match (open.remove(&event.key).map(|request| (request.step, request.need)), &event.answer) {
                (Some((_, Need::Perform(mut work))), Answer::Performed(report)) => {
                    work.scope = work.scope.with_blobs(self.blobs.clone());
                    // The first step that a test really runs must find the time as it was.
                    now = now.or(stays_inside(&work).then_some(event.at));
                    self.performed(&work, report).map_err(Error::refused)?;
                }
                (Some((step, _)), Answer::Decided(decision)) => self.decided(step, decision),
                (Some((_, Need::Listen(name))), Answer::Signalled(data)) => {
                    self.case.events.insert(name, self.masked(data.clone()));
                }
                _ => {}
            }
            effects = machine.apply(event);
        }
        self.case.now = self.case.now.or(now).or(Some(began));
        Ok(())
    }

    /// Only a step's last attempt is kept.
    fn performed(&mut self, work: &Work, report: &Report) -> Result<(), EvalError> {
        let note = report.note.clone().unwrap_or_default();
        for story in Screening::deserialize(&note[Screening::NOTE]).unwrap_or_default().stories {
            story.keys.iter().for_each(|key| _ = self.delivered.remove(key));
        }
        let asks_a_model = matches!(added_action(work), Some("llm" | "summarize"));
        let canned = match &report.outcome {
            _ if work.step.id == PREFLIGHT_STEP || stays_inside(work) && !asks_a_model => None,
            Outcome::Done(output) if asks_a_model => self
                .canned(output)?
                .json
                .and_then(reply)
                .map(|reply| Canned { reply: Some(reply), ..Canned::default() }),
            Outcome::Done(output) => {
                let failed_sources = Turnout::deserialize(&note[Turnout::NOTE]).unwrap_or_default().failed;
                Some(Canned { failed_sources, ..self.canned(output)? })
            }
            Outcome::Failed(failure) => {
                Some(Canned { error: Some(self.masker.mask(&failure.message)), ..Canned::default() })
            }
            _ => None,
        };
        match canned {
            Some(canned) => self.case.steps.insert(work.path().into(), OneOrMany(vec![canned])),
            None => self.case.steps.shift_remove(work.path()),
        };
        Ok(())
    }

    fn decided(&mut self, step: String, decision: &Decision) {
        let choice = match decision {
            Decision::Approved { .. } => Choice::Approve,
            Decision::Answered(response) => Choice::Answer(self.masked(response.clone())),
            Decision::Rejected => Choice::Reject,
            Decision::Expired => Choice::Expire,
        };
        self.case.gates.entry(step).or_default().0.push(choice);
    }

    /// JSON is written as YAML, unless its own layout would be lost.
    fn canned(&self, output: &Output) -> Result<Canned, EvalError> {
        let read = |text: Option<_>| text.map(|text| self.blobs.read(text)).transpose();
        let (stdout, json) = (read(output.stdout())?, read(output.json())?);
        let value = json.as_deref().map(js::parse).transpose()?;
        let masked = value.clone().map(|value| self.masked(value));
        let is_printed_json = stdout.is_some() && stdout == json;
        let is_compact = value
            .as_ref()
            .is_some_and(|value| !value.is_null() && json.as_deref() == Some(&js::compact(value)));
        if is_printed_json && (is_compact || masked != value) {
            return Ok(Canned { json: masked, ..Canned::default() });
        }
        let stdout = stdout.map(|text| self.masker.mask(&text));
        Ok(Canned { stdout, json: masked.filter(|_| !is_printed_json), ..Canned::default() })
    }

    /// A secret may be a key or a number too.
    fn masked(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.masker.mask(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.masked(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, field)| (self.masker.mask(&key), self.masked(field))).collect()
            }
            Value::Number(number) if self.masker.mask(&number.to_string()).contains(Masker::MASK) => {
                Masker::MASK.into()
            }
            other => other,
        }
    }

    fn finish(mut self) -> Case {
        let was_delivered = |item: &Value| {
            let stories = stories_of(std::slice::from_ref(item));
            stories.iter().flat_map(|story| &story.keys).any(|key| self.delivered.contains(key))
        };
        let seen = self.case.items().filter(was_delivered);
        self.case.seen = seen.filter_map(|item| Some(item["sourceUrl"].as_str()?.to_owned())).collect();
        self.case
    }
}

/// What a model said, as far as its step's `output` shows. `None` if the built-in summariser wrote that.
fn reply(output: Value) -> Option<Value> {
    let Some(briefing) = Briefing::recognise(&output) else {
        return Some(if output.is_string() { output.to_string().into() } else { output });
    };
    let points = briefing.points.iter().map(|point| {
        json!({"text": point.text, "sources": point.sources.iter().map(|source| &source.title).collect::<Vec<_>>()})
    });
    (briefing.model != "extractive").then(|| json!({"points": points.collect::<Vec<_>>()}))
}

fn expectation(run: stage::Run) -> Expected {
    let deliveries = run.deliveries.into_iter().map(|sent| ExpectedDelivery {
        to: sent.to,
        text: Some(sent.text),
        contains: OneOrMany::default(),
        lacks: OneOrMany::default(),
    });
    let deliveries: Vec<_> = deliveries.collect();
    Expected {
        outcome: run.ending,
        error: matches!(run.ending, Ending::Failed | Ending::Blocked).then_some(run.reason),
        output: Some(run.output).filter(|output| deliveries.is_empty() && !output.is_null()),
        deliveries: Some(deliveries),
        ..Expected::default()
    }
}
