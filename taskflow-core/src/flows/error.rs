use super::Flow;
use crate::StoreError;
use crate::id::short;
use crate::tasks::{Task, TaskStatus};

/// Why a flow or task was not found or not changed. A refusal carries the record as it now stands.
#[derive(Debug, Clone, thiserror::Error)]
pub enum FlowError {
    #[error("no flow matches `{0}`; `taskflow flow list` shows the recent ones")]
    NotFound(String),
    #[error("no task matches `{0}`; `taskflow tasks list` shows the recent ones")]
    TaskNotFound(String),
    #[error("`{prefix}` starts several ids ({}); give more of the one you mean", ids.join(", "))]
    Ambiguous { prefix: String, ids: Vec<String> },
    #[error("the {0} must not be empty")]
    Required(&'static str),
    #[error("flow {} has changed and is now at revision {}; read it again", short(&.0.flow_id), .0.revision)]
    Conflict(Box<Flow>),
    #[error("flow {} has already ended as {}", short(&.0.flow_id), .0.status)]
    Finished(Box<Flow>),
    #[error("flow {} is being cancelled", short(&.0.flow_id))]
    CancelRequested(Box<Flow>),
    #[error("flow {} mirrors a task and has no controller; act on the task instead", short(&.0.flow_id))]
    NotManaged(Box<Flow>),
    #[error("task {} is {} and cannot become {to}", short(&task.task_id), task.status)]
    TaskTransition { task: Box<Task>, to: TaskStatus },
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl FlowError {
    /// A stable name for programs, the same as OpenClaw's where it has one.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotFound(_) | Self::TaskNotFound(_) => "not_found",
            Self::Ambiguous { .. } | Self::Required(_) => "invalid_request",
            Self::Conflict(_) => "revision_conflict",
            Self::Finished(_) | Self::TaskTransition { .. } => "terminal",
            Self::CancelRequested(_) => "cancel_requested",
            Self::NotManaged(_) => "not_managed",
            Self::Store(_) => "persist_failed",
        }
    }

    /// The flow that refused a change.
    pub fn current(&self) -> Option<&Flow> {
        match self {
            Self::Conflict(flow)
            | Self::Finished(flow)
            | Self::CancelRequested(flow)
            | Self::NotManaged(flow) => Some(flow),
            _ => None,
        }
    }
}

pub(crate) fn require(name: &'static str, value: &str) -> Result<(), FlowError> {
    if value.trim().is_empty() { Err(FlowError::Required(name)) } else { Ok(()) }
}
