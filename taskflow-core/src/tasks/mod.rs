//! Tasks: the record of one piece of work, alone or as a flow's child.

mod query;
pub(crate) mod record;
mod status;
mod summary;

use serde_json::Value;

pub use self::query::{
    TaskFilter, active, active_in, any_active, find, get, list, log, lookup, newest_in, of_flow, with_run_id,
};
pub use self::record::Task;
pub use self::status::{DeliveryStatus, Runtime, ScopeKind, TaskStatus, TerminalOutcome};
pub use self::summary::TaskSummary;
use crate::flows::table::now;
use crate::flows::{self, FlowError, NotifyPolicy, mirror, require};
use crate::{Tx, id};

/// A task to record. The fields mean what they do in [`Task`].
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct NewTask {
    pub task_id: String,
    pub runtime: Runtime,
    pub task: String,
    /// Whether it starts as `running` and not as `queued`.
    pub running: bool,
    pub label: Option<String>,
    pub run_id: Option<String>,
    pub task_kind: Option<String>,
    pub source_id: Option<String>,
    pub agent_id: Option<String>,
    pub child_session_key: Option<String>,
    pub execution_owner: Option<String>,
    /// Empty for a task of the system. A flow's child takes the flow's.
    pub owner_key: String,
    /// A flow's child takes the flow's.
    pub requester_origin: Option<Value>,
    pub delivery_status: DeliveryStatus,
    pub notify_policy: NotifyPolicy,
    pub progress_summary: Option<String>,
    pub detail: Option<Value>,
}

impl NewTask {
    /// A queued task with a new id. Only detached work has an outcome to deliver.
    pub fn new(runtime: Runtime, task: impl Into<String>) -> Self {
        let (delivery_status, notify_policy) = if runtime.is_detached() {
            (DeliveryStatus::Pending, NotifyPolicy::DoneOnly)
        } else {
            (DeliveryStatus::NotApplicable, NotifyPolicy::Silent)
        };
        Self {
            task_id: id::new(),
            runtime,
            task: task.into(),
            running: false,
            label: None,
            run_id: None,
            task_kind: None,
            source_id: None,
            agent_id: None,
            child_session_key: None,
            execution_owner: None,
            owner_key: String::new(),
            requester_origin: None,
            delivery_status,
            notify_policy,
            progress_summary: None,
            detail: None,
        }
    }

    /// Like [`NewTask::new`], for work that begins at once.
    pub fn running(runtime: Runtime, task: impl Into<String>) -> Self {
        Self { running: true, ..Self::new(runtime, task) }
    }

    pub(crate) fn into_task(self, tx: &Tx) -> Result<Task, FlowError> {
        require("task", &self.task)?;
        let (now, owned) = (now(tx), !self.owner_key.is_empty());
        Ok(Task {
            task_id: self.task_id,
            runtime: self.runtime,
            task_kind: self.task_kind,
            source_id: self.source_id,
            requester_session_key: owned.then(|| self.owner_key.clone()),
            requester_origin: self.requester_origin,
            owner_key: self.owner_key,
            scope_kind: if owned { ScopeKind::Session } else { ScopeKind::System },
            child_session_key: self.child_session_key,
            parent_flow_id: None,
            agent_id: self.agent_id,
            run_id: self.run_id,
            execution_owner: self.execution_owner,
            label: self.label,
            task: self.task,
            status: if self.running { TaskStatus::Running } else { TaskStatus::Queued },
            delivery_status: self.delivery_status,
            notify_policy: self.notify_policy,
            cancel_requested_at: None,
            created_at: now,
            started_at: self.running.then_some(now),
            ended_at: None,
            last_event_at: now,
            error: None,
            progress_summary: self.progress_summary,
            terminal_summary: None,
            terminal_outcome: None,
            detail: self.detail,
        })
    }
}

/// How a task ended. Mask secrets first: all of it is stored and shown as it is.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Ending {
    pub status: TaskStatus,
    pub error: Option<String>,
    pub summary: Option<String>,
    pub detail: Option<Value>,
    /// What `tasks logs` prints.
    pub log: Option<String>,
    /// What became of telling the requester, if that is known by now.
    pub delivery: Option<DeliveryStatus>,
}

impl Ending {
    pub fn new(status: TaskStatus) -> Self {
        Self { status, error: None, summary: None, detail: None, log: None, delivery: None }
    }

    pub fn succeeded(summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..Self::new(TaskStatus::Succeeded) }
    }

    pub fn with_error(status: TaskStatus, error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::new(status) }
    }
}

/// Records a task that has no parent. Detached work with an owner and an outcome to deliver gets a
/// mirrored flow. For a managed flow's child, see [`flows::run_task`].
pub fn create(tx: &Tx, new: NewTask) -> Result<Task, FlowError> {
    let mut task = new.into_task(tx)?;
    task.parent_flow_id = mirror::open(tx, &task)?;
    task.insert(tx)?;
    Ok(task)
}

/// Marks the task as running in the process `execution_owner`, which may be taking it over.
pub fn start(tx: &Tx, task_id: &str, execution_owner: Option<String>) -> Result<Task, FlowError> {
    advance(tx, task_id, TaskStatus::Running, None, |task| task.execution_owner = execution_owner)
}

/// Says how far the task has come. A queued task is running from now on.
pub fn report_progress(tx: &Tx, task_id: &str, summary: String) -> Result<Task, FlowError> {
    advance(tx, task_id, TaskStatus::Running, None, |task| task.progress_summary = Some(summary))
}

pub fn finish(tx: &Tx, task_id: &str, ending: Ending) -> Result<Task, FlowError> {
    advance(tx, task_id, ending.status, ending.log.as_deref(), |task| {
        task.error = ending.error;
        task.terminal_summary = ending.summary;
        task.detail = ending.detail.or(task.detail.take());
        if let Some(delivery) = ending.delivery {
            record_delivery(task, delivery);
        }
    })
}

/// [`finish`], and ends the parent flow too if its cancel was waiting only for this task.
pub fn finish_and_settle(tx: &Tx, task_id: &str, ending: Ending) -> Result<Task, FlowError> {
    let task = finish(tx, task_id, ending)?;
    if let Some(flow_id) = &task.parent_flow_id {
        flows::settle_cancel(tx, flow_id)?;
    }
    Ok(task)
}

/// Asks the process that runs the task to stop. It finds out through [`should_stop`].
pub fn request_cancel(tx: &Tx, task_id: &str) -> Result<Task, FlowError> {
    let mut task = leaving_for(tx, task_id, TaskStatus::Cancelled)?;
    task.cancel_requested_at.get_or_insert(now(tx));
    task.save(tx, None)?;
    Ok(task)
}

/// Whether the task has been ended from outside, or it or its flow was asked to cancel.
pub fn should_stop(tx: &Tx, task_id: &str) -> Result<bool, FlowError> {
    let task = get(tx, task_id)?;
    let flow = task.parent_flow_id.map(|flow_id| flows::get(tx, &flow_id)).transpose()?;
    let requested = task.cancel_requested_at.or(flow.and_then(|flow| flow.cancel_requested_at));
    Ok(task.status.is_final() || requested.is_some())
}

pub fn set_notify_policy(tx: &Tx, task_id: &str, notify_policy: NotifyPolicy) -> Result<Task, FlowError> {
    let task = Task { notify_policy, ..get(tx, task_id)? };
    task.save(tx, None)?;
    Ok(task)
}

/// Records a later attempt to tell the requester, or that it was given up.
pub fn set_delivery(tx: &Tx, task_id: &str, delivery: DeliveryStatus) -> Result<Task, FlowError> {
    let mut task = get(tx, task_id)?;
    task.last_event_at = now(tx).max(task.last_event_at);
    record_delivery(&mut task, delivery);
    task.save(tx, None)?;
    mirror::follow(tx, &task)?;
    Ok(task)
}

fn record_delivery(task: &mut Task, delivery: DeliveryStatus) {
    task.delivery_status = delivery;
    if task.status == TaskStatus::Succeeded && delivery == DeliveryStatus::Failed {
        task.terminal_outcome = Some(TerminalOutcome::Blocked);
    } else if task.status == TaskStatus::Succeeded {
        // The only error that a task which succeeded can have is its delivery's.
        (task.terminal_outcome, task.error) = (Some(TerminalOutcome::Succeeded), None);
    }
}

fn leaving_for(tx: &Tx, task_id: &str, to: TaskStatus) -> Result<Task, FlowError> {
    let task = get(tx, task_id)?;
    if task.status.may_become(to) {
        Ok(task)
    } else {
        Err(FlowError::TaskTransition { task: task.into(), to })
    }
}

/// Every change of a task's status goes through here.
fn advance(
    tx: &Tx,
    task_id: &str,
    to: TaskStatus,
    log: Option<&str>,
    fill_in: impl FnOnce(&mut Task),
) -> Result<Task, FlowError> {
    let mut task = leaving_for(tx, task_id, to)?;
    let was = std::mem::replace(&mut task.status, to);
    // The clock may have been set back.
    task.last_event_at = now(tx).max(task.last_event_at);
    task.ended_at = to.is_final().then_some(task.last_event_at);
    if to == TaskStatus::Running {
        task.started_at.get_or_insert(task.last_event_at);
    }
    fill_in(&mut task);
    task.save(tx, log)?;
    if was != to {
        mirror::follow(tx, &task)?;
    }
    Ok(task)
}
