//! Why a request was not met.

use std::fmt::Display;

use axum::http::StatusCode;
use taskflow_core::StoreError;
use taskflow_core::flows::FlowError;
use taskflow_runtime::Error;
use taskflow_runtime::gates::GateError;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub status: StatusCode,
    /// A stable name for programs.
    pub code: &'static str,
    pub message: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, message: impl Display) -> Self {
        Self { status, code, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    pub fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", message)
    }

    pub fn conflict(code: &'static str, message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "persist_failed", error)
    }
}

impl From<FlowError> for Problem {
    fn from(error: FlowError) -> Self {
        match error {
            FlowError::Store(error) => error.into(),
            FlowError::NotFound(_) | FlowError::TaskNotFound(_) => Self::not_found(error),
            FlowError::Ambiguous { .. } | FlowError::Required(_) => Self::invalid(error),
            _ => Self::conflict(error.code(), error),
        }
    }
}

impl From<GateError> for Problem {
    fn from(error: GateError) -> Self {
        match error {
            GateError::UnknownId(_) | GateError::UnknownToken => Self::not_found(error),
            GateError::Closed(_) | GateError::SpentToken(_) => Self::conflict("gate_closed", error),
            GateError::Approver(_) => Self::forbidden(error),
            GateError::NeedsApproval => Self::invalid("this gate asks for approval; approve or reject it"),
            GateError::NeedsAnswer(_) => Self::invalid("this gate asks for input; give it a response"),
            _ => Self::invalid(error),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            Error::Flow(error) => error.into(),
            Error::Gate(error) => error.into(),
            Error::NotFound(_) => Self::not_found(error),
            Error::Args(_) => Self::invalid(error),
            Error::Invalid(_) | Error::Unreadable(_) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_workflow", error)
            }
            Error::Io { .. } | Error::Config { .. } => Self::internal(error),
            _ => Self::conflict("refused", error),
        }
    }
}
