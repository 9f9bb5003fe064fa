use std::error::Error;
use std::io;

use reqwest::StatusCode;
use taskflow_core::Failure;

use super::MAX_BODY_BYTES;

/// Why an exchange gave no usable answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    #[error("cannot make the request: {0}")]
    Invalid(String),
    #[error("{host} is a private address")]
    Private { host: String },
    #[error("cannot reach {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("no secure connection to {host}: {cause}")]
    Insecure { host: String, cause: String },
    #[error("{host} did not answer in time")]
    TimedOut { host: String },
    #[error("the connection to {host} broke: {cause}")]
    Interrupted { host: String, cause: String },
    #[error("{host} sent more than {} MB", MAX_BODY_BYTES >> 20)]
    TooLarge { host: String },
    #[error("{host} answered {status}")]
    Status { host: String, status: StatusCode },
}

impl HttpError {
    /// Whether the same request could succeed later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::TimedOut { .. } | Self::Interrupted { .. } => true,
            Self::Status { status, .. } => is_transient(*status),
            Self::Invalid(_) | Self::Private { .. } | Self::Insecure { .. } | Self::TooLarge { .. } => false,
        }
    }

    /// Whether the server certainly never saw the request. If not, it may have acted on it.
    pub fn is_unsent(&self) -> bool {
        matches!(
            self,
            Self::Invalid(_) | Self::Private { .. } | Self::Unreachable { .. } | Self::Insecure { .. }
        )
    }

    pub(super) fn from_transport(error: reqwest::Error, host: String) -> Self {
        let error = error.without_url();
        let root = root_cause(&error);
        let cause = root.to_string();
        if let Some(refusal) = root.downcast_ref::<Self>() {
            refusal.clone()
        } else if error.is_builder() {
            Self::Invalid(cause)
        } else if error.is_connect() && root.is::<rustls::Error>() {
            Self::Insecure { host, cause }
        } else if error.is_connect() {
            Self::Unreachable { host, cause }
        } else if error.is_timeout() {
            Self::TimedOut { host }
        } else {
            Self::Interrupted { host, cause }
        }
    }
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        if error.is_transient() { Self::transient(error) } else { Self::permanent(error) }
    }
}

/// Whether a status reports a passing condition: a timeout, a rate limit or a server fault.
pub fn is_transient(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 425 | 429 | 500 | 502..=599)
}

fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    // `io::Error::source` skips the error that it wraps.
    let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref).map(|inner| inner as _);
    wrapped.or_else(|| error.source()).map_or(error, root_cause)
}
