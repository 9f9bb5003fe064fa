use std::fmt::Display;
use std::time::Duration;

use taskflow_core::{Failure, SecretError};

use crate::http::HttpError;

/// Why a message was not acknowledged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SendError {
    pub kind: SendErrorKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SendErrorKind {
    /// It did not arrive, and may later. The channel may have said how long to wait.
    Transient { retry_after: Option<Duration> },
    /// It did not arrive, and will not until someone changes something.
    Permanent,
    /// It may have arrived.
    Unknown,
}

impl SendError {
    pub fn transient(message: impl Display, retry_after: Option<Duration>) -> Self {
        Self { kind: SendErrorKind::Transient { retry_after }, message: message.to_string() }
    }

    pub fn permanent(message: impl Display) -> Self {
        Self { kind: SendErrorKind::Permanent, message: message.to_string() }
    }

    pub fn unknown(message: impl Display) -> Self {
        Self { kind: SendErrorKind::Unknown, message: message.to_string() }
    }
}

impl From<HttpError> for SendError {
    fn from(error: HttpError) -> Self {
        match (error.is_unsent(), error.is_transient()) {
            (true, true) => Self::transient(error, None),
            (true, false) => Self::permanent(error),
            (false, _) => Self::unknown(error),
        }
    }
}

impl From<SecretError> for SendError {
    fn from(error: SecretError) -> Self {
        Self::permanent(error)
    }
}

/// For opening and probing, which send nothing and so can always be tried again.
impl From<SendError> for Failure {
    fn from(error: SendError) -> Self {
        match error.kind {
            SendErrorKind::Permanent => Self::permanent(error),
            SendErrorKind::Transient { .. } | SendErrorKind::Unknown => Self::transient(error),
        }
    }
}
