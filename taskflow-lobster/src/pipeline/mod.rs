//! Lobster's pipeline language: `exec --json cat items.json | where 'score>5' | pick title`.

mod catalog;
mod commands;
mod error;
mod host;
mod item;
pub mod jq;
mod placeholders;
mod processes;
mod run;
mod stage;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod word;

pub use self::catalog::Command;
pub use self::error::PipelineError;
pub use self::host::{Endpoint, Host, Viewer};
pub use self::processes::processes;
pub use self::run::Context;
pub use self::template::PipelineTemplate;

/// Stands for a gateway stage's `--token`, where the pipeline's text must not hold it.
pub const TOKEN_FLAG_VARIABLE: &str = "TASKFLOW_INVOKE_TOKEN";

/// The pipeline that runs `command` with exactly these words.
pub fn spell(command: &str, words: &[String]) -> String {
    let quoted = |word: &String| format!(" \"{}\"", word.replace('\\', r"\\").replace('"', "\\\""));
    std::iter::once(command.into()).chain(words.iter().map(quoted)).collect()
}

/// Whether `name` is a pipeline command.
pub fn is_command(name: &str) -> bool {
    Command::all().iter().any(|command| command.name == name)
}
