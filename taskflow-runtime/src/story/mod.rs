//! All that is on record about one flow, gathered for `flow show` and the dashboard.

mod timeline;

use schemars::JsonSchema;
use serde::Serialize;
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_core::tasks::{self, Task, TaskSummary};
use taskflow_core::{StoreError, Tx};
use taskflow_delivery::outbox::{self, Receipt};

pub use self::timeline::Moment;
use crate::gates::{self, Gate};
use crate::{Facts, Home, claims, journal};

/// A flow with its tasks. As JSON, it is what OpenClaw lists.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlowRecord {
    #[serde(flatten)]
    pub flow: Flow,
    /// Oldest first.
    pub tasks: Vec<Task>,
    pub task_summary: TaskSummary,
}

impl FlowRecord {
    pub fn read(tx: &Tx, flow: Flow) -> Result<Self, StoreError> {
        let tasks = tasks::of_flow(tx, &flow.flow_id)?;
        Ok(Self { task_summary: TaskSummary::of_flow(tx, &flow.flow_id)?, tasks, flow })
    }
}

/// As JSON, it has no resume tokens.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Story {
    #[serde(flatten)]
    pub record: FlowRecord,
    /// `None` for a flow that runs no workflow.
    #[serde(skip)]
    pub facts: Option<Facts>,
    #[serde(rename = "approvals", serialize_with = "summaries")]
    pub gates: Vec<Gate>,
    #[serde(rename = "deliveries")]
    pub receipts: Vec<Receipt>,
    /// The flow that took over from this one after it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retried_as: Option<String>,
    #[serde(rename = "stranded")]
    pub is_stranded: bool,
}

impl Story {
    pub fn read(tx: &Tx, home: &Home, flow: Flow) -> Result<Self, StoreError> {
        let flow_id = flow.flow_id.clone();
        let record = FlowRecord::read(tx, flow)?;
        let mut receipts = outbox::of_work(tx, &flow_id)?;
        for task in record.tasks.iter().filter(|task| task.runtime.is_detached()) {
            receipts.extend(outbox::of_work(tx, &task.task_id)?);
        }
        Ok(Self {
            record,
            facts: journal::facts(tx, &flow_id)?,
            gates: gates::of_flow(tx, &flow_id)?,
            receipts,
            retried_as: journal::retried_as(tx, &flow_id)?,
            is_stranded: is_stranded(tx, home, &flow_id)?,
        })
    }

    /// The gate that waits for a person.
    pub fn question(&self) -> Option<&Gate> {
        self.gates.iter().find(|gate| gate.closed_at.is_none())
    }
}

/// Whether the process that drove the flow has died, and no other has taken it up.
pub fn is_stranded(tx: &Tx, home: &Home, flow_id: &str) -> Result<bool, StoreError> {
    Ok(claims::find(tx, flow_id)?
        .is_some_and(|claim| claim.driver.is_some() && claim.live_driver(home).is_none()))
}

fn summaries<S: serde::Serializer>(gates: &[Gate], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(gates.iter().map(Gate::summary))
}

/// What the flow's status leaves unsaid: what it waits for, or why it stopped. Empty if there is nothing.
pub fn situation(flow: &Flow) -> String {
    let wait = |field| flow.wait.as_ref()?.get(field)?.as_str();
    match flow.status {
        status if flow.cancel_requested_at.is_some() && !status.is_final() => "being cancelled".into(),
        FlowStatus::Waiting => match (wait("kind"), wait("prompt").or(wait("event"))) {
            (Some(kind), Some(subject)) => format!("{kind}: {subject}"),
            (kind, subject) => kind.or(subject).unwrap_or_default().into(),
        },
        _ if let Some(reason) = &flow.blocked_summary => reason.clone(),
        _ => match flow.state.as_ref().and_then(|state| state.get("outcome")?.as_str()) {
            Some("nothing_new") => "nothing new to report".into(),
            Some("rejected") => "its gate was rejected".into(),
            Some("expired") => "its gate expired".into(),
            _ => String::new(),
        },
    }
}
