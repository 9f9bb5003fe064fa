//! A flow's open requests that no work of its own will answer: timers, gates, events and holds.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_core::Period;
use taskflow_lobster::machine::{Answer, Key, Need, Request};

use super::Patience;
use super::turn::Delivery;
use crate::inbox;

/// The longest wait that the daemon sits out. Parking would only mean replaying the flow a moment later.
const SHORT_WAIT: Period = Period(Duration::from_secs(5));

#[derive(Default)]
pub struct Agenda {
    open: IndexMap<Key, Request>,
    not_before: Option<Timestamp>,
}

/// A flow with no work under way.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Idle {
    /// What it chiefly waits for.
    pub request: Option<Request>,
    pub alarm: Option<Timestamp>,
    /// Whether its driver leaves it.
    pub park: bool,
}

pub(super) enum Due {
    /// `letter` is the inbox entry that it came from.
    Answer { key: Key, answer: Answer, letter: Option<i64> },
    /// A gate's time is up, but a decision may yet have got there first.
    Expiry(Key),
}

impl Agenda {
    pub fn takes(need: &Need) -> bool {
        !matches!(need, Need::Perform(_) | Need::Evaluate(_) | Need::Load(_))
    }

    pub fn add(&mut self, request: Request) {
        self.open.insert(request.key.clone(), request);
    }

    pub fn remove(&mut self, key: &str) -> Option<Request> {
        self.open.shift_remove(key)
    }

    /// The blocked steps' requests.
    pub fn holds(&self) -> Vec<Key> {
        let holds = self.open.values().filter(|request| matches!(request.need, Need::Hold(_)));
        holds.map(|request| request.key.clone()).collect()
    }

    pub fn postpone_until(&mut self, time: Timestamp) {
        self.not_before = Some(time);
    }

    /// Each request that a letter can answer, with that letter's topic.
    pub fn topics(&self) -> Vec<(Key, String)> {
        let topic = |Request { key, need, .. }: &Request| match need {
            Need::Ask(_) | Need::Hold(_) => Some((key.clone(), key.clone())),
            Need::Listen(event) => Some((key.clone(), inbox::event_topic(event))),
            _ => None,
        };
        self.open.values().filter_map(topic).collect()
    }

    fn time_of(&self, need: &Need) -> Option<Timestamp> {
        match need {
            Need::Sleep(time) => Some(*time),
            Need::Deadline(time) => self.not_before.max(Some(*time)),
            Need::Ask(gate) => gate.expires_at,
            _ => None,
        }
    }

    /// When the first timer goes off.
    pub fn alarm(&self) -> Option<Timestamp> {
        self.open.values().filter_map(|request| self.time_of(&request.need)).min()
    }

    /// The letters and the timers that have gone off, in the order in which they came.
    pub(super) fn due(&self, letters: Vec<Delivery>, now: Timestamp) -> Vec<Due> {
        let timers = self.open.values().filter_map(|Request { key, need, .. }| {
            let time = self.time_of(need).filter(|time| *time <= now)?;
            Some(match need {
                Need::Ask(_) => (time, Due::Expiry(key.clone())),
                _ => (time, Due::Answer { key: key.clone(), answer: Answer::Woke, letter: None }),
            })
        });
        let letters = letters.into_iter().map(|Delivery { key, letter }| {
            (letter.at, Due::Answer { key, answer: letter.answer, letter: Some(letter.seq) })
        });
        let mut due: Vec<_> = letters.chain(timers).collect();
        due.sort_by_key(|(time, _)| *time);
        due.into_iter().map(|(_, due)| due).collect()
    }

    pub fn idle(&self, patience: Patience, now: Timestamp) -> Idle {
        let urgency = |request: &&Request| match request.need {
            Need::Hold(_) => 0,
            Need::Ask(_) => 1,
            Need::Listen(_) => 2,
            Need::Sleep(_) => 3,
            _ => 4,
        };
        let sits_out = |request: &Request| match request.need {
            Need::Sleep(time) => patience == Patience::Foreground || time <= SHORT_WAIT.after(now),
            _ => false,
        };
        let alarm = self.alarm();
        let park = alarm.is_none_or(|time| time > now) && !self.open.values().any(sits_out);
        Idle { request: self.open.values().min_by_key(urgency).cloned(), alarm, park }
    }
}
