//! Where the interpreter's requests go out and the driver's answers come in.

use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Poll, Waker};
use std::time::Duration;

use jiff::Timestamp;

use super::{Answer, Effect, Event, Key, Need, Request};

pub(super) struct Mailbox(Mutex<Inner>);

struct Inner {
    /// The time of the latest event: the machine's only clock.
    now: Timestamp,
    worked: Duration,
    last_report: Timestamp,
    effects: Vec<Effect>,
    open: HashMap<Key, Slot>,
    /// How often each step has made each kind of request.
    counts: HashMap<String, u32>,
}

enum Slot {
    Awaited(Waker),
    Answered(Answer),
}

impl Mailbox {
    pub fn new(now: Timestamp) -> Self {
        Self(Mutex::new(Inner {
            now,
            worked: Duration::ZERO,
            last_report: now,
            effects: Vec::new(),
            open: HashMap::new(),
            counts: HashMap::new(),
        }))
    }

    pub fn now(&self) -> Timestamp {
        self.lock().now
    }

    /// How long work has been going on, with overlapping work counted once.
    pub fn worked(&self) -> Duration {
        self.lock().worked
    }

    pub fn emit(&self, effect: Effect) {
        self.lock().effects.push(effect);
    }

    pub fn take_effects(&self) -> Vec<Effect> {
        std::mem::take(&mut self.lock().effects)
    }

    /// Emits a request and waits for its answer. Dropping the future aborts the request.
    ///
    /// Each `purpose` is numbered by itself, so that a request added to a later release shifts no stored key.
    pub async fn ask(&self, step: &str, purpose: &str, need: Need) -> Answer {
        let ticket = Ticket { mailbox: self, key: self.open(step, purpose, need) };
        poll_fn(|context| {
            let mut inner = self.lock();
            if let Some(Slot::Answered(answer)) = inner.open.remove(&ticket.key) {
                return Poll::Ready(answer);
            }
            inner.open.insert(ticket.key.clone(), Slot::Awaited(context.waker().clone()));
            Poll::Pending
        })
        .await
    }

    fn open(&self, step: &str, purpose: &str, need: Need) -> Key {
        let mut inner = self.lock();
        let prefix = format!("{step}#{purpose}");
        let key =
            format!("{prefix}{}", inner.counts.entry(prefix.clone()).and_modify(|n| *n += 1).or_insert(1));
        inner.effects.push(Effect::Request(Request { key: key.clone(), step: step.to_owned(), need }));
        key
    }

    pub fn deliver(&self, Event { key, at, answer }: Event) {
        let mut inner = self.lock();
        let Some(Slot::Awaited(waker)) = inner.open.remove(&key) else { return };
        inner.now = at;
        if let Answer::Performed(report) = &answer {
            let since_last = Duration::try_from(at.duration_since(inner.last_report)).unwrap_or_default();
            inner.worked += since_last.min(Duration::from_millis(report.elapsed_ms));
            inner.last_report = at;
        }
        inner.open.insert(key, Slot::Answered(answer));
        waker.wake();
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Ticket<'a> {
    mailbox: &'a Mailbox,
    key: Key,
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut inner = self.mailbox.lock();
        if let Some(Slot::Awaited(_)) = inner.open.remove(&self.key) {
            inner.effects.push(Effect::Abort(std::mem::take(&mut self.key)));
        }
    }
}
