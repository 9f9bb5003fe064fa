//! The args and results that a step can refer to.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Blobs, Text};

use super::{Datum, EvalError, StepRef, StepResult};
use crate::js;

/// Who supplied a value, from most trusted to least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// Written in the file, as an arg's default is. It is code.
    Author,
    /// Passed by whoever started the run. It is data.
    Argument,
    /// Produced by a step. It is data.
    Step,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arg {
    pub value: Value,
    pub origin: Origin,
}

pub type Args = IndexMap<String, Arg>;

impl Arg {
    /// What `${name}` stands for in text: JavaScript's `String(value)`, but JSON for an object.
    pub fn text(&self) -> String {
        fn element(value: &Value) -> String {
            match value {
                Value::Null => String::new(),
                Value::Array(items) => items.iter().map(element).collect::<Vec<_>>().join(","),
                other => js::text_of(other),
            }
        }
        if self.value.is_null() { "null".into() } else { element(&self.value) }
    }
}

/// Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    args: Arc<Args>,
    results: Arc<HashMap<String, Arc<Entry>>>,
    /// The results outside a loop body.
    outer: Option<Arc<Scope>>,
    blobs: Option<Blobs>,
}

#[derive(Debug)]
struct Entry {
    result: StepResult,
    /// Parts already cut from a stored output, so that a loop does not scan it once an item.
    parts: Mutex<HashMap<Vec<String>, Datum>>,
}

impl Scope {
    pub fn new(args: Args) -> Self {
        Self { args: Arc::new(args), ..Self::default() }
    }

    /// A scope that can read stored outputs. Without this, reading one is [`EvalError::Stored`].
    pub fn with_blobs(self, blobs: Blobs) -> Self {
        Self { blobs: Some(blobs), ..self }
    }

    /// A scope that sees this one's results and keeps its own to itself.
    pub fn nested(&self) -> Self {
        Self { results: Arc::default(), outer: Some(Arc::new(self.clone())), ..self.clone() }
    }

    pub fn record(&mut self, step: &str, result: StepResult) {
        let entry = Entry { result, parts: Mutex::default() };
        Arc::make_mut(&mut self.results).insert(step.to_owned(), Arc::new(entry));
    }

    pub fn args(&self) -> &Args {
        &self.args
    }

    pub fn result(&self, step: &str) -> Option<&StepResult> {
        self.entry(step).map(|entry| &entry.result)
    }

    fn entry(&self, step: &str) -> Option<&Entry> {
        self.results.get(step).map(Arc::as_ref).or_else(|| self.outer.as_ref()?.entry(step))
    }

    /// What `reference` leads to. The step must have run or been skipped.
    pub fn lookup(&self, reference: &StepRef) -> Result<Datum, EvalError> {
        let StepRef { step, path } = reference;
        let entry = self.entry(step).ok_or_else(|| EvalError::UnknownStep(step.clone()))?;
        let Some((field, keys)) = path.split_first() else { return Ok(Datum::Absent) };
        let whole =
            if field == "id" { Datum::String(step.as_str().into()) } else { entry.result.field(field) };
        if self.blobs.is_none() || !matches!(whole, Datum::Json(Text::Stored(_))) {
            return whole.descend(keys, self);
        }
        let mut parts = entry.parts.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(part) = parts.get(path) {
            return Ok(part.clone());
        }
        let part = whole.descend(keys, self)?;
        parts.insert(path.clone(), part.clone());
        Ok(part)
    }

    /// The parsed value that `reference` leads to, unless it is absent.
    pub fn value(&self, reference: &StepRef) -> Result<Option<Value>, EvalError> {
        self.lookup(reference)?.value(self)
    }

    pub fn read<'a>(&self, text: &'a Text) -> Result<Cow<'a, str>, EvalError> {
        match (text, &self.blobs) {
            (Text::Inline(text), _) => Ok(Cow::Borrowed(text)),
            (stored, Some(blobs)) => Ok(blobs.read(stored)?),
            (_, None) => Err(EvalError::Stored),
        }
    }

    /// The start of `text`, however large it is.
    pub fn head<'a>(&self, text: &'a Text) -> Result<Cow<'a, str>, EvalError> {
        self.blobs.as_ref().map_or_else(|| self.read(text), |blobs| Ok(blobs.head(text)?.into()))
    }

    /// Whatever `write` writes, stored if it is large, which takes a scope with blobs.
    pub fn collect(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<(), EvalError>,
    ) -> Result<Text, EvalError> {
        if let Some(blobs) = &self.blobs {
            let mut text = blobs.writer();
            write(&mut text)?;
            return Ok(text.finish()?);
        }
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        if bytes.len() > Text::INLINE_LIMIT {
            return Err(EvalError::Stored);
        }
        Ok(String::from_utf8_lossy(&bytes).into())
    }
}
