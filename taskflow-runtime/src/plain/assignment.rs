//! What a plain task is to do. It is kept in the task's `detail`, so that any process can take it up.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::ToolKind;
use serde::{Deserialize, Serialize};
use taskflow_core::tasks::Task;
use taskflow_core::{Env, Period};
use taskflow_session::Session;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub work: Work,
    /// For each attempt.
    pub timeout: Option<Period>,
    /// The waits before each further attempt, after a failure that is likely to pass.
    pub backoff: Vec<Period>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Work {
    Command(Command),
    Turn(Turn),
    Prompt(Prompt),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Command {
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub env: Env,
    pub input: Option<String>,
    /// It is stopped once it has printed nothing for this long.
    pub longest_silence: Option<Period>,
}

/// One question to a model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Turn {
    pub message: String,
    /// The first that answers is used. With none, the configuration decides.
    pub models: Vec<String>,
    /// The model is told what it holds, and the answer is added to it.
    pub session: Session,
    /// The IANA zone of the date that the model is told, if it is not this machine's.
    pub zone: Option<String>,
}

/// One prompt to an Agent Client Protocol agent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    /// The program that speaks the protocol on its standard streams, and its arguments.
    pub agent: Vec<String>,
    pub cwd: PathBuf,
    pub message: String,
    /// Every other request for permission is denied.
    pub allow: Vec<Permission>,
}

/// What an agent may be allowed to do. All but the first are the protocol's kinds of tool.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Permission {
    All,
    Read,
    Search,
    Fetch,
    Edit,
    Move,
    Delete,
    Execute,
}

impl Permission {
    pub(super) fn covers(self, tool: ToolKind) -> bool {
        match self {
            Self::All => true,
            Self::Read => tool == ToolKind::Read,
            Self::Search => tool == ToolKind::Search,
            Self::Fetch => tool == ToolKind::Fetch,
            Self::Edit => tool == ToolKind::Edit,
            Self::Move => tool == ToolKind::Move,
            Self::Delete => tool == ToolKind::Delete,
            Self::Execute => tool == ToolKind::Execute,
        }
    }
}

impl Assignment {
    /// `None` for a task that is not a plain one.
    pub fn of(task: &Task) -> Option<Self> {
        Self::deserialize(task.detail.as_ref()?.get("assignment")?).ok()
    }
}

impl Work {
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::Turn(_) => "turn",
            Self::Prompt(_) => "prompt",
        }
    }
}
