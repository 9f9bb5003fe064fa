//! References to args and earlier steps, and the templates and conditions that contain them.

mod condition;
mod items;
mod reference;
mod result;
mod scope;
mod template;
mod value_template;

use taskflow_core::Failure;

pub use self::condition::{Condition, ConditionError};
pub use self::items::Items;
pub use self::reference::{Reference, StepRef};
pub use self::result::{Datum, Output, StepResult};
pub use self::scope::{Arg, Args, Origin, Scope};
pub use self::template::{Piece, Template};
pub use self::value_template::{Stdin, ValueTemplate};

#[derive(Debug, thiserror::Error)]
pub enum EvalError {
    /// Not a fault: the step machine reads no files, and asks its driver when it gets this.
    #[error("the value is in a stored output")]
    Stored,
    #[error("cannot read or write a stored output: {0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    #[error("step `{0}` has not run at this point; refer only to earlier steps")]
    UnknownStep(String),
    /// The value cannot be used where it stands. The text says why, and what to write instead.
    #[error("{0}")]
    Refused(String),
}

impl From<EvalError> for Failure {
    fn from(error: EvalError) -> Self {
        Self::permanent(error)
    }
}
