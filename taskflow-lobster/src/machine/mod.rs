//! The step machine: what a workflow does next, given what has happened.
//!
//! [`Machine::apply`] takes an [`Event`] and returns [`Effect`]s. It has no I/O, clock or randomness, so
//! the same [`Start`] and events always rebuild the same state: a driver stores those and nothing else.
//!
//! Inside, the semantics are ordinary `async` functions whose only way to wait is to emit an effect and
//! await the event that answers it. The compiler turns them into the state; no executor is involved.
//!
//! ```
//! use std::sync::Arc;
//!
//! use taskflow_lobster::expr::{Datum, Output};
//! use taskflow_lobster::machine::{Answer, Conclusion, Effect, Event, Machine, Outcome, Start};
//! use taskflow_lobster::workflow::Source;
//! use taskflow_lobster::{Dialect, document};
//!
//! let source = Source { path: "count.lobster".into(), text: "steps: [{id: count, run: wc -l}]".into() };
//! let workflow = document::parse(&source, &Dialect::default()).into_workflow()?;
//! let (at, no_children) = (jiff::Timestamp::UNIX_EPOCH, Arc::new(|_: &Source| Err("no children".into())));
//! let (mut machine, effects) = Machine::start(Start::new(at, source, ".".into()), workflow.into(), no_children);
//!
//! let [Effect::Request(request)] = &effects[..] else { unreachable!() };
//! let answer = Answer::Performed(Box::new(Outcome::Done(Output::Json("7".into())).into()));
//! let effects = machine.apply(Event { key: request.key.clone(), at, answer });
//! assert!(matches!(&effects[..], [Effect::Conclude(Conclusion::Succeeded(Datum::Json(_)))]));
//! # Ok::<(), document::Invalid>(())
//! ```

mod actions;
mod attempts;
mod child;
mod gate;
mod loops;
mod mailbox;
mod protocol;
mod query;
mod question;
mod run;
mod site;
mod steps;
#[cfg(test)]
mod tests;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::BoxFuture;
use indexmap::IndexMap;

pub use self::child::{fixed_child, known_children};
pub use self::gate::{Approved, Approvers, Decision, GateDefaults, GateRequest, Question, Refusal};
pub use self::protocol::{Answer, Conclusion, Effect, Event, Key, Need, Release, Request, Start};
pub use self::query::Query;
use self::run::Run;
pub use self::run::{Note, Progress};
pub use self::work::{Outcome, Report, Work};
use crate::workflow::{Source, Workflow};

/// Turns a child's text into a workflow, or says what is wrong with it. It must be a pure function.
pub type Compiler = Arc<dyn Fn(&Source) -> Result<Workflow, String> + Send + Sync>;

pub struct Machine {
    run: Arc<Run>,
    /// `None` once the flow has concluded.
    rest: Option<BoxFuture<'static, Conclusion>>,
}

impl Machine {
    /// A machine at the start of `workflow`, which was compiled from `start.source`, and its first effects.
    pub fn start(start: Start, workflow: Arc<Workflow>, compiler: Compiler) -> (Self, Vec<Effect>) {
        let run = Arc::new(Run::new(start, compiler));
        let interpreter = Arc::clone(&run);
        let mut machine =
            Self { run, rest: Some(Box::pin(async move { interpreter.conclude(workflow).await })) };
        let effects = machine.advance();
        (machine, effects)
    }

    /// The machine after `history`, and the effects that are still open.
    pub fn replay(
        start: Start,
        workflow: Arc<Workflow>,
        compiler: Compiler,
        history: impl IntoIterator<Item = Event>,
    ) -> (Self, Vec<Effect>) {
        let (mut machine, mut effects) = Self::start(start, workflow, compiler);
        let mut history = history.into_iter();
        let mut open = IndexMap::new();
        loop {
            for effect in effects {
                match effect {
                    Effect::Request(request) => drop(open.insert(request.key.clone(), request)),
                    Effect::Abort(key) => drop(open.swap_remove(&key)),
                    Effect::Warn(_) => {}
                    Effect::Conclude(_) => return (machine, vec![effect]),
                }
            }
            let Some(event) = history.next() else {
                return (machine, open.into_values().map(Effect::Request).collect());
            };
            open.swap_remove(&event.key);
            effects = machine.apply(event);
        }
    }

    /// Takes in the answer to a request. One that nothing awaits any more changes nothing.
    pub fn apply(&mut self, event: Event) -> Vec<Effect> {
        self.run.mailbox.deliver(event);
        self.advance()
    }

    /// What has finished so far, for a later flow to reuse.
    pub fn progress(&self) -> Progress {
        self.run.progress()
    }

    /// Runs until everything is waiting for an event.
    fn advance(&mut self) -> Vec<Effect> {
        let again = Arc::new(Again(AtomicBool::new(true)));
        let waker = Waker::from(Arc::clone(&again));
        while let Some(rest) = self.rest.as_mut().filter(|_| again.0.swap(false, Ordering::Relaxed)) {
            if let Poll::Ready(conclusion) = rest.as_mut().poll(&mut Context::from_waker(&waker)) {
                self.rest = None;
                self.run.mailbox.emit(Effect::Conclude(conclusion));
            }
        }
        self.run.mailbox.take_effects()
    }
}

/// Set when a combinator yields although it could go on.
struct Again(AtomicBool);

impl Wake for Again {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}
