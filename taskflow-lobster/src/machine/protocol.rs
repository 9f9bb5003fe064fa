//! What passes between the machine and its driver. [`Start`] and [`Event`] are what a driver stores.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Env, Failure, Period};

use super::{Decision, GateDefaults, GateRequest, Progress, Query, Report, Work};
use crate::expr::{Args, Datum};
use crate::workflow::Source;

/// Everything that a run depends on, fixed when it starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub at: Timestamp,
    pub source: Source,
    pub cwd: PathBuf,
    /// The text of each child workflow that could be read at the start.
    #[serde(default)]
    pub children: BTreeMap<PathBuf, Arc<str>>,
    #[serde(default)]
    pub args: Args,
    /// Variables that the driver adds for every step.
    #[serde(default)]
    pub env: Env,
    #[serde(default)]
    pub gates: GateDefaults,
    /// The waits before each further try of a step that failed for a transient reason.
    #[serde(default)]
    pub backoff: Vec<Period>,
    /// A limit on the time spent working. Time parked does not count.
    #[serde(default)]
    pub timeout: Option<Period>,
    /// What an earlier flow finished, which this one does not repeat.
    #[serde(default)]
    pub reuse: Progress,
}

impl Start {
    pub fn new(at: Timestamp, source: Source, cwd: PathBuf) -> Self {
        Self {
            at,
            source,
            cwd,
            children: BTreeMap::new(),
            args: Args::new(),
            env: Env::default(),
            gates: GateDefaults::default(),
            backoff: Vec::new(),
            timeout: None,
            reuse: Progress::default(),
        }
    }
}

/// Names one request within a flow, like `each/3/fetch#work2`. It is the same on every replay.
pub type Key = String;

#[derive(Debug, Clone)]
pub enum Effect {
    /// To be answered by one [`Event`] with the same key.
    Request(Request),
    /// A request is no longer wanted. Its processes must be dead before any later effect is performed.
    Abort(Key),
    Warn(String),
    /// The last effect.
    Conclude(Conclusion),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    pub key: Key,
    /// The step's place in the flow, like `each/3/fetch`.
    pub step: String,
    pub need: Need,
}

/// Work and queries cannot be stored; replay gives them again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    /// → [`Answer::Performed`]
    #[serde(skip)]
    Perform(Box<Work>),
    /// Something to compute from stored outputs. → [`Answer::Evaluated`]
    #[serde(skip)]
    Evaluate(Box<Query>),
    /// A child workflow's text. → [`Answer::Loaded`]
    Load(PathBuf),
    /// → [`Answer::Decided`]
    Ask(Box<GateRequest>),
    /// A pause that the flow sits out. → [`Answer::Woke`]
    Sleep(Timestamp),
    /// A time limit on some other request. → [`Answer::Woke`]
    Deadline(Timestamp),
    /// An outside event, by name. → [`Answer::Signalled`]
    Listen(String),
    /// The step has no usable result, for this reason. → [`Answer::Released`]
    Hold(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub key: Key,
    pub at: Timestamp,
    pub answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Performed(Box<Report>),
    Evaluated(Result<Value, String>),
    Loaded(Result<Arc<str>, String>),
    Decided(Decision),
    Woke,
    Signalled(Value),
    Released(Release),
}

/// What a person says about a blocked step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Release {
    Retry,
    Skip,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// The run's output is this value's items.
    Succeeded(Datum),
    /// A step found nothing new, so the rest did not run.
    NothingNew,
    Failed {
        step: String,
        failure: Failure,
    },
    /// A gate was not approved.
    Declined {
        step: String,
        decision: Decision,
    },
}
