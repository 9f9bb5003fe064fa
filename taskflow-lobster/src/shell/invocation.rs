//! Turns a script and its values into a process to start.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::role::Role;
use super::script::{Script, Value};
use super::syntax::{MAX_DEPTH, Quoting, Unit};
use super::{CodeContext, direct};
use crate::expr::{EvalError, Piece};

const SHELL: &str = "/bin/sh";

/// Linux takes at most 128 KiB in one variable, so a longer value is spread over several.
const VARIABLE_BYTES: usize = 100_000;

/// Linux takes 2 MiB of arguments and environment together. A value may be in both.
const MAX_VALUE_BYTES: usize = 1_000_000;

/// A process to start.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Invocation {
    /// The program and its arguments: for a shell command, `/bin/sh -c SCRIPT`.
    pub argv: Vec<String>,
    /// The variables that carry values to `argv`.
    pub env: Vec<(String, String)>,
    /// The same command without the shell, if it is plain. Try it first, with `PWD` set as a shell
    /// would set it. If it cannot be started, start `argv`, so that the shell deals with the cause.
    pub direct: Option<Vec<String>>,
}

impl Invocation {
    /// The shell command that `pieces` spell.
    pub fn of_line(pieces: &[Piece]) -> Result<Self, EvalError> {
        let script = Script::read(pieces);
        let fillings = fillings(&script)?;
        let mut variables = Variables::default();
        let text = if fillings.is_empty() {
            pieces.iter().map(Piece::text).collect()
        } else {
            variables.write_script(&script, &fillings)?
        };
        let direct = direct::argv(&script.outline, &texts(&fillings));
        Ok(Self { argv: vec![SHELL.into(), "-c".into(), text], env: variables.env, direct })
    }

    /// The program and arguments that `words` spell, with no shell. A value is refused where
    /// [`of_line`](Self::of_line) would refuse it: as the program, say, or in the script of `sh -c`.
    pub fn of_words(words: &[Vec<Piece>]) -> Result<Self, EvalError> {
        let quote = |piece: &Piece| match piece {
            Piece::Code(text) => Piece::Code(text.replace('\'', r"'\''")),
            Piece::Data { .. } => piece.clone(),
        };
        let mut line = Vec::new();
        for word in words {
            line.push(Piece::Code(" '".into()));
            line.extend(word.iter().map(quote));
            line.push(Piece::Code("'".into()));
        }
        let script = Script::read(&line);
        let fillings = fillings(&script)?;
        let texts = texts(&fillings);
        let words = script.outline.commands.iter().flat_map(|command| &command.words);
        Ok(Self { argv: words.map(|word| word.spell(&texts)).collect(), env: Vec::new(), direct: None })
    }

    /// Runs a command from [`of_line`](Self::of_line) with the shell that `LOBSTER_SHELL` names,
    /// unless that is unset or blank.
    pub fn with_shell(mut self, shell: Option<&str>) -> Self {
        if let Some(shell) = shell.map(str::trim).filter(|shell| !shell.is_empty())
            && let Some(program) = self.argv.first_mut()
        {
            shell.clone_into(program);
            self.direct = None;
        }
        self
    }
}

/// What takes the place of a value.
enum Filling<'a> {
    /// Text that is safe to write into the script.
    Inline(&'a str),
    Variable(Cow<'a, str>),
}

fn fillings<'a>(script: &Script<'a>) -> Result<Vec<Filling<'a>>, EvalError> {
    if script.values.is_empty() {
        return Ok(Vec::new());
    }
    if script.outline.too_deep {
        let problem = format!("the command nests more than {MAX_DEPTH} deep; move it to a script file");
        return Err(EvalError::Refused(problem));
    }
    let places = script.roles().into_iter().zip(&script.outline.quoting);
    script.values.iter().zip(places).map(|(value, (role, quoting))| fill(value, &role, *quoting)).collect()
}

fn fill<'a>(value: &Value<'a>, role: &Role, quoting: Quoting) -> Result<Filling<'a>, EvalError> {
    Ok(match role {
        // Even a plain word could be the heredoc's delimiter.
        Role::Code(context @ CodeContext::ShellInput) => Filling::Variable(context.admit(value)?.into()),
        Role::Code(context) => Filling::Inline(context.admit(value)?),
        _ if quoting == Quoting::Ignored => Filling::Inline(""),
        Role::Json(place) => Filling::Variable(place.encode(value.text).into()),
        _ if value.text.contains('\0') => {
            return Err(too_much(value, "holds a NUL byte, which no command line can carry"));
        }
        Role::Data | Role::Foreign(_) => Filling::Variable(value.text.into()),
    })
}

fn texts<'a>(fillings: &'a [Filling<'_>]) -> Vec<&'a str> {
    let text = |filling: &'a Filling<'_>| match filling {
        Filling::Inline(text) => *text,
        Filling::Variable(text) => text.as_ref(),
    };
    fillings.iter().map(text).collect()
}

fn too_much(value: &Value<'_>, reason: &str) -> EvalError {
    let reference = value.reference;
    EvalError::Refused(format!("`{reference}` {reason}. Pass it with `stdin: {reference}` instead"))
}

/// The environment variables that carry a script's values.
#[derive(Default)]
struct Variables<'a> {
    env: Vec<(String, String)>,
    /// What expands to each text so far.
    expansions: HashMap<&'a str, String>,
    bytes: usize,
}

impl<'a> Variables<'a> {
    fn write_script(
        &mut self,
        script: &Script<'_>,
        fillings: &'a [Filling<'_>],
    ) -> Result<String, EvalError> {
        let mut written = String::new();
        for unit in &script.units {
            match *unit {
                Unit::Char(c) => written.push(c),
                Unit::Value(index) => match &fillings[index] {
                    Filling::Inline(text) => written.push_str(text),
                    Filling::Variable(text) => {
                        let (open, close) = quotes(script.outline.quoting[index], text);
                        written.extend([open, self.expansion(text, &script.values[index])?, close]);
                    }
                },
            }
        }
        Ok(written)
    }

    fn expansion(&mut self, text: &'a str, value: &Value<'_>) -> Result<&str, EvalError> {
        if !self.expansions.contains_key(text) {
            self.bytes += text.len();
            if self.bytes > MAX_VALUE_BYTES {
                let reason = format!(
                    "brings the command's values to {} bytes, and the system's size limit allows {MAX_VALUE_BYTES}",
                    self.bytes
                );
                return Err(too_much(value, &reason));
            }
            let expansion = self.define(text);
            self.expansions.insert(text, expansion);
        }
        Ok(&self.expansions[text])
    }

    fn define(&mut self, mut text: &str) -> String {
        let mut expansion = String::new();
        while expansion.is_empty() || !text.is_empty() {
            let (part, rest) = text.split_at(text.floor_char_boundary(VARIABLE_BYTES));
            let name = format!("TASKFLOW_VALUE_{}", self.env.len() + 1);
            expansion.extend(["${", &name, "}"]);
            self.env.push((name, part.to_owned()));
            text = rest;
        }
        expansion
    }
}

/// What goes around an expansion so that it gives exactly `text`.
fn quotes(quoting: Quoting, text: &str) -> (&'static str, &'static str) {
    match quoting {
        // Unquoted, an empty value makes no word.
        Quoting::Bare if text.is_empty() => ("", ""),
        Quoting::Bare | Quoting::Pattern => ("\"", "\""),
        Quoting::Single => ("'\"", "\"'"),
        Quoting::DollarSingle => ("'\"", "\"$'"),
        Quoting::Double | Quoting::Heredoc | Quoting::Ignored => ("", ""),
    }
}
