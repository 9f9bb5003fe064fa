//! The Temporal workflow of a flow: its state, and what the outside world can ask of it.

mod chronicle;
mod drive;
mod work;

use std::sync::Arc;
use std::time::SystemTime;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_lobster::machine::{Answer, Key, Release};
use taskflow_runtime::gates::{Gate, Ruling, Verdict};
use taskflow_runtime::remote::{self, Delivery, Letter, Turn};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult};

pub use self::chronicle::{Carried, Entry, Opening, Page, Phase, Remarks, Said, Wanted};
pub use self::work::{Cue, Done, Order, patient};
use crate::rows::Change;
use crate::shelf::weight;

pub const WORKFLOW_TYPE: &str = "taskflow.flow";
const PAGE_BYTES: usize = 512 * 1024;

pub type Refusal = Box<dyn std::error::Error + Send + Sync>;

#[workflow]
pub struct Flow {
    state: Carried,
    /// The size of each entry as a payload.
    weights: Vec<usize>,
    /// The requests of the steps that are blocked.
    holds: Vec<Key>,
    phase: Phase,
    /// Whether the inbox has had a letter since the driver last looked.
    has_news: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Decision {
    pub key: Key,
    pub verdict: Verdict,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Signal {
    pub event: String,
    pub data: Value,
}

#[workflow_methods]
impl Flow {
    #[init]
    pub fn new(_ctx: &WorkflowContextView, state: Carried) -> Self {
        let weights = state.entries.iter().map(weight).collect();
        Self { state, weights, holds: Vec::new(), phase: Phase::Going, has_news: false }
    }

    #[run(name = "taskflow.flow")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<String> {
        drive::drive(ctx).await
    }

    #[query]
    pub fn chronicle(&self, _ctx: &WorkflowContextView, wanted: Wanted) -> Page {
        let opening = wanted.opening.then(|| Arc::clone(&self.state.opening));
        let mut bytes = opening.as_ref().map_or(0, weight);
        let has_room = |(_, weight): &(_, &usize)| {
            let is_first = bytes == 0;
            bytes += **weight;
            is_first || bytes <= PAGE_BYTES
        };
        let rest = self.state.entries.iter().zip(&self.weights).skip(wanted.from);
        let entries: Vec<_> = rest.take_while(has_room).map(|(entry, _)| Arc::clone(entry)).collect();
        let is_last = wanted.from + entries.len() >= self.state.entries.len();
        Page { opening, entries, is_last, phase: self.phase }
    }

    #[update_validator(decide)]
    fn may_decide(&self, _ctx: &WorkflowContextView, decision: &Decision) -> Result<(), Refusal> {
        self.ruling(decision).map(drop)
    }

    /// Each update gives the length that the chronicle had before it.
    #[update]
    pub fn decide(&mut self, ctx: &mut SyncWorkflowContext<Self>, decision: Decision) -> usize {
        let (now, length) = (time(ctx.workflow_time()), self.state.entries.len());
        if let Ok((gate, ruling)) = self.ruling(&decision) {
            let ruling = if gate.is_overdue(now) { Ruling::EXPIRED } else { ruling };
            self.rule(decision.key, ruling, now);
        }
        length
    }

    #[update_validator(signal)]
    fn may_signal(&self, _ctx: &WorkflowContextView, signal: &Signal) -> Result<(), Refusal> {
        Ok(remote::admit_event(&self.state.opening.facts.flow_id, &signal.data, self.state.inbox.len())?)
    }

    #[update]
    pub fn signal(&mut self, ctx: &mut SyncWorkflowContext<Self>, signal: Signal) -> usize {
        self.post(
            remote::event_topic(&signal.event),
            Answer::Signalled(signal.data),
            time(ctx.workflow_time()),
        );
        self.state.entries.len()
    }

    #[update_validator(release)]
    #[expect(clippy::trivially_copy_pass_by_ref, reason = "the SDK lends a validator its input")]
    fn may_release(&self, _ctx: &WorkflowContextView, _release: &Release) -> Result<(), Refusal> {
        if self.holds.is_empty() && self.phase != Phase::Parked {
            return Err("the flow is under way, and needs no retry".into());
        }
        Ok(())
    }

    #[update]
    pub fn release(&mut self, ctx: &mut SyncWorkflowContext<Self>, release: Release) -> usize {
        for key in std::mem::take(&mut self.holds) {
            self.post(key, Answer::Released(release), time(ctx.workflow_time()));
        }
        self.state.entries.len()
    }

    /// Takes a person's word on the deliveries that a step is blocked on.
    #[update]
    pub fn amend(&mut self, ctx: &mut SyncWorkflowContext<Self>, mail: Vec<Change>) -> usize {
        let remarks = Remarks { mail, ..Remarks::default() };
        self.record(Entry { at: time(ctx.workflow_time()), remarks, ..Entry::default() })
    }
}

impl Flow {
    fn ruling(&self, Decision { key, verdict }: &Decision) -> Result<(&Gate, Ruling), Refusal> {
        let gate = self.state.gates.get(key).ok_or("the gate is closed")?;
        Ok((gate, verdict.ruling(gate)?))
    }

    /// Gives the entry's index.
    fn record(&mut self, entry: Entry) -> usize {
        self.weights.push(weight(&entry));
        self.state.entries.push(Arc::new(entry));
        self.state.entries.len() - 1
    }

    /// Closes a gate, and says whether it was open.
    fn rule(&mut self, key: Key, ruling: Ruling, at: Timestamp) -> bool {
        let is_open = self.state.gates.remove(&key).is_some();
        if is_open {
            self.post(key.clone(), Answer::Decided(ruling.decision.clone()), at);
            self.record(Entry {
                at,
                turn: Turn { ruled: vec![(key, ruling)], ..Turn::default() },
                ..Entry::default()
            });
        }
        is_open
    }

    fn post(&mut self, topic: String, answer: Answer, at: Timestamp) {
        let seq = self.state.inbox.last().map_or(0, |(_, last)| last.seq + 1);
        self.state.inbox.push((topic, Letter { seq, at, answer }));
        (self.has_news, self.phase) = (true, Phase::Going);
    }

    /// The oldest letter for each of `topics`. One letter answers one request.
    fn letters(&self, topics: Vec<(Key, String)>) -> Vec<Delivery> {
        let mut unread: Vec<_> = self.state.inbox.iter().collect();
        let take = |(key, topic): (Key, String)| {
            let place = unread.iter().position(|(posted, _)| *posted == topic)?;
            Some(Delivery { key, letter: unread.remove(place).1.clone() })
        };
        topics.into_iter().filter_map(take).collect()
    }
}

/// A workflow's own clock, which is the same on every replay.
pub fn time(workflow_time: Option<SystemTime>) -> Timestamp {
    workflow_time.and_then(|time| Timestamp::try_from(time).ok()).unwrap_or_default()
}
