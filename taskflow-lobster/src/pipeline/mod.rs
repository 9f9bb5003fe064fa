//! Lobster's pipeline language: `exec --json cat items.json | where 'score>5' | pick title`.

mod catalog;
mod error;
mod processes;
mod stage;
mod syntax;
mod template;
mod word;

pub use self::catalog::Command;
pub use self::error::PipelineError;
pub use self::processes::processes;
pub use self::template::PipelineTemplate;

/// Whether `name` is a pipeline command.
pub fn is_command(name: &str) -> bool {
    Command::all().iter().any(|command| command.name == name)
}
