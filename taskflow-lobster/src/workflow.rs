//! A workflow, parsed. Every value of these types is a valid one.

use std::num::{NonZeroU32, NonZeroUsize};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::expr::{Condition, Stdin, StepRef, Template, ValueTemplate};
use crate::pipeline::PipelineTemplate;
use crate::shell::ShellCommand;

/// A workflow file as it was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<str>,
}

/// Bytes of a [`Source`]'s text.
pub type Span = Range<usize>;

#[derive(Debug, Clone, Default)]
pub struct Workflow {
    pub name: Option<String>,
    pub description: Option<String>,
    pub args: IndexMap<String, ArgSpec>,
    pub place: Place,
    pub cost_limit: Option<CostLimit>,
    pub steps: Vec<Arc<Step>>,
    /// The dialect's top-level keys.
    pub added: Vec<Added>,
}

#[derive(Debug, Clone, Default)]
pub struct ArgSpec {
    pub default: Option<Value>,
    pub description: Option<String>,
    pub required: bool,
    pub kind: Option<ArgType>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ArgType {
    String,
    Number,
    Integer,
    Boolean,
    Array,
    Object,
}

/// The `env` and `cwd` of a workflow or a step.
#[derive(Debug, Clone, Default)]
pub struct Place {
    pub env: IndexMap<String, Template>,
    pub cwd: Option<Template>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CostLimit {
    pub max_usd: f64,
    /// Fail the flow past the limit, rather than warn.
    pub stop: bool,
}

/// A step, a branch of a `parallel` or a step of a loop body.
#[derive(Debug, Clone, Default)]
pub struct Step {
    pub id: String,
    pub span: Span,
    pub action: Action,
    pub stdin: Option<Stdin>,
    pub place: Place,
    pub when: Option<Condition>,
    /// Asked after the action has run.
    pub approval: Option<Approval>,
    /// For each attempt.
    pub timeout: Option<Duration>,
    pub retry: Retry,
    pub on_error: OnError,
    /// Safe to run again when its outcome is unknown.
    pub idempotent: bool,
}

#[derive(Debug, Clone, Default)]
pub enum Action {
    /// A step that is only a gate: its result is its `stdin`.
    #[default]
    PassThrough,
    Shell(ShellCommand),
    Pipeline(PipelineTemplate),
    Added(Added),
    Child(Child),
    Parallel(Parallel),
    ForEach(ForEach),
    Input(Input),
    Wait(Wait),
}

/// One use of a key from the [`Dialect`](crate::Dialect).
#[derive(Debug, Clone)]
pub struct Added {
    pub key: &'static str,
    pub body: ValueTemplate,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Child {
    /// Relative to the calling file.
    pub path: Template,
    /// A string is a template and stays a string; anything else is literal.
    pub args: IndexMap<String, Value>,
}

#[derive(Debug, Clone)]
pub struct Parallel {
    pub branches: Vec<Arc<Step>>,
    /// `wait: any`
    pub first_success_wins: bool,
    pub timeout: Option<Duration>,
}

#[derive(Debug, Clone)]
pub struct ForEach {
    pub items: StepRef,
    pub steps: Vec<Arc<Step>>,
    pub item_var: String,
    pub index_var: String,
    pub concurrency: NonZeroUsize,
    pub batch_size: NonZeroUsize,
    /// Between batches.
    pub pause: Duration,
}

#[derive(Debug, Clone, Default)]
pub struct Approval {
    pub prompt: Option<String>,
    pub items: Option<Vec<Value>>,
    pub preview: Option<String>,
    pub initiated_by: Option<String>,
    pub required_approver: Option<String>,
    pub require_different_approver: Option<bool>,
    pub options: GateOptions,
}

#[derive(Debug, Clone)]
pub struct Input {
    pub prompt: String,
    pub response_schema: Value,
    pub defaults: Option<Value>,
    pub options: GateOptions,
}

#[derive(Debug, Clone, Default)]
pub struct GateOptions {
    /// Renders as a [`Period`](taskflow_core::Period).
    pub expires: Option<Template>,
    /// The dialect's gate keys.
    pub added: Vec<Added>,
}

#[derive(Debug, Clone)]
pub enum Wait {
    /// Renders as a [`Period`](taskflow_core::Period).
    For(Template),
    /// Renders as an RFC 3339 time.
    Until(Template),
    /// `timeout` renders as a [`Period`](taskflow_core::Period).
    Event { name: Template, timeout: Option<Template> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Retry {
    /// Counts the first attempt.
    pub attempts: NonZeroU32,
    pub exponential: bool,
    pub delay: Duration,
    pub max_delay: Duration,
    pub jitter: bool,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: NonZeroU32::MIN,
            exponential: false,
            delay: Duration::from_secs(1),
            max_delay: Duration::from_secs(30),
            jitter: false,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OnError {
    /// Fail the flow.
    #[default]
    Stop,
    /// Go on, with `.error` and `.errorMessage` as the step's result.
    Continue,
    /// Skip the remaining steps and end well.
    SkipRest,
}

impl Workflow {
    /// Every step, branch and loop step, in file order.
    pub fn all_steps(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.steps.iter().flat_map(|step| std::iter::once(step).chain(step.inner_steps()))
    }

    pub fn added(&self, key: &str) -> Option<&Added> {
        self.added.iter().find(|added| added.key == key)
    }
}

impl Step {
    /// Its branches or its loop body.
    pub fn inner_steps(&self) -> &[Arc<Step>] {
        match &self.action {
            Action::Parallel(group) => &group.branches,
            Action::ForEach(each) => &each.steps,
            _ => &[],
        }
    }
}
