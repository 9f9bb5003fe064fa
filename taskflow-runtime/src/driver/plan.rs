//! What a driver has to do and to record, given the machine's effects. It has no I/O and no clock.

use indexmap::IndexMap;
use jiff::Timestamp;
use taskflow_core::tasks::Ending;
use taskflow_lobster::machine::{Answer, Conclusion, Effect, Event, Key, Machine, Need, Progress, Request};

use super::Patience;
use super::agenda::{Agenda, Due};
use super::turn::{Delivery, Stance, Turn};

/// `H` is the driver's hold on a piece of work.
pub struct Plan<H> {
    machine: Machine,
    /// The open requests that time or the outside world will answer.
    pub agenda: Agenda,
    /// What the next commit records.
    pub turn: Turn,
    /// Requests to act on after the next commit.
    pub ready: Vec<Request>,
    pub working: IndexMap<Key, Working<H>>,
    /// Work that is no longer wanted, and must be dead before anything else starts.
    pub doomed: Vec<Key>,
    /// For the driver to pass on.
    pub warnings: Vec<String>,
    pub conclusion: Option<Conclusion>,
}

pub struct Working<H> {
    pub step: String,
    /// `None` for a computation, which is no task.
    pub task_id: Option<String>,
    pub hold: H,
}

pub struct Answered {
    pub key: Key,
    pub answer: Answer,
    pub ending: Option<Ending>,
}

impl<H> Plan<H> {
    /// Starts from a machine and the effects that its replay left open.
    pub fn new((machine, effects): (Machine, Vec<Effect>)) -> Self {
        let mut plan = Self {
            machine,
            agenda: Agenda::default(),
            turn: Turn::default(),
            ready: Vec::new(),
            working: IndexMap::new(),
            doomed: Vec::new(),
            warnings: Vec::new(),
            conclusion: None,
        };
        plan.take_in(effects);
        plan
    }

    pub fn progress(&self) -> Progress {
        self.machine.progress()
    }

    pub fn stance(&self, patience: Patience, now: Timestamp) -> Stance {
        match (&self.conclusion, self.working.values().map(|working| &working.step).min()) {
            (Some(conclusion), _) => Stance::Ended(Some(conclusion.clone()), self.progress()),
            (None, Some(step)) => Stance::Working(step.clone()),
            (None, None) => Stance::Idle(self.agenda.idle(patience, now)),
        }
    }

    /// A piece of work has ended.
    pub fn hear(&mut self, Answered { key, answer, ending }: Answered, now: Timestamp) {
        let task_id = self.working.swap_remove(&key).and_then(|working| working.task_id);
        self.turn.endings.extend(task_id.zip(ending));
        if let Some(index) = self.doomed.iter().position(|doomed| *doomed == key) {
            self.doomed.swap_remove(index);
        } else {
            self.apply(key, answer, now);
        }
    }

    /// Applies the letters, and the timers that have gone off. Gives the gates whose time is up.
    pub fn catch_up(&mut self, letters: Vec<Delivery>, now: Timestamp) -> Vec<Key> {
        let mut overdue = Vec::new();
        for due in self.agenda.due(letters, now) {
            match due {
                Due::Expiry(key) => overdue.push(key),
                Due::Answer { key, answer, letter } => {
                    let Some(request) = self.agenda.remove(&key) else { continue };
                    self.turn.read.extend(letter);
                    self.turn.waited.push((request, answer.clone()));
                    self.apply(key, answer, now);
                }
            }
        }
        overdue
    }

    fn apply(&mut self, key: Key, answer: Answer, at: Timestamp) {
        let event = Event { key, at, answer };
        self.turn.events.push(event.clone());
        let effects = self.machine.apply(event);
        self.take_in(effects);
    }

    fn take_in(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Request(request) if Agenda::takes(&request.need) => {
                    if let Need::Ask(_) = request.need {
                        self.turn.asked.push(request.clone());
                    }
                    self.agenda.add(request);
                }
                Effect::Request(request) => self.ready.push(request),
                Effect::Abort(key) if self.working.contains_key(&key) => self.doomed.push(key),
                Effect::Abort(key) => {
                    self.ready.retain(|request| request.key != key);
                    self.turn.asked.retain(|request| request.key != key);
                    if let Some(Request { need: Need::Ask(_), .. }) = self.agenda.remove(&key) {
                        self.turn.withdrawn.push(key);
                    }
                }
                Effect::Warn(warning) => self.warnings.push(warning),
                Effect::Conclude(conclusion) => self.conclusion = Some(conclusion),
            }
        }
    }
}
