//! Flows that a controller outside taskflow drives.

use taskflow_core::Tx;
use taskflow_core::flows::{self, Change, Flow, FlowError, NewFlow, SyncMode};
use taskflow_core::tasks::{self, Ending, NewTask, Task};

use crate::{Error, launch};

/// One write by such a controller.
#[derive(Debug, Clone)]
pub enum Order {
    Create(NewFlow),
    Update { flow_id: String, expected_revision: i64, change: Change },
    RunTask { flow_id: String, task: NewTask },
    ReportProgress { task_id: String, summary: String },
    FinishTask { task_id: String, ending: Ending },
}

/// The records as an order left them.
#[derive(Debug, Clone)]
pub struct Managed {
    pub flow: Flow,
    pub task: Option<Task>,
}

impl Order {
    pub fn apply(self, tx: &Tx) -> Result<Managed, Error> {
        let alone = |flow| Managed { flow, task: None };
        let task = match self {
            Self::Create(new) if is_ours(&new.controller_id) => {
                return Err(Error::refused(format_args!(
                    "the controller id `{}` is taskflow's own; choose another",
                    launch::CONTROLLER
                )));
            }
            Self::Create(new) => return Ok(alone(flows::create(tx, new)?)),
            Self::Update { flow_id, expected_revision, change } => {
                require_outside_controller(tx, &flow_id)?;
                return Ok(alone(flows::update(tx, &flow_id, expected_revision, change)?));
            }
            Self::RunTask { flow_id, task } => {
                require_outside_controller(tx, &flow_id)?;
                flows::run_task(tx, &flow_id, task)?
            }
            Self::ReportProgress { task_id, summary } => {
                require_outside_controller(tx, &parent(&tasks::get(tx, &task_id)?)?)?;
                tasks::report_progress(tx, &task_id, summary)?
            }
            Self::FinishTask { task_id, ending } => {
                require_outside_controller(tx, &parent(&tasks::get(tx, &task_id)?)?)?;
                tasks::finish_and_settle(tx, &task_id, ending)?
            }
        };
        Ok(Managed { flow: flows::get(tx, &parent(&task)?)?, task: Some(task) })
    }
}

fn is_ours(controller_id: &str) -> bool {
    controller_id == launch::CONTROLLER
}

fn parent(task: &Task) -> Result<String, FlowError> {
    task.parent_flow_id.clone().ok_or_else(|| FlowError::TaskNotFound(task.task_id.clone()))
}

/// A write from outside to a workflow's flow would part its record from its journal.
fn require_outside_controller(tx: &Tx, flow_id: &str) -> Result<(), FlowError> {
    let flow = flows::get(tx, flow_id)?;
    if flow.sync_mode == SyncMode::TaskMirrored || flow.controller_id.as_deref().is_some_and(is_ours) {
        return Err(FlowError::NotManaged(flow.into()));
    }
    Ok(())
}
