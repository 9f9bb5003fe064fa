//! Flows that have no controller, and follow one detached task.

use serde_json::json;

use super::change::Action;
use super::{Change, Flow, FlowError, FlowStatus, SyncMode, find};
use crate::tasks::{DeliveryStatus, ScopeKind, Task, TaskStatus, TerminalOutcome};
use crate::{StoreError, Tx, id};

/// Creates the flow for a task with no parent, if it is a kind that gets one, and returns the flow's id.
pub(crate) fn open(tx: &Tx, task: &Task) -> Result<Option<String>, StoreError> {
    let deliverable = task.delivery_status != DeliveryStatus::NotApplicable;
    if !(task.runtime.is_detached() && task.scope_kind == ScopeKind::Session && deliverable) {
        return Ok(None);
    }
    let flow = Flow {
        flow_id: id::new(),
        sync_mode: SyncMode::TaskMirrored,
        owner_key: task.owner_key.clone(),
        requester_origin: task.requester_origin.clone(),
        controller_id: None,
        revision: 0,
        status: if task.status == TaskStatus::Running { FlowStatus::Running } else { FlowStatus::Queued },
        notify_policy: task.notify_policy,
        goal: task.title().to_owned(),
        current_step: None,
        blocked_task_id: None,
        blocked_summary: None,
        cancel_requested_at: None,
        created_at: task.created_at,
        updated_at: task.created_at,
        ended_at: None,
        wait: None,
        state: None,
    };
    flow.insert(tx)?;
    Ok(Some(flow.flow_id))
}

/// Brings the flow that mirrors `task` up to date, if there is one.
pub(crate) fn follow(tx: &Tx, task: &Task) -> Result<(), FlowError> {
    let parent = task.parent_flow_id.as_deref().filter(|_| task.runtime.is_detached());
    match parent.map(|flow_id| find(tx, flow_id)).transpose()?.flatten() {
        Some(flow) if flow.sync_mode == SyncMode::TaskMirrored && !flow.status.is_final() => {
            reflection(task, flow.cancel_requested_at.is_some()).apply(tx, flow).map(drop)
        }
        _ => Ok(()),
    }
}

fn reflection(task: &Task, cancel_requested: bool) -> Change {
    let explained = |change: Change| {
        change.by_task(&task.task_id).because(task.error.clone().unwrap_or_else(|| task.status.to_string()))
    };
    match task.status {
        TaskStatus::Queued | TaskStatus::Running if cancel_requested => Change::progress(),
        status if cancel_requested || status == TaskStatus::Cancelled => Change::new(Action::SettleCancel),
        TaskStatus::Queued => Change::queue(),
        TaskStatus::Running => Change::resume(),
        TaskStatus::Succeeded if task.terminal_outcome == Some(TerminalOutcome::Blocked) => {
            explained(Change::block())
        }
        // A finished flow never changes, so it must not finish while its delivery can still fail.
        TaskStatus::Succeeded
            if task.delivery_status == DeliveryStatus::Pending && task.requester_origin.is_some() =>
        {
            Change::wait().waiting_for(json!({"kind": "delivery"}))
        }
        TaskStatus::Succeeded => Change::finish(),
        TaskStatus::Lost => explained(Change::lose()),
        _ => explained(Change::fail()),
    }
}
