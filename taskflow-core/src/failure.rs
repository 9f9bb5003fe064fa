//! How a piece of work went wrong, and what it cost.

use std::fmt::Display;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// The cause, the place and the fix.
    pub message: String,
}

/// What may be done about a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// An ordinary failure: only the step's own `retry` tries it again.
    Permanent,
    /// The network, a rate limit or a server fault: a scheduled run tries again within its slot.
    Transient,
    /// The step ran past its time limit.
    TimedOut,
    /// A preflight check failed. Tried again like a transient failure.
    Preflight,
    /// A side effect may have happened, so nothing tries it again. `on_error` still applies.
    Dispatched,
    /// Ends the flow whatever `retry` and `on_error` say.
    Fatal,
    /// There is no usable result: the flow waits for a person to retry or skip the step.
    Blocked,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn permanent(message: impl Display) -> Self {
        Self::new(FailureKind::Permanent, message)
    }

    pub fn transient(message: impl Display) -> Self {
        Self::new(FailureKind::Transient, message)
    }

    pub fn fatal(message: impl Display) -> Self {
        Self::new(FailureKind::Fatal, message)
    }

    pub fn blocked(message: impl Display) -> Self {
        Self::new(FailureKind::Blocked, message)
    }

    /// Whether the cause is likely to pass by itself.
    pub fn is_transient(&self) -> bool {
        matches!(self.kind, FailureKind::Transient | FailureKind::Preflight)
    }

    /// Names the place where it happened.
    pub fn within(self, place: impl Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {self}"))
    }
}

/// Money spent on models.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub usd: f64,
    /// A model that was used and has no known price, so that `usd` is too low.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unpriced: Option<String>,
}

impl Spend {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, more: Self) {
        self.usd += more.usd;
        self.unpriced = self.unpriced.take().or(more.unpriced);
    }
}
