//! Lobster workflow files, pipelines and the step machine.

mod args;
pub mod cost;
mod dialect;
pub mod document;
pub mod expr;
pub mod js;
mod json_schema;
pub mod machine;
pub mod outline;
pub mod pipeline;
pub mod shell;
pub mod spelling;
pub mod workflow;

pub use args::ArgError;
pub use dialect::{AddedKey, Dialect};
