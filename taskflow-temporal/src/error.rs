use std::fmt::Display;

use taskflow_core::StoreError;
use temporalio_client::tonic::{Code, Status};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Runtime(#[from] taskflow_runtime::Error),
    #[error("no worker answers on the task queue `{0}`; start one with `taskflow worker`")]
    NoWorker(String),
    #[error(
        "{0} is too large for Temporal's history; name an object store with `store` or `shared` under \
         `[temporal]`, on every machine"
    )]
    TooLarge(String),
    #[error("the object store failed: {0}")]
    ObjectStore(String),
    #[error("Temporal: {0}")]
    Temporal(String),
}

impl Error {
    pub(crate) fn refused(reason: impl Display) -> Self {
        taskflow_runtime::Error::refused(reason).into()
    }

    /// The SDK's errors say little without their causes.
    pub(crate) fn temporal(error: impl std::error::Error + 'static) -> Self {
        Self::Temporal(root_cause(&error))
    }

    pub(crate) fn object_store(error: impl Display) -> Self {
        Self::ObjectStore(error.to_string())
    }

    /// For a call that a worker of `queue` has to answer.
    pub(crate) fn of_call(status: Status, queue: &str) -> Self {
        let is_unserved = status.code() == Code::FailedPrecondition && status.message().contains("poller");
        if is_unserved || matches!(status.code(), Code::DeadlineExceeded | Code::Cancelled) {
            return Self::NoWorker(queue.into());
        }
        Self::temporal(status)
    }
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    root.downcast_ref::<Status>().map_or_else(|| root.to_string(), |status| status.message().into())
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Runtime(error.into())
    }
}

impl From<Error> for taskflow_runtime::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Runtime(error) => error,
            error => Self::refused(error),
        }
    }
}
