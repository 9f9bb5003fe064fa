//! Shell commands in which run-time values stay data.
//!
//! A value is never written into the script. It travels in an environment variable, and the script
//! gets a reference to that variable, quoted to suit its place. The shell does not parse what a
//! variable expands to, so no value can end a quote or a heredoc, whatever it holds.
//!
//! That leaves the places where the shell runs text as code (see [`CodeContext`]). There a step's
//! output must be a number, and a passed arg a plain word.
//!
//! ```
//! use taskflow_lobster::expr::{Output, Scope};
//! use taskflow_lobster::shell::ShellCommand;
//!
//! let mut scope = Scope::default();
//! scope.record("page", Output::Text("it's $(here)".into()).into());
//!
//! let invocation = ShellCommand::parse("grep -c '$page.stdout' notes.txt").render(&scope)?;
//! assert_eq!(invocation.direct.unwrap(), ["grep", "-c", "it's $(here)", "notes.txt"]);
//! assert!(ShellCommand::parse("eval $page.stdout").render(&scope).is_err());
//! # Ok::<(), taskflow_lobster::expr::EvalError>(())
//! ```

mod call;
mod code;
mod direct;
mod foreign;
mod invocation;
mod json;
mod needs;
mod review;
mod role;
mod script;
mod syntax;
#[cfg(test)]
mod tests;

pub use self::code::CodeContext;
pub use self::invocation::Invocation;
pub use self::json::JsonPlace;
pub use self::needs::{Needs, Variable};
pub use self::review::{Hazard, HazardKind};
use crate::expr::{EvalError, Scope, Template};

/// The text of a `run` step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShellCommand(Template);

impl ShellCommand {
    /// Any text is a command: the shell reports its own syntax errors.
    pub fn parse(source: &str) -> Self {
        Self(Template::new(source))
    }

    pub fn source(&self) -> &str {
        self.0.source()
    }

    pub fn template(&self) -> &Template {
        &self.0
    }

    pub fn render(&self, scope: &Scope) -> Result<Invocation, EvalError> {
        Invocation::of_line(&self.0.pieces(scope)?)
    }
}
