//! The changes that a flow can undergo, and the one table that allows or refuses them.

use serde_json::Value;

use super::table::now;
use super::{Flow, FlowError, FlowStatus};
use crate::Tx;

/// One write to a flow: a move between statuses, and whatever is recorded with it.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    action: Action,
    step: Option<String>,
    state: Option<Value>,
    wait: Option<Value>,
    task_id: Option<String>,
    summary: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Progress,
    Queue,
    Resume,
    Wait,
    Block,
    Finish,
    Fail,
    Lose,
    RequestCancel,
    SettleCancel,
}

#[derive(Debug, PartialEq, Eq)]
enum Refusal {
    Finished,
    CancelRequested,
}

/// The transition table: the status that `action` leads to.
fn transition(from: FlowStatus, cancel_requested: bool, action: Action) -> Result<FlowStatus, Refusal> {
    use FlowStatus::{Blocked, Cancelled, Failed, Lost, Queued, Running, Succeeded, Waiting};
    match (from, cancel_requested, action) {
        (Succeeded | Failed | Cancelled | Lost, _, _) => Err(Refusal::Finished),
        (_, _, Action::Progress | Action::RequestCancel) => Ok(from),
        (_, _, Action::SettleCancel) => Ok(Cancelled),
        (_, true, _) => Err(Refusal::CancelRequested),
        (_, false, Action::Queue) => Ok(Queued),
        (_, false, Action::Resume) => Ok(Running),
        (_, false, Action::Wait) => Ok(Waiting),
        (_, false, Action::Block) => Ok(Blocked),
        (_, false, Action::Finish) => Ok(Succeeded),
        (_, false, Action::Fail) => Ok(Failed),
        (_, false, Action::Lose) => Ok(Lost),
    }
}

impl Change {
    pub(super) fn new(action: Action) -> Self {
        Self { action, step: None, state: None, wait: None, task_id: None, summary: None }
    }

    /// Keeps the status, to record a step or state.
    pub fn progress() -> Self {
        Self::new(Action::Progress)
    }

    /// To `queued`, ending any wait or block.
    pub fn queue() -> Self {
        Self::new(Action::Queue)
    }

    /// To `running`, ending any wait or block.
    pub fn resume() -> Self {
        Self::new(Action::Resume)
    }

    /// To `waiting`. Say what for with [`Change::waiting_for`].
    pub fn wait() -> Self {
        Self::new(Action::Wait)
    }

    /// To `blocked`. Say why with [`Change::because`] and [`Change::by_task`].
    pub fn block() -> Self {
        Self::new(Action::Block)
    }

    /// To `succeeded`.
    pub fn finish() -> Self {
        Self::new(Action::Finish)
    }

    /// To `failed`. Say why with [`Change::because`] and [`Change::by_task`].
    pub fn fail() -> Self {
        Self::new(Action::Fail)
    }

    /// To `lost`.
    pub fn lose() -> Self {
        Self::new(Action::Lose)
    }

    /// From now on the flow takes no new task, and can end only as `cancelled`.
    pub fn request_cancel() -> Self {
        Self::new(Action::RequestCancel)
    }

    pub fn at_step(self, step: impl Into<String>) -> Self {
        Self { step: Some(step.into()), ..self }
    }

    /// Replaces the flow's state.
    pub fn with_state(self, state: Value) -> Self {
        Self { state: Some(state), ..self }
    }

    /// Sets [`Flow::wait`].
    pub fn waiting_for(self, wait: Value) -> Self {
        Self { wait: Some(wait), ..self }
    }

    /// Sets [`Flow::blocked_summary`].
    pub fn because(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Sets [`Flow::blocked_task_id`].
    pub fn by_task(self, task_id: impl Into<String>) -> Self {
        Self { task_id: Some(task_id.into()), ..self }
    }

    /// Every write to a flow, whoever makes it, goes through here.
    pub(crate) fn apply(self, tx: &Tx, mut flow: Flow) -> Result<Flow, FlowError> {
        let was = flow.status;
        flow.status = match transition(was, flow.cancel_requested_at.is_some(), self.action) {
            Ok(status) => status,
            Err(Refusal::Finished) => return Err(FlowError::Finished(flow.into())),
            Err(Refusal::CancelRequested) => return Err(FlowError::CancelRequested(flow.into())),
        };
        flow.revision += 1;
        // The clock may have been set back.
        flow.updated_at = now(tx).max(flow.updated_at);
        flow.ended_at = flow.status.is_final().then_some(flow.updated_at);
        self.fill_in(&mut flow);
        flow.save(tx, was)?;
        Ok(flow)
    }

    fn fill_in(self, flow: &mut Flow) {
        if matches!(self.action, Action::RequestCancel | Action::SettleCancel) {
            flow.cancel_requested_at.get_or_insert(flow.updated_at);
        }
        if !matches!(self.action, Action::Progress | Action::RequestCancel) {
            (flow.blocked_task_id, flow.blocked_summary) = (None, None);
            if !matches!(self.action, Action::Wait | Action::Block) {
                flow.wait = Some(Value::Null);
            }
        }
        flow.current_step = self.step.or(flow.current_step.take());
        flow.state = self.state.or(flow.state.take());
        flow.wait = self.wait.or(flow.wait.take());
        flow.blocked_task_id = self.task_id.or(flow.blocked_task_id.take());
        flow.blocked_summary = self.summary.or(flow.blocked_summary.take());
    }
}
