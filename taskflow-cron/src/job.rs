//! What a job is.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Schedule;

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub id: String,
    pub spec: JobSpec,
    pub enabled: bool,
    /// Why the job, or the latest edit of its file, cannot be used.
    pub problem: Option<String>,
    /// Runs that have failed since the last that succeeded.
    pub failures: u32,
    /// The first slot that has not been dealt with. It is in the past while no scheduler runs.
    pub next_slot: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub(crate) since: Timestamp,
    pub(crate) handled_through: Timestamp,
}

/// The part of a job that its author decides. Sessions and destinations belong to other layers, and are
/// text here.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    pub name: String,
    pub display_name: Option<String>,
    pub description: Option<String>,
    /// Declaring a job with the same key again updates it.
    pub declaration_key: Option<String>,
    /// The served folder whose file declares the job.
    pub folder: Option<PathBuf>,
    pub schedule: Schedule,
    pub payload: Payload,
    pub session: Option<String>,
    pub delivery: Option<Delivery>,
    pub on_failure: Vec<String>,
    /// Remove the job once a run of it has succeeded and it has no slots left.
    pub delete_after_run: bool,
}

/// What a run does.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Payload {
    Workflow(Workflow),
    Command(Command),
    #[serde(rename = "agentTurn")]
    Message(Message),
    #[serde(rename = "systemEvent")]
    Reminder {
        text: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Workflow {
    pub path: PathBuf,
    pub cwd: PathBuf,
    pub args: Map<String, Value>,
    /// A standing instruction to the workflow's model steps.
    pub message: Option<String>,
}

/// One turn of a model, or of an OpenClaw agent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub message: String,
    /// The first that answers is used. With none, the configuration decides.
    pub models: Vec<String>,
    pub agent: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Command {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_output_timeout_seconds: Option<u64>,
}

/// Where a run's output goes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub mode: DeliveryMode,
    pub destination: String,
    /// A failed delivery does not count against the run.
    pub best_effort: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum DeliveryMode {
    /// The output of each run that succeeds.
    Announce,
    /// A JSON record of each run that ends.
    Webhook,
}

/// The file, the command line or the text.
impl fmt::Display for Payload {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Workflow(workflow) => workflow.path.display().fmt(out),
            Self::Command(command) => match command.argv.as_slice() {
                [_, flag, script] if flag == "-c" || flag == "-lc" => out.write_str(script),
                argv => out.write_str(&argv.join(" ")),
            },
            Self::Message(Message { message: text, .. }) | Self::Reminder { text } => out.write_str(text),
        }
    }
}

impl JobSpec {
    pub fn new(name: impl Into<String>, schedule: Schedule, payload: Payload) -> Self {
        Self {
            name: name.into(),
            display_name: None,
            description: None,
            declaration_key: None,
            folder: None,
            schedule,
            payload,
            session: None,
            delivery: None,
            on_failure: Vec::new(),
            delete_after_run: false,
        }
    }
}

impl Job {
    /// When the next run starts: its slot plus the job's stagger.
    pub fn next_start(&self) -> Option<Timestamp> {
        self.next_slot.map(|slot| self.spec.schedule.policy.delay(&self.id).after(slot))
    }

    /// The time from which the job has slots, if the clock has been set back to before it.
    pub fn dormant_until(&self, now: Timestamp) -> Option<Timestamp> {
        (self.enabled && self.since > now).then_some(self.since)
    }
}
