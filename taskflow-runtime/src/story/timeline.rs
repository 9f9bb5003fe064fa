//! A flow's records, put in the order in which things happened.

use std::time::Duration;

use jiff::Timestamp;
use taskflow_core::flows::FlowStatus;
use taskflow_core::id::short;
use taskflow_core::tasks::Task;
use taskflow_delivery::outbox::Receipt;

use super::{Story, situation};
use crate::gates::Gate;

/// One line of a timeline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Moment {
    pub at: Timestamp,
    /// A step, a destination, or `flow`.
    pub subject: String,
    /// That of a flow, task, gate or delivery, or else `started`, `asked` or `cancel requested`.
    pub status: String,
    /// Known once a task has ended.
    pub took: Option<Duration>,
    /// It may be empty, or run to several lines.
    pub text: String,
    pub task_id: Option<String>,
}

impl Story {
    /// Oldest first.
    pub fn timeline(&self) -> Vec<Moment> {
        let flow = &self.record.flow;
        // Times can be equal, so each gate takes the place of its task, and the sort keeps that order.
        let (mut moments, mut gates) = (vec![self.beginning()], Vec::from_iter(&self.gates));
        for task in &self.record.tasks {
            match gates.iter().position(|gate| task.run_id.as_ref() == Some(&gate.key)) {
                Some(index) => moments.extend(Moment::of_gate(gates.remove(index))),
                None => moments.push(Moment::of_task(task)),
            }
        }
        moments.extend(gates.into_iter().flat_map(Moment::of_gate));
        moments.extend(self.receipts.iter().map(Moment::of_receipt));
        // A rejected gate cancels its flow in the same breath, which needs no line of its own.
        let asked_to_stop = flow.cancel_requested_at.filter(|&at| Some(at) != flow.ended_at);
        moments.extend(asked_to_stop.map(|at| Moment::new(at, "flow", "cancel requested", "")));
        let is_held =
            matches!(flow.status, FlowStatus::Waiting | FlowStatus::Blocked) && self.question().is_none();
        let halted = flow.ended_at.or(is_held.then_some(flow.updated_at));
        moments.extend(halted.map(|at| Moment::new(at, "flow", flow.status.into(), &situation(flow))));
        moments.sort_by_key(|moment| moment.at);
        moments
    }

    fn beginning(&self) -> Moment {
        let text = self.facts.as_ref().map(|facts| match &facts.retry_of {
            Some(earlier) => format!("reusing the finished steps of flow {}", short(earlier)),
            None => format!("by {}", facts.starter),
        });
        Moment::new(self.record.flow.created_at, "flow", "started", &text.unwrap_or_default())
    }
}

impl Moment {
    fn new(at: Timestamp, subject: &str, status: &str, text: &str) -> Self {
        Self {
            at,
            subject: subject.into(),
            status: status.into(),
            took: None,
            text: text.into(),
            task_id: None,
        }
    }

    fn of_task(task: &Task) -> Self {
        let began = task.started_at.unwrap_or(task.created_at);
        // A wait is recorded once it is over, so it has no duration, and its description is the news.
        let is_wait = task.task_kind.as_deref() == Some("wait");
        let text = if is_wait { &task.task } else { task.news().unwrap_or_default() };
        Self {
            took: task.duration().filter(|_| !is_wait),
            task_id: Some(task.task_id.clone()),
            ..Self::new(began, task.title(), task.status.into(), text)
        }
    }

    fn of_gate(gate: &Gate) -> impl Iterator<Item = Self> {
        let ruling = gate.ruling.as_ref();
        let by = ruling.and_then(|ruling| Some(format!("by {}", ruling.by.as_ref()?)));
        let words: Vec<_> = by.into_iter().chain(ruling.and_then(|ruling| ruling.comment.clone())).collect();
        let closed = gate.closed_at.map(|at| Self::new(at, &gate.step, gate.status(), &words.join(": ")));
        std::iter::once(Self::new(gate.opened_at, &gate.step, "asked", gate.prompt())).chain(closed)
    }

    fn of_receipt(receipt: &Receipt) -> Self {
        let Receipt { purpose, destination, status, error, updated_at, .. } = receipt;
        let text = error.as_ref().map_or_else(|| purpose.to_string(), |error| format!("{purpose}: {error}"));
        Self::new(*updated_at, destination, &status.to_string(), &text)
    }
}
