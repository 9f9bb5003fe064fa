//! What a driver needs that keeps its flows somewhere else, so that it writes no rule a second time.
//!
//! It plans with the same [`Plan`], and stores each [`Turn`]. Whoever wants to read a flow copies those into
//! a local store. A worker applies the other layers' rules to a scratch store, and sends on what they changed.

use std::path::PathBuf;

use serde::Deserialize;
use taskflow_core::{Env, Masker, Period, SecretRef, Tx, id};
use taskflow_lobster::machine::Start;

use crate::backend::{Halt, Happening, Observer, Unattended};
pub use crate::driver::Patience;
pub use crate::driver::plan::{Answered, Plan, Working};
use crate::driver::turn::Committed;
pub use crate::driver::turn::{Delivery, Stance, Turn};
pub use crate::engine::Publish;
pub use crate::inbox::{Letter, admit_event, event_topic};
use crate::lifecycle::Lifecycle;
pub use crate::retry::{require_unretried, successor};
use crate::{Engine, Error, Facts, embedded, launch};

const ADDRESS_VARIABLE: &str = "TASKFLOW_TEMPORAL";

/// `[temporal]`
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TemporalConfig {
    /// `HOST:PORT`. Without it, flows run on this machine.
    pub address: Option<String>,
    pub namespace: String,
    pub task_queue: String,
    /// Implied by `api_key`, `ca` and `certificate`.
    pub tls: bool,
    pub api_key: Option<SecretRef>,
    /// PEM files: the authority to trust in place of the system's, and this client's certificate and key.
    pub ca: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// The name on the server's certificate, if it is not the address's.
    pub server_name: Option<String>,
    /// A folder that every machine has at this path.
    pub shared: Option<PathBuf>,
    /// Where large outputs go: `s3://BUCKET/PREFIX` or a folder. By default, inside `shared`.
    pub store: Option<String>,
    /// How long a worker may be silent before its steps count as interrupted.
    pub lost_after: Period,
}

impl Default for TemporalConfig {
    fn default() -> Self {
        Self {
            address: None,
            namespace: "default".into(),
            task_queue: "taskflow".into(),
            tls: false,
            api_key: None,
            ca: None,
            certificate: None,
            key: None,
            server_name: None,
            shared: None,
            store: None,
            lost_after: Period::seconds(30),
        }
    }
}

impl TemporalConfig {
    /// Lays the environment's settings over the file's.
    pub(crate) fn heed(&mut self, env: &Env) {
        let setting = |suffix: &str| Some(env.get(&format!("{ADDRESS_VARIABLE}{suffix}"))?.trim().to_owned());
        self.address = setting("").or(self.address.take());
        self.namespace = setting("_NAMESPACE").unwrap_or(std::mem::take(&mut self.namespace));
        self.task_queue = setting("_TASK_QUEUE").unwrap_or(std::mem::take(&mut self.task_queue));
    }

    /// Where this machine keeps its copy of the queue's records, within the state folder.
    pub(crate) fn folder(&self) -> Option<PathBuf> {
        let queue = format!("{} {} {}", self.address.as_ref()?, self.namespace, self.task_queue);
        Some(PathBuf::from("temporal").join(id::short(&id::digest(queue))))
    }
}

/// The refusal of something that only a machine's own records can hold.
pub fn meaningless(what: &str) -> Error {
    Error::refused(format_args!(
        "{what} has no meaning on Temporal; to use this machine's own records, unset {ADDRESS_VARIABLE} and \
         `address` under `[temporal]`"
    ))
}

/// Records a flow that has started elsewhere.
pub fn open(tx: &Tx, facts: &Facts, start: &Start) -> Result<(), Error> {
    launch::open(tx, facts, start, None)
}

pub fn request_cancel(tx: &Tx, flow_id: &str) -> Result<(), Error> {
    embedded::request_cancel(tx, flow_id).map(drop)
}

/// Refuses a flow that has ended, or runs no workflow.
pub fn require_unfinished(tx: &Tx, flow_id: &str) -> Result<(), Error> {
    embedded::require_unfinished_workflow(tx, flow_id).map(drop)
}

/// Updates the flow's own records, and says where it halts, if it does.
pub fn copy(tx: &Tx, facts: &Facts, turn: Turn) -> Result<Option<Halt>, Error> {
    Ok(match turn.record(tx, facts, None, Masker::default())? {
        Committed::Halted(halt) => Some(halt),
        Committed::Letters(_) | Committed::CancelRequested => None,
    })
}

/// Like [`copy`], with all that follows for the flow's slot, its session and the outbox.
pub fn settle(tx: &Tx, engine: &Engine, facts: &Facts, turn: Turn) -> Result<(), Error> {
    let masker = engine.masker(&facts.secrets, &engine.env);
    turn.record(tx, facts, Some(Lifecycle { tx, engine, facts }), masker).map(drop)
}

/// Sends the queued letters that are due.
pub async fn send_letters(engine: &Engine) -> Result<(), Error> {
    let print = |text: &str| Unattended.observe(Happening::Printed(text.to_owned()));
    Ok(engine.post(&engine.env, &print).flush().await?)
}
