//! A driver with no I/O, in which a command's text says how it behaves.

mod crashes;
mod semantics;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use taskflow_core::Failure;

use super::*;
use crate::expr::{Output, Scope};
use crate::workflow::Action;
use crate::{Dialect, document};

fn compile(source: &Source) -> Result<Workflow, String> {
    document::parse(source, &Dialect::default()).into_workflow().map_err(|error| error.to_string())
}

struct World {
    start: Start,
    machine: Machine,
    journal: Vec<Event>,
    open: BTreeMap<Key, Request>,
    conclusion: Option<Conclusion>,
    now: Timestamp,
    /// The path of each command that ran to its end, in order.
    ran: Vec<String>,
}

impl World {
    fn new(workflow: &str) -> Self {
        Self::with(workflow, |_| {})
    }

    fn with(workflow: &str, adjust: impl FnOnce(&mut Start)) -> Self {
        let source = Source { path: "/flows/main.lobster".into(), text: workflow.into() };
        let mut start = Start::new(Timestamp::UNIX_EPOCH, source, "/flows".into());
        adjust(&mut start);
        let (machine, effects) = Self::replay(&start, &[]);
        let (journal, open, ran, now) = (Vec::new(), BTreeMap::new(), Vec::new(), start.at);
        let mut world = Self { start, machine, journal, open, conclusion: None, now, ran };
        world.plan(effects);
        world
    }

    /// Goes through JSON, as a driver's storage does.
    fn replay(start: &Start, journal: &[Event]) -> (Machine, Vec<Effect>) {
        let stored = serde_json::to_string(&(start, journal)).unwrap();
        let (start, journal): (Start, Vec<Event>) = serde_json::from_str(&stored).unwrap();
        let workflow = compile(&start.source).unwrap().into();
        Machine::replay(start, workflow, Arc::new(compile), journal)
    }

    /// Loses everything but the journal.
    fn crash(&mut self) {
        let effects;
        (self.machine, effects) = Self::replay(&self.start, &self.journal);
        (self.open, self.conclusion) = (BTreeMap::new(), None);
        self.plan(effects);
    }

    fn plan(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Request(request) => assert!(self.open.insert(request.key.clone(), request).is_none()),
                Effect::Abort(key) => drop(self.open.remove(&key)),
                Effect::Warn(_) => {}
                Effect::Conclude(conclusion) => self.conclusion = Some(conclusion),
            }
        }
    }

    fn keys(&self) -> Vec<&str> {
        self.open.keys().map(String::as_str).collect()
    }

    fn answer(&mut self, key: &str, answer: Answer) {
        self.open.remove(key).unwrap_or_else(|| panic!("{key} is not among {:?}", self.keys()));
        let event = Event { key: key.into(), at: self.now, answer };
        self.journal.push(event.clone());
        let effects = self.machine.apply(event);
        self.plan(effects);
    }

    fn report(&mut self, key: &str, outcome: Outcome) {
        self.answer(key, Answer::Performed(Box::new(outcome.into())));
    }

    /// Gives a request the answer that lets the flow go on.
    fn oblige(&mut self, key: &str) {
        let answer = match self.open[key].need.clone() {
            Need::Perform(work) => Answer::Performed(Box::new(self.perform(&work).into())),
            Need::Ask(_) => Answer::Decided(Decision::Approved { by: None }),
            Need::Sleep(time) | Need::Deadline(time) => {
                self.now = self.now.max(time);
                Answer::Woke
            }
            Need::Listen(_) => Answer::Signalled("go".into()),
            Need::Hold(_) => Answer::Released(Release::Retry),
            Need::Load(_) => Answer::Loaded(Err("no such file".into())),
            Need::Evaluate(_) => panic!("nothing here is stored"),
        };
        self.answer(key, answer);
    }

    /// `echo JSON` prints it, `flaky` fails at its first run, `offline` fails transiently, `quiet` has
    /// nothing new, and the rest fail.
    fn perform(&mut self, work: &Work) -> Outcome {
        let Action::Shell(command) = &work.step.action else { panic!("only commands run here") };
        let line = command.template().render(&work.scope).unwrap();
        let has_run = self.runs_of(work.path()) > 0;
        self.ran.push(work.path().into());
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("echo", json) => Outcome::Done(Output::Json(json.into())),
            ("flaky", _) if has_run => Outcome::Done(Output::Json("true".into())),
            ("quiet", _) => Outcome::NothingNew,
            ("offline", _) => Outcome::Failed(Failure::transient("no route")),
            _ => Outcome::Failed(Failure::permanent("exit 1")),
        }
    }

    fn runs_of(&self, path: &str) -> usize {
        self.ran.iter().filter(|ran| *ran == path).count()
    }

    fn finish(&mut self) -> Conclusion {
        while self.conclusion.is_none() {
            let key = self.keys()[0].to_owned();
            self.oblige(&key);
        }
        self.conclusion.clone().unwrap()
    }

    #[track_caller]
    fn output(&mut self) -> Value {
        match self.finish() {
            Conclusion::Succeeded(output) => output.value(&Scope::default()).unwrap().unwrap_or_default(),
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    fn failure(&mut self) -> String {
        match self.finish() {
            Conclusion::Failed { step, failure } => format!("{step}: {failure}"),
            other => panic!("{other:?}"),
        }
    }
}
