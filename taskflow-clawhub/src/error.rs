//! What stops a package, and what is only worth a warning.

use std::fmt::{self, Display};
use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use taskflow_connectors::http::HttpError;
use taskflow_lobster::document::{Invalid, ReadError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error(transparent)]
    Workflow(#[from] Invalid),
    #[error("the package is not fit to share:{}", .0.iter().map(|it| ["\n  ", &it.to_string()].concat()).collect::<String>())]
    Rules(Vec<Finding>),
    #[error(transparent)]
    Http(#[from] HttpError),
    /// The cause and the fix.
    #[error("{0}")]
    Refused(String),
}

impl Error {
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }

    pub(crate) fn refused(message: impl Display) -> Self {
        Self::Refused(message.to_string())
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// A file of the package, with its line where that is known.
    pub place: String,
    pub message: String,
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.place, self.message)
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Findings {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

impl Findings {
    pub(crate) fn refuse(&mut self, place: impl Display, message: impl Display) {
        add(&mut self.errors, place, message);
    }

    pub(crate) fn warn(&mut self, place: impl Display, message: impl Display) {
        add(&mut self.warnings, place, message);
    }

    /// The warnings, unless there is an error.
    pub(crate) fn verdict(self) -> Result<Vec<Finding>, Error> {
        if self.errors.is_empty() { Ok(self.warnings) } else { Err(Error::Rules(self.errors)) }
    }
}

fn add(findings: &mut Vec<Finding>, place: impl Display, message: impl Display) {
    let finding = Finding { place: place.to_string(), message: message.to_string() };
    if !findings.contains(&finding) {
        findings.push(finding);
    }
}
