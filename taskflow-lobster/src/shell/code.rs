//! The places where the shell runs text as code, and the values that may stand there.

use std::fmt;

use super::script::Value;
use crate::expr::{EvalError, Origin, Reference};

/// A place where no quoting can keep a value from being code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CodeContext {
    CommandName,
    /// An argument of `eval`, `trap` or `alias`.
    Eval,
    /// The script of `sh -c`.
    InlineScript,
    /// A heredoc or a pipe that a shell reads.
    ShellInput,
    Arithmetic,
    /// The name in `${…}`, a heredoc's delimiter, or the descriptor after `>&`.
    Syntax,
}

impl CodeContext {
    /// The text of `value`, if it is too simple to do any harm here.
    pub(super) fn admit<'a>(self, value: &Value<'a>) -> Result<&'a str, EvalError> {
        let (text, allowed) = match value.origin {
            Origin::Step => (Some(value.text.trim_ascii()).filter(|text| is_number(text)), "a number"),
            Origin::Argument | Origin::Author => {
                (Some(value.text).filter(|text| is_plain_word(text)), "a plain word")
            }
        };
        text.ok_or_else(|| {
            let reference = value.reference;
            let fix = self.fix(reference);
            EvalError::Refused(format!(
                "`{reference}` is not {allowed}, and {self} the shell would run it. {fix}"
            ))
        })
    }

    /// What to write instead of `reference`.
    pub(super) fn fix(self, reference: &Reference) -> String {
        let example = match self {
            Self::Eval => r#"eval 'echo "$VALUE"'"#,
            Self::InlineScript => r#"sh -c 'echo "$VALUE"'"#,
            Self::ShellInput => r#"echo "$VALUE""#,
            Self::CommandName | Self::Arithmetic | Self::Syntax => r#""$VALUE""#,
        };
        format!("Give the step `env: {{VALUE: \"{reference}\"}}` and read it there, as in `{example}`")
    }
}

impl fmt::Display for CodeContext {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::CommandName => "as the name of a command",
            Self::Eval => "in `eval`, `trap` or `alias`",
            Self::InlineScript => "in the script of `sh -c`",
            Self::ShellInput => "in text fed to a shell",
            Self::Arithmetic => "in arithmetic",
            Self::Syntax => "as the name of a variable, delimiter or descriptor",
        })
    }
}

fn is_number(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok()
}

fn is_plain_word(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || "_-./:@%+,".contains(c))
}
