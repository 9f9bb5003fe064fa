//! Managed flows for code that has no transaction of its own.

use std::path::Path;
use std::sync::Arc;

use crate::flows::{self, Change, Flow, FlowError, NewFlow};
use crate::tasks::{self, Ending, NewTask, Task};
use crate::{Store, SystemClock};

/// Drives managed flows. Each call is one transaction, on disk when it returns.
///
/// ```
/// use serde_json::json;
/// use taskflow_core::flows::{Change, Controller, FlowError, FlowStatus, NewFlow};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// let flows = Controller::open(&folder.path().join("state.sqlite"))?;
/// let created = flows.create(NewFlow::new("reports/weekly", "Write the weekly report")).await?;
/// let running = flows.update(&created, Change::resume().with_state(json!({"week": 14}))).await?;
///
/// // `created` is a revision behind, so a write based on it is refused.
/// let stale = flows.update(&created, Change::fail()).await;
/// assert!(matches!(stale, Err(FlowError::Conflict(current)) if *current == running));
///
/// assert_eq!(flows.update(&running, Change::finish()).await?.status, FlowStatus::Succeeded);
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
pub struct Controller {
    store: Store,
}

impl Controller {
    /// Opens or creates a database. `~/.taskflow/state.sqlite` puts the flows in `taskflow flow list`.
    pub fn open(path: &Path) -> Result<Self, FlowError> {
        Ok(Self::new(Store::open(path, &[flows::SCHEMA], Arc::new(SystemClock))?))
    }

    /// Uses a store that was opened with [`flows::SCHEMA`].
    pub fn new(store: Store) -> Self {
        Self { store }
    }

    pub async fn create(&self, new: NewFlow) -> Result<Flow, FlowError> {
        self.store.write(|tx| flows::create(tx, new)).await
    }

    /// The flow with this id, owner key or id prefix.
    pub async fn lookup(&self, token: &str) -> Result<Flow, FlowError> {
        let token = token.to_owned();
        self.store.read(move |tx| flows::lookup(tx, &token)).await
    }

    /// The flow that `owner_key` has yet to finish: what a controller asks for when it starts.
    pub async fn unfinished(&self, owner_key: &str) -> Result<Option<Flow>, FlowError> {
        let owner_key = owner_key.to_owned();
        let latest = self.store.read(move |tx| flows::latest_of(tx, &owner_key)).await?;
        Ok(latest.filter(|flow| !flow.status.is_final()))
    }

    /// Applies `change` if the stored flow is still at the revision of `flow`.
    pub async fn update(&self, flow: &Flow, change: Change) -> Result<Flow, FlowError> {
        let (flow_id, revision) = (flow.flow_id.clone(), flow.revision);
        self.store.write(move |tx| flows::update(tx, &flow_id, revision, change)).await
    }

    /// Cancels the flow: at once if no child is active, or else when the last one is finished.
    pub async fn cancel(&self, flow: &Flow) -> Result<Flow, FlowError> {
        let flow_id = flow.flow_id.clone();
        self.store.write(move |tx| flows::cancel(tx, &flow_id)).await
    }

    /// Records a child task. Doing the work is up to the caller.
    pub async fn run_task(&self, flow: &Flow, new: NewTask) -> Result<Task, FlowError> {
        let flow_id = flow.flow_id.clone();
        self.store.write(move |tx| flows::run_task(tx, &flow_id, new)).await
    }

    /// The flow's tasks, oldest first.
    pub async fn tasks(&self, flow: &Flow) -> Result<Vec<Task>, FlowError> {
        let flow_id = flow.flow_id.clone();
        Ok(self.store.read(move |tx| tasks::of_flow(tx, &flow_id)).await?)
    }

    /// Says how far a task has come, which also shows audits that it is alive.
    pub async fn report_progress(&self, task: &Task, summary: &str) -> Result<Task, FlowError> {
        let (task_id, summary) = (task.task_id.clone(), summary.to_owned());
        self.store.write(move |tx| tasks::report_progress(tx, &task_id, summary)).await
    }

    /// Records a task's outcome. If a cancel was waiting only for this task, the flow ends with it.
    pub async fn finish_task(&self, task: &Task, ending: Ending) -> Result<Task, FlowError> {
        let task_id = task.task_id.clone();
        self.store.write(move |tx| tasks::finish_and_settle(tx, &task_id, ending)).await
    }
}
