//! Lobster workflow files, pipelines and the step machine.

mod dialect;
pub mod expr;
pub mod js;
pub mod shell;

pub use dialect::{AddedKey, Dialect};
