//! What a step leaves for later steps to refer to.

use std::io::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Blobs, Text};

use super::{EvalError, Scope};
use crate::js::{self, JsonText};

/// A step's `.stdout` and `.json`. JSON is kept as text, and parsed only as far as a reference needs.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// Both are absent.
    #[default]
    Nothing,
    /// `.stdout` only.
    Text(Text),
    /// `.stdout` is this text, and `.json` its parse.
    Json(Text),
    Both {
        stdout: Text,
        json: Text,
    },
}

impl Output {
    /// What a program printed: JSON if it parses, else text.
    pub fn printed(stdout: Text, blobs: &Blobs) -> Result<Self, EvalError> {
        // Most large texts show at once that they are not JSON, and need not be loaded.
        let first = blobs.head(&stdout)?.trim_start_matches('\u{feff}').trim_start().chars().next();
        let may_be_json = first.is_none_or(|first| "[{\"-0123456789tfn".contains(first));
        let is_json = may_be_json && JsonText::parse(&blobs.read(&stdout)?).is_ok();
        Ok(if is_json { Self::Json(stdout) } else { Self::Text(stdout) })
    }

    /// `value` as a result, stored if it is large.
    pub fn of(value: &impl Serialize, blobs: &Blobs) -> Result<Self, EvalError> {
        let mut text = blobs.writer();
        serde_json::to_writer(&mut text, value)?;
        Ok(Self::Json(text.finish()?))
    }

    pub fn stdout(&self) -> Option<&Text> {
        match self {
            Self::Nothing => None,
            Self::Text(stdout) | Self::Json(stdout) | Self::Both { stdout, .. } => Some(stdout),
        }
    }

    pub fn json(&self) -> Option<&Text> {
        match self {
            Self::Nothing | Self::Text(_) => None,
            Self::Json(json) | Self::Both { json, .. } => Some(json),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    pub output: Output,
    /// The other fields that apply: `skipped`, `error`, `errorMessage`, `approved`, `response` and so on.
    pub fields: serde_json::Map<String, Value>,
}

impl StepResult {
    pub fn skipped() -> Self {
        Self::default().with("skipped", true)
    }

    pub fn failed(message: &str) -> Self {
        Self::default().with("error", true).with("errorMessage", message)
    }

    pub fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(field.to_owned(), value.into());
        self
    }

    pub fn is_skipped(&self) -> bool {
        self.fields.contains_key("skipped")
    }

    pub fn is_failed(&self) -> bool {
        self.fields.contains_key("error")
    }

    pub fn field(&self, name: &str) -> Datum {
        match name {
            "stdout" => self.output.stdout().cloned().map_or(Datum::Absent, Datum::String),
            "json" => self.output.json().cloned().map_or(Datum::Absent, Datum::Json),
            _ => self.fields.get(name).map_or(Datum::Absent, Datum::from),
        }
    }
}

impl From<Output> for StepResult {
    fn from(output: Output) -> Self {
        Self { output, ..Self::default() }
    }
}

/// A value of any size that a reference leads to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Datum {
    #[default]
    Absent,
    String(Text),
    /// Valid JSON text, in any layout.
    Json(Text),
}

impl Datum {
    /// This, or `other` if this is absent.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Absent { other } else { self }
    }

    /// The parsed value, unless it is absent.
    pub fn value(&self, scope: &Scope) -> Result<Option<Value>, EvalError> {
        Ok(match self {
            Self::Absent => None,
            Self::String(text) => Some(scope.read(text)?.into()),
            Self::Json(json) => Some(js::parse(&scope.read(json)?)?),
        })
    }

    /// A string as it is, null or absent as nothing, and the rest as compact JSON.
    pub fn text(&self, scope: &Scope) -> Result<Text, EvalError> {
        let json = match self {
            Self::Absent => return Ok(Text::default()),
            Self::String(text) => return Ok(text.clone()),
            Self::Json(json) => scope.read(json)?,
        };
        let json = JsonText::parse(&json)?;
        scope.collect(|out| match json.as_string() {
            Some(string) => Ok(out.write_all(string.as_bytes())?),
            None if json.is_null() => Ok(()),
            None => Ok(serde_json::to_writer(out, &json)?),
        })
    }

    /// Writes the value as compact JSON, with `null` for absent.
    pub fn write_json(&self, scope: &Scope, out: &mut dyn Write) -> Result<(), EvalError> {
        match self {
            Self::Absent => out.write_all(b"null")?,
            Self::String(text) => serde_json::to_writer(out, &scope.read(text)?)?,
            Self::Json(json) => serde_json::to_writer(out, &JsonText::parse(&scope.read(json)?)?)?,
        }
        Ok(())
    }

    /// The part at `path`. Arrays take indexes only, and nothing is inside a string.
    pub(super) fn descend(self, path: &[String], scope: &Scope) -> Result<Self, EvalError> {
        let json = match &self {
            _ if path.is_empty() => return Ok(self),
            Self::Absent | Self::String(_) => return Ok(Self::Absent),
            Self::Json(json) => scope.read(json)?,
        };
        let part = path.iter().try_fold(JsonText::parse(&json)?, |json, key| json.get(key));
        let Some(part) = part else { return Ok(Self::Absent) };
        scope.collect(|out| Ok(out.write_all(part.as_str().as_bytes())?)).map(Self::Json)
    }
}

impl From<&Value> for Datum {
    fn from(value: &Value) -> Self {
        Self::Json(js::compact(value).into())
    }
}
