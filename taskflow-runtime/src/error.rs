use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use taskflow_core::StoreError;
use taskflow_core::flows::FlowError;
use taskflow_lobster::ArgError;
use taskflow_lobster::document::{Invalid, ReadError};
use taskflow_lobster::pipeline::PipelineError;

use crate::gates::GateError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Flow(FlowError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error(transparent)]
    Args(#[from] ArgError),
    #[error("{}: {problem}", path.display())]
    Config { path: PathBuf, problem: String },
    #[error("cannot {verb} {}: {cause}", path.display())]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    /// A job or session that someone named does not exist.
    #[error("{0}")]
    NotFound(String),
    /// A request that cannot be met. The text says why, and what to do instead.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub fn refused(reason: impl Display) -> Self {
        Self::Refused(reason.to_string())
    }

    /// For `map_err`.
    pub fn io<E: Into<io::Error>>(verb: &'static str, path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::Io { verb, path: path.to_owned(), cause: cause.into() }
    }
}

impl From<FlowError> for Error {
    fn from(error: FlowError) -> Self {
        match error {
            FlowError::Store(error) => Self::Store(error),
            error => Self::Flow(error),
        }
    }
}
