//! What is known of each command: this drives checking, running, `help` and `commands.list`.

mod table;

use std::fmt;

use serde_json::{Map, Value, json};

use super::PipelineError;
use crate::spelling::{closest, same};

#[derive(Debug)]
pub struct Command {
    pub name: &'static str,
    pub summary: &'static str,
    /// The words that it takes beside its flags. `…` marks several.
    words: &'static str,
    flags: &'static [Flag],
    pub(super) example: &'static str,
    pub(super) effect: Effect,
}

#[derive(Debug)]
pub(super) struct Flag {
    pub name: &'static str,
    alias: Option<&'static str>,
    pub kind: FlagKind,
    help: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FlagKind {
    /// Takes a value, which `help` shows as this placeholder.
    Value(&'static str),
    /// On or off. As in Lobster, it takes the next word, if there is one.
    Switch,
    /// On or off, and never takes the next word.
    Alone,
}

/// What a command does beyond passing items on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    /// Can be done again. It has this name in `commands.list`.
    Reads(&'static str),
    Changes(&'static str),
}

impl Command {
    pub fn all() -> &'static [Self] {
        table::COMMANDS
    }

    pub fn named(name: &str) -> Result<&'static Self, PipelineError> {
        Self::all().iter().find(|command| command.name == name).ok_or_else(|| {
            let hint = match closest(name, Self::all().iter().map(|command| command.name)) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("run a program with `exec {name}`, or see the stages with `commands.list`"),
            };
            PipelineError::UnknownCommand { name: name.into(), hint }
        })
    }

    pub fn takes(&self, flag: &str) -> bool {
        self.flag(flag).is_ok()
    }

    /// The flag that `written` means, in any letter case and with any separators.
    pub(super) fn flag(&self, written: &str) -> Result<&'static Flag, PipelineError> {
        let is_wanted =
            |flag: &&Flag| same(flag.name, written) || flag.alias.is_some_and(|alias| same(alias, written));
        self.flags.iter().find(is_wanted).ok_or_else(|| PipelineError::UnknownFlag {
            command: self.name,
            flag: written.into(),
            hint: self.flag_hint(written.trim_start_matches('-')),
        })
    }

    /// Its entry in `commands.list`.
    pub(super) fn listing(&self) -> Value {
        let schema = |flag: &Flag| {
            let kind = match flag.kind {
                FlagKind::Value("N") => "number",
                FlagKind::Value(_) => "string",
                FlagKind::Switch | FlagKind::Alone => "boolean",
            };
            (flag.name.to_owned(), json!({"type": kind, "description": flag.help}))
        };
        let effects = match self.effect {
            Effect::None => vec![],
            Effect::Reads(name) | Effect::Changes(name) => vec![name],
        };
        json!({
            "name": self.name,
            "description": self.summary,
            "argsSchema": {"type": "object", "properties": self.flags.iter().map(schema).collect::<Map<_, _>>()},
            "examples": [self.example],
            "sideEffects": effects,
        })
    }

    fn flag_hint(&self, written: &str) -> String {
        let names = self.flags.iter().map(|flag| flag.name);
        match closest(written, names.clone()) {
            _ if self.name == "exec" => {
                format!("to pass it to the program, write `exec -- PROGRAM --{written}`")
            }
            Some(near) => format!("did you mean `--{near}`?"),
            None if self.flags.is_empty() => "it takes none".into(),
            None => format!("it takes --{}", names.collect::<Vec<_>>().join(", --")),
        }
    }
}

/// The command's page of help.
impl fmt::Display for Command {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usage = [self.name, if self.flags.is_empty() { "" } else { "[FLAGS]" }, self.words];
        let usage: Vec<_> = usage.into_iter().filter(|part| !part.is_empty()).collect();
        writeln!(out, "{}\n\nUsage: {}\n", self.summary, usage.join(" "))?;
        let width = self.flags.iter().map(|flag| flag.to_string().len()).max().unwrap_or(0);
        for flag in self.flags {
            writeln!(out, "  {:width$}  {}", flag.to_string(), flag.help)?;
        }
        let gap = if self.flags.is_empty() { "" } else { "\n" };
        write!(out, "{gap}Example: {}", self.example)
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            FlagKind::Value(placeholder) => write!(out, "--{} {placeholder}", self.name),
            FlagKind::Switch | FlagKind::Alone => write!(out, "--{}", self.name),
        }
    }
}
