//! Flows: durable records of work that takes several steps.
//!
//! These functions take a [`Tx`], so that a flow's change commits together with other layers' changes.
//! [`Controller`] wraps each in a transaction of its own, for code that needs nothing more.

mod change;
mod controller;
mod error;
pub(crate) mod mirror;
mod query;
pub(crate) mod record;
pub(crate) mod table;

use serde_json::Value;

use self::change::Action;
pub use self::change::Change;
pub use self::controller::Controller;
pub use self::error::FlowError;
pub(crate) use self::error::require;
pub use self::query::{FlowFilter, count_by_status, find, get, latest_of, list, lookup};
pub use self::record::{Flow, FlowStatus, NotifyPolicy, SyncMode};
pub use self::table::{Page, Window};
use crate::tasks::{self, NewTask, Task};
use crate::{Schema, Tx, id};

/// The tables `flow_runs` and `task_runs`. A table whose rows should be pruned with their flow can
/// refer to `flow_runs (flow_id) ON DELETE CASCADE`.
pub const SCHEMA: Schema = Schema { layer: "flows", migrations: &[include_str!("schema.sql")] };

/// A managed flow to create.
#[derive(Debug, Clone)]
pub struct NewFlow {
    pub flow_id: String,
    /// Names the code that drives it.
    pub controller_id: String,
    pub goal: String,
    /// Whose it is: a session, a job or a user. The controller id, unless set.
    pub owner_key: String,
    pub requester_origin: Option<Value>,
    pub status: FlowStatus,
    pub notify_policy: NotifyPolicy,
    pub current_step: Option<String>,
    pub state: Option<Value>,
    pub wait: Option<Value>,
}

impl NewFlow {
    /// A queued flow with a new id.
    pub fn new(controller_id: impl Into<String>, goal: impl Into<String>) -> Self {
        let controller_id = controller_id.into();
        Self {
            flow_id: id::new(),
            owner_key: controller_id.clone(),
            controller_id,
            goal: goal.into(),
            requester_origin: None,
            status: FlowStatus::Queued,
            notify_policy: NotifyPolicy::default(),
            current_step: None,
            state: None,
            wait: None,
        }
    }
}

pub fn create(tx: &Tx, new: NewFlow) -> Result<Flow, FlowError> {
    require("goal", &new.goal)?;
    require("controller id", &new.controller_id)?;
    let now = table::now(tx);
    let flow = Flow {
        flow_id: new.flow_id,
        sync_mode: SyncMode::Managed,
        owner_key: new.owner_key,
        requester_origin: new.requester_origin,
        controller_id: Some(new.controller_id),
        revision: 0,
        status: new.status,
        notify_policy: new.notify_policy,
        goal: new.goal,
        current_step: new.current_step,
        blocked_task_id: None,
        blocked_summary: None,
        cancel_requested_at: None,
        created_at: now,
        updated_at: now,
        ended_at: new.status.is_final().then_some(now),
        wait: new.wait,
        state: new.state,
    };
    flow.insert(tx)?;
    Ok(flow)
}

/// Changes a managed flow, unless someone else has since the caller read `expected_revision`.
pub fn update(tx: &Tx, flow_id: &str, expected_revision: i64, change: Change) -> Result<Flow, FlowError> {
    let flow = managed(tx, flow_id)?;
    if flow.revision != expected_revision {
        return Err(FlowError::Conflict(flow.into()));
    }
    change.apply(tx, flow)
}

/// Records a child task, which inherits the flow's owner and origin. The flow's revision stays as it is.
pub fn run_task(tx: &Tx, flow_id: &str, new: NewTask) -> Result<Task, FlowError> {
    let flow = managed(tx, flow_id)?;
    if flow.status.is_final() {
        return Err(FlowError::Finished(flow.into()));
    }
    if flow.cancel_requested_at.is_some() {
        return Err(FlowError::CancelRequested(flow.into()));
    }
    let new = NewTask { owner_key: flow.owner_key, requester_origin: flow.requester_origin, ..new };
    let task = Task { parent_flow_id: Some(flow.flow_id), ..new.into_task(tx)? };
    task.insert(tx)?;
    Ok(task)
}

/// Requests a cancel whatever the revision, and leaves the flow for its controller to wind up.
/// Asking again changes nothing.
pub fn request_cancel(tx: &Tx, flow_id: &str) -> Result<Flow, FlowError> {
    let flow = get(tx, flow_id)?;
    if flow.cancel_requested_at.is_some() && !flow.status.is_final() {
        return Ok(flow);
    }
    Change::request_cancel().apply(tx, flow)
}

/// Ends the flow as `cancelled` if that was requested and no child is active. Otherwise it stays as it is.
pub fn settle_cancel(tx: &Tx, flow_id: &str) -> Result<Flow, FlowError> {
    let flow = get(tx, flow_id)?;
    if flow.cancel_requested_at.is_none() || flow.status.is_final() || tasks::any_active(tx, flow_id)? {
        return Ok(flow);
    }
    Change::new(Action::SettleCancel).apply(tx, flow)
}

/// [`request_cancel`], then [`settle_cancel`].
pub fn cancel(tx: &Tx, flow_id: &str) -> Result<Flow, FlowError> {
    request_cancel(tx, flow_id)?;
    settle_cancel(tx, flow_id)
}

fn managed(tx: &Tx, flow_id: &str) -> Result<Flow, FlowError> {
    let flow = get(tx, flow_id)?;
    match flow.sync_mode {
        SyncMode::Managed => Ok(flow),
        SyncMode::TaskMirrored => Err(FlowError::NotManaged(flow.into())),
    }
}

#[cfg(test)]
pub(crate) mod tests;
