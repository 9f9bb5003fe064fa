//! All that a pipeline needs of the world outside it.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Failure, Spend};
use url::Url;

use super::jq::Query;
use crate::shell::Invocation;

/// Once the work is no longer wanted, every method that can fail does.
pub trait Host: Sync {
    /// Runs a program to its end, and gives what it printed. Any status but 0 is a failure.
    fn run(&self, program: Invocation, stdin: String)
    -> impl Future<Output = Result<String, Failure>> + Send;

    /// Gives [`Query::answer`]. A jq program can loop or recurse without end, so a process of its own is best.
    fn jq(&self, query: Query) -> impl Future<Output = Result<String, Failure>> + Send;

    /// Posts JSON, and gives the reply's body. Any status but 2xx is a failure.
    fn post(&self, to: &Endpoint, json: String) -> impl Future<Output = Result<String, Failure>> + Send;

    /// `None` if there is no such file. A relative path starts from where the run was started.
    fn read(&self, path: &Path) -> impl Future<Output = Result<Option<String>, Failure>> + Send;

    /// Writes a file whole or not at all, and gives what it held before, as one atomic step.
    fn replace(
        &self,
        path: &Path,
        text: String,
    ) -> impl Future<Output = Result<Option<String>, Failure>> + Send;

    /// The OpenClaw gateway that the host's own configuration names.
    fn gateway(&self) -> Result<Option<Endpoint>, Failure>;

    /// The host's own choice of model, if it has one.
    fn default_model(&self) -> Option<String>;

    /// Stands in for a gateway's `llm-task` tool: takes its `args`, and gives its `result`.
    fn ask_model(&self, args: Value) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// Stands in for a gateway's `message` tool. `place` tells this call from the pipeline's others.
    fn send_message(&self, place: &str, args: Value) -> impl Future<Output = Result<Value, Failure>> + Send;

    /// Records a cost that an adapter or a program reports.
    fn spend(&self, spend: Spend);

    /// Shows text to the [`Viewer`].
    fn print(&self, text: String);

    fn now(&self) -> Timestamp;
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: Url,
    /// A bearer token.
    pub token: Option<String>,
}

/// Who reads a run's result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Viewer {
    /// It wants the items, so `json` and `table` at the top of a run pass them on.
    #[default]
    Program,
    /// A person who cannot be asked anything.
    Reader,
    /// A person at a terminal, who can answer even an `approve` inside a step.
    Terminal,
}
