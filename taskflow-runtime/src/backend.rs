//! The one interface that the CLI, the HTTP API, the dashboard and MCP call.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::Store;
use taskflow_core::flows::Flow;
use taskflow_core::tasks::TaskStatus;
use taskflow_lobster::machine::{Conclusion, Release};
use taskflow_session::SessionId;

use crate::gates::{Gate, Verdict};
use crate::jobs::{Begun, Changed, FileChange, JobChange, Slots};
use crate::managed::{Managed, Order};
use crate::memory::SessionChange;
use crate::messaging::Remedy;
use crate::{Engine, Error, Launch};

#[async_trait]
pub trait Backend: Send + Sync {
    /// This machine's configuration, clock and files.
    fn engine(&self) -> &Engine;

    /// Whether a daemon, or a worker, is there for what nobody follows.
    async fn is_attended(&self) -> Result<bool, Error>;

    /// The records of flows, tasks, gates, jobs and sessions, as they are now. Only for reading.
    async fn records(&self) -> Result<Store, Error>;

    /// Records a new flow. Unless it is detached, the caller must [`Backend::follow`] it.
    async fn start(&self, launch: Launch) -> Result<Onward, Error>;

    /// Sees the flow on, until it ends or needs a person or an event.
    async fn follow(&self, flow_id: &str, observer: Arc<dyn Observer>) -> Result<Halt, Error>;

    /// Closes a gate, and returns it as it is now on record.
    async fn decide(&self, verdict: Verdict, caller: Caller) -> Result<(Gate, Onward), Error>;

    /// Delivers an event. One that comes before its `wait` is kept.
    async fn signal(&self, flow_id: &str, event: &str, data: Value, caller: Caller) -> Result<Onward, Error>;

    /// Continues a flow that is blocked or whose process died, or starts a new one in place of a failed one.
    async fn retry(&self, flow_id: &str, release: Release, caller: Caller) -> Result<Onward, Error>;

    /// Stops the flow's work wherever it runs. The flow is returned once that is done, or takes too long.
    async fn cancel(&self, flow_id: &str) -> Result<Flow, Error>;

    /// Commits [`Remedy::apply`].
    async fn amend_deliveries(&self, id: &str, remedy: Remedy) -> Result<(String, bool), Error>;

    /// Takes effect at once, wherever the scheduler runs.
    async fn change_job(&self, change: JobChange) -> Result<Changed, Error>;

    /// Brings the jobs of served files up to date.
    async fn change_files(&self, changes: Vec<FileChange>) -> Result<(), Error>;

    /// Queues runs of a job outside its schedule, and gives their ids.
    async fn run_job(&self, job_id: &str, slots: Slots) -> Result<Vec<i64>, Error>;

    /// Starts the job's oldest queued run for the caller to see on, unless a scheduler is there to do so.
    async fn take_queued_run(&self, job_id: &str) -> Result<Option<Begun>, Error>;

    async fn change_session(&self, session: SessionId, change: SessionChange) -> Result<(), Error>;

    /// Records what an outside controller does with a flow of its own.
    async fn manage(&self, order: Order) -> Result<Managed, Error>;
}

/// Whether the caller can see a flow on after giving it something to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// It follows the flow if asked to, as the CLI does.
    Stays,
    /// It leaves the flow to the daemon.
    Leaves,
}

/// A flow that has something to do, and who does it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Onward {
    pub flow_id: String,
    /// Whether the caller must [`Backend::follow`] it. If not, another process goes on with it.
    pub follow: bool,
}

/// Where a flow stands when nothing more can be done for it here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Halt {
    Concluded(Conclusion),
    Cancelled,
    Asking(Box<Gate>),
    Blocked {
        step: String,
        reason: String,
    },
    /// Parked on this event.
    Listening(String),
    /// In the hands of the daemon or of another process.
    Elsewhere,
}

/// Told what a flow is doing, as it does it. Secrets are masked, except in [`Happening::Printed`].
pub trait Observer: Send + Sync {
    fn observe(&self, happening: Happening);
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Happening {
    /// `kind` is `shell`, `pipeline` or the key of an added action.
    Started {
        step: String,
        kind: &'static str,
    },
    Finished {
        step: String,
        kind: &'static str,
        status: TaskStatus,
        elapsed: Duration,
        summary: Option<String>,
    },
    Warned(String),
    /// Text for the standard output of whoever is watching.
    Printed(String),
}

/// For a flow that nobody is watching.
pub struct Unattended;

impl Observer for Unattended {
    fn observe(&self, happening: Happening) {
        match happening {
            Happening::Warned(warning) => tracing::warn!("{warning}"),
            Happening::Printed(text) => {
                use std::io::Write;
                let _ = writeln!(std::io::stdout(), "{}", text.trim_end());
            }
            happening => tracing::debug!("{happening:?}"),
        }
    }
}
