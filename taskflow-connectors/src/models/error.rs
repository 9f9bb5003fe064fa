//! Why a model gave no answer, and what may be done about it.

use std::fmt::Display;
use std::time::Duration;

use taskflow_core::{Failure, FailureKind};

use crate::http::HttpError;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub fault: Fault,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// A wrong key, name or address, or an account without credit.
    Setup,
    /// The provider would not take the request as it was written.
    Rejected,
    /// A rate limit, an overload or a network fault.
    Unavailable { retry_after: Option<Duration> },
    /// No answer came within the request's time.
    Silent,
    /// The request does not fit the model's context, whose size the provider may have told.
    TooLong { context_tokens: Option<u64> },
    /// The model declined, or its answers failed their checks.
    Unusable,
    /// The run's tokens or time are used up, so no fallback is tried.
    OverBudget,
}

impl Fault {
    pub fn because(self, message: impl Display) -> ModelError {
        ModelError { fault: self, message: message.to_string() }
    }

    pub(super) fn kind(self) -> FailureKind {
        match self {
            Self::Setup | Self::Rejected | Self::TooLong { .. } => FailureKind::Permanent,
            Self::Unavailable { .. } | Self::Silent => FailureKind::Transient,
            Self::Unusable | Self::OverBudget => FailureKind::Blocked,
        }
    }
}

impl ModelError {
    pub fn is_too_long(&self) -> bool {
        matches!(self.fault, Fault::TooLong { .. })
    }
}

impl From<HttpError> for ModelError {
    fn from(error: HttpError) -> Self {
        let fault = match error {
            HttpError::TimedOut { .. } => Fault::Silent,
            _ if error.is_transient() => Fault::Unavailable { retry_after: None },
            _ => Fault::Setup,
        };
        fault.because(error)
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::new(error.fault.kind(), error)
    }
}
