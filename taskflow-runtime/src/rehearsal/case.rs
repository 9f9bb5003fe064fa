//! What a test case can say.

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use taskflow_connectors::channels::Destination;
use taskflow_core::{FailedSource, OneOrMany};
use taskflow_session::Session;

/// What a run is given, and what should come of it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) now: Option<Timestamp>,
    /// The zone that messages are dated in, in place of the schedule's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tz: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(super) args: Map<String, Value>,
    /// In place of the workflow's own, as `run --session` sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) session: Option<Session>,
    /// The `sourceUrl` of each canned item that the session has already delivered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) seen: Vec<String>,
    /// By a step's id or place. A list serves one attempt or loop item after another, and its last entry the rest.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) steps: IndexMap<String, OneOrMany<Canned>>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub(super) gates: IndexMap<String, OneOrMany<Choice>>,
    /// The data of each event, by its name.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub(super) events: Map<String, Value>,
    #[serde(default)]
    pub(super) expect: Expected,
}

/// What a step gives, in place of doing its work.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with `json`, `stdout`, `error` or `reply`")]
pub(super) struct Canned {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stdout: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The step runs, and its model says this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reply: Option<Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_sources: Vec<FailedSource>,
}

/// What happens at a gate.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Choice {
    Approve,
    ApproveAs(String),
    Reject,
    Expire,
    Answer(Value),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expected {
    pub outcome: Ending,
    /// Part of the reason for the outcome.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Fields of steps' results, by each step's place.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub steps: IndexMap<String, Map<String, Value>>,
    /// All of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deliveries: Option<Vec<ExpectedDelivery>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Ending {
    #[default]
    Ok,
    NothingNew,
    Failed,
    Blocked,
    Rejected,
    Expired,
    /// At a gate or for an event.
    Waiting,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExpectedDelivery {
    pub to: Destination,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub contains: OneOrMany<String>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub lacks: OneOrMany<String>,
}
