//! Drives the step machine through one case, on an engine that can reach nothing.
//!
//! Requests are answered one at a time, in the order in which they are made, so a case always runs alike.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::sync::Arc;

use serde_json::{Map, Value};
use taskflow_connectors::channels::Recorded;
use taskflow_core::Clock;
use taskflow_lobster::document;
use taskflow_lobster::expr::{EvalError, Scope, StepResult};
use taskflow_lobster::machine::{
    Answer, Conclusion, Decision, Effect, Event, Machine, Need, Report, Request, Start, Work,
};

use super::case::{Canned, Case, Choice, Ending};
use super::script::{Cues, added_action, stays_inside};
use super::world::World;
use crate::definition::{self, PREFLIGHT_STEP};
use crate::{Definition, Error};

/// What came of a case.
pub(super) struct Run {
    pub ending: Ending,
    pub reason: String,
    pub output: Value,
    /// The fields of each finished step, by its place.
    pub results: BTreeMap<String, Map<String, Value>>,
    pub deliveries: Vec<Recorded>,
}

struct Stage<'a> {
    case: &'a Case,
    world: World,
    steps: Cues<'a, Canned>,
    gates: Cues<'a, Choice>,
    /// Why the latest request that the case cannot answer stays open.
    stuck: Option<(Ending, String)>,
}

pub(super) async fn rehearse(definition: &Arc<Definition>, case: &Case) -> Result<Run, Error> {
    let (world, start) = World::build(definition, case).await?;
    let ids = step_ids(definition, &start);
    let mut stage =
        Stage { case, world, steps: Cues::new(&case.steps), gates: Cues::new(&case.gates), stuck: None };
    let (mut machine, effects) = Machine::start(start, definition.workflow.clone(), definition::compiler());
    let conclusion = stage.play(&mut machine, effects).await?;
    if let Some(stray) = stage.steps.stray(&ids).or(stage.gates.stray(&ids)) {
        return Err(Error::refused(format_args!(
            "the case names `{stray}`, but the workflow has no such step"
        )));
    }
    stage.outcome(&machine, conclusion).map_err(Error::refused)
}

fn step_ids(definition: &Definition, start: &Start) -> HashSet<String> {
    let children = Definition::children_in(start);
    let files = children.iter().chain([definition]);
    files.flat_map(|file| file.workflow.all_steps()).map(|step| step.id.clone()).collect()
}

impl Stage<'_> {
    /// Until the flow concludes, or waits for something that will never come.
    async fn play(
        &mut self,
        machine: &mut Machine,
        mut effects: Vec<Effect>,
    ) -> Result<Option<Conclusion>, Error> {
        let (mut requests, mut timers) = (VecDeque::new(), BTreeSet::new());
        loop {
            for effect in effects.drain(..) {
                match effect {
                    Effect::Request(Request {
                        key, need: Need::Sleep(time) | Need::Deadline(time), ..
                    }) => {
                        timers.insert((time, key));
                    }
                    Effect::Request(request) => requests.push_back(request),
                    Effect::Abort(key) => {
                        requests.retain(|request| request.key != key);
                        timers.retain(|(_, timer)| *timer != key);
                    }
                    Effect::Warn(_) => {}
                    Effect::Conclude(conclusion) => return Ok(Some(conclusion)),
                }
            }
            let (key, answer) = if let Some(request) = requests.pop_front() {
                (request.key.clone(), self.answer(request).await?)
            } else if let Some((time, key)) = timers.pop_first() {
                self.world.clock.set(time.max(self.world.clock.now()));
                (key, Some(Answer::Woke))
            } else {
                return Ok(None);
            };
            if let Some(answer) = answer {
                effects = machine.apply(Event { key, at: self.world.clock.now(), answer });
            }
        }
    }

    async fn answer(&mut self, Request { key, step, need }: Request) -> Result<Option<Answer>, Error> {
        let waiting = |reason: String| (Ending::Waiting, reason);
        let answer = match need {
            Need::Perform(work) => Ok(Answer::Performed(self.perform(key, *work).await?.into())),
            Need::Evaluate(query) => Ok(query.answer(self.world.blobs())),
            Need::Load(path) => {
                let text = document::read(&path).map(|source| source.text);
                Ok(Answer::Loaded(text.map_err(|error| error.cause.to_string())))
            }
            Need::Ask(gate) => match self.gates.next(&step) {
                Some(choice) => choice.decide(&gate).map(Answer::Decided).map_err(waiting),
                None => Err(waiting(format!(
                    "the case has no decision for `{}` under `gates`",
                    gate.question.prompt()
                ))),
            },
            Need::Listen(event) => {
                let data = self.case.events.get(&event).cloned();
                data.map(Answer::Signalled)
                    .ok_or_else(|| waiting(format!("the case has no `{event}` under `events`")))
            }
            Need::Hold(reason) => Err((Ending::Blocked, reason)),
            Need::Sleep(_) | Need::Deadline(_) => Ok(Answer::Woke),
        };
        Ok(answer.map_err(|(ending, why)| self.stuck = Some((ending, format!("step `{step}`: {why}")))).ok())
    }

    async fn perform(&mut self, key: String, mut work: Work) -> Result<Report, Error> {
        work.scope = work.scope.with_blobs(self.world.blobs());
        let place = work.path().to_owned();
        let refuse = |problem: &str| Error::refused(format_args!("step `{place}`: {problem}"));
        let lacks = |what: &str| refuse(&format!("under `steps`, the case must give its {what}"));
        let canned = self.steps.next(&place);
        canned.map_or(Ok(()), |canned| canned.suits(&work)).map_err(refuse)?;
        match canned {
            Some(canned) if canned.reply.is_none() => Ok(canned.report(&work)),
            None if work.step.id == PREFLIGHT_STEP => Ok(Canned::default().report(&work)),
            None if !stays_inside(&work) => {
                Err(lacks("`json`, `stdout` or `error`, since a test does not run it"))
            }
            None if added_action(&work) == Some("llm") => Err(lacks("model's `reply`")),
            _ => {
                self.world.model.prime(canned.and_then(|canned| canned.responder(&work)));
                let report = self.world.perform(key, work).await?;
                if self.world.model.is_at_a_loss() { Err(lacks("model's `reply`")) } else { Ok(report) }
            }
        }
    }

    fn outcome(self, machine: &Machine, conclusion: Option<Conclusion>) -> Result<Run, EvalError> {
        let scope = Scope::default().with_blobs(self.world.blobs());
        let mut output = Value::Null;
        let (ending, reason) = match conclusion {
            Some(Conclusion::Succeeded(result)) => {
                output = result.value(&scope)?.unwrap_or_default();
                (Ending::Ok, String::new())
            }
            Some(Conclusion::NothingNew) => (Ending::NothingNew, String::new()),
            Some(Conclusion::Failed { step, failure }) => {
                (Ending::Failed, format!("step `{step}`: {failure}"))
            }
            Some(Conclusion::Declined { step, decision }) => (
                if decision == Decision::Expired { Ending::Expired } else { Ending::Rejected },
                format!("step `{step}`"),
            ),
            None => self.stuck.unwrap_or((Ending::Waiting, String::new())),
        };
        let finished = machine.progress().finished.into_iter();
        let results = finished
            .map(|(place, result)| Ok((place, fields(result, &scope)?)))
            .collect::<Result<_, EvalError>>()?;
        Ok(Run { ending, reason, output, results, deliveries: self.world.recorder.take() })
    }
}

fn fields(mut result: StepResult, scope: &Scope) -> Result<Map<String, Value>, EvalError> {
    for name in ["stdout", "json"] {
        let value = result.field(name).value(scope)?;
        result.fields.extend(value.map(|value| (name.to_owned(), value)));
    }
    Ok(result.fields)
}
