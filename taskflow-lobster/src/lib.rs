//! Lobster workflow files, pipelines and the step machine.

pub mod cost;
mod dialect;
pub mod expr;
pub mod js;
pub mod pipeline;
pub mod shell;
pub mod spelling;

pub use dialect::{AddedKey, Dialect};
