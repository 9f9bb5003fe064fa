//! Pure computations on step results, which the driver does for the machine when a result is stored.

use std::io::Write;
use std::sync::Arc;

use serde_json::{Value, to_value};
use taskflow_core::{Blobs, Text};

use super::child::Call;
use super::site::Site;
use super::{Answer, GateDefaults, question};
use crate::expr::{Condition, Datum, EvalError, Items, Output, Scope, Stdin, StepRef, Template};
use crate::js::{self, JsonText};
use crate::workflow::{Child, Input, Step};

const MOST_LOOP_ITEMS: usize = 1_000_000;

#[derive(Debug, Clone)]
pub struct Query {
    pub(super) scope: Scope,
    pub(super) subject: Subject,
}

#[derive(Debug, Clone)]
pub(super) enum Subject {
    Condition(Condition),
    Text(Template),
    /// The result of a step that has no action.
    Stdin(Option<Stdin>),
    /// A result for each element of an array.
    Elements(StepRef),
    /// The JSON text of a loop's or group's result.
    Assemble(Shape),
    Call(Site, Child),
    ChildOutput(Datum),
    Approval(Arc<Step>, Output, GateDefaults),
    Input {
        input: Input,
        stdin: Option<Stdin>,
        previous: Datum,
        envelope_bytes: Option<usize>,
    },
}

impl Subject {
    pub fn purpose(&self) -> &'static str {
        match self {
            Self::Condition(_) => "when",
            Self::Text(_) => "text",
            Self::Stdin(_) => "stdin",
            Self::Elements(_) => "items",
            Self::Assemble(_) | Self::ChildOutput(_) => "result",
            Self::Call(..) => "call",
            Self::Approval(..) | Self::Input { .. } => "question",
        }
    }
}

impl Query {
    /// Reads, and may write, the flow's stored outputs.
    pub fn answer(mut self, blobs: Blobs) -> Answer {
        self.scope = self.scope.with_blobs(blobs);
        Answer::Evaluated(self.compute().map_err(|error| error.to_string()))
    }

    pub(super) fn compute(&self) -> Result<Value, EvalError> {
        let scope = &self.scope;
        let resolve = |stdin: &Option<Stdin>| stdin.as_ref().map(|stdin| stdin.resolve(scope)).transpose();
        Ok(match &self.subject {
            Subject::Condition(condition) => condition.holds(scope)?.into(),
            Subject::Text(template) => template.render(scope)?.into(),
            Subject::Stdin(stdin) => to_value(pass_through(&resolve(stdin)?.unwrap_or_default(), scope)?)?,
            Subject::Elements(array) => to_value(elements(array, scope)?)?,
            Subject::Assemble(shape) => to_value(scope.collect(|out| shape.write(scope, out))?)?,
            Subject::Call(site, child) => to_value(Call::new(site, child, scope)?)?,
            Subject::ChildOutput(output) => to_value(child_output(output, scope)?)?,
            Subject::Approval(step, output, defaults) => {
                to_value(question::approval(step, output, defaults, scope)?)?
            }
            Subject::Input { input, stdin, previous, envelope_bytes } => {
                let subject = resolve(stdin)?.unwrap_or_else(|| previous.clone());
                to_value(question::input(input, &subject, *envelope_bytes, scope)?)?
            }
        })
    }
}

/// `stdin` as if a program had printed it.
fn pass_through(stdin: &Datum, scope: &Scope) -> Result<Output, EvalError> {
    let text = stdin.text(scope)?;
    Ok(match JsonText::parse(&scope.read(&text)?) {
        Ok(_) => Output::Json(text.clone()),
        Err(_) if text.is_empty() => Output::Nothing,
        Err(_) => Output::Text(text.clone()),
    })
}

fn elements(reference: &StepRef, scope: &Scope) -> Result<Vec<Output>, EvalError> {
    let refuse = |problem: &str| EvalError::Refused(format!("for_each: {reference} {problem}"));
    let Datum::Json(json) = scope.lookup(reference)? else {
        return Err(refuse("is not JSON; point it at an array, such as a step's `.json`"));
    };
    let json = scope.read(&json)?;
    let array = JsonText::parse(&json)?;
    if !array.is_array() {
        return Err(refuse("is not an array; point it at one"));
    }
    let mut elements = Vec::new();
    array.try_for_each(|element| {
        if elements.len() == MOST_LOOP_ITEMS {
            return Err(refuse(&format!("has more than {MOST_LOOP_ITEMS} items, which is the limit")));
        }
        elements.push(result_of(element, scope)?);
        Ok(())
    })?;
    Ok(elements)
}

/// A child's one output item, else the array of them.
fn child_output(output: &Datum, scope: &Scope) -> Result<Output, EvalError> {
    match output.items(scope)? {
        Items::Json(json) if !Items::Json(json.as_ref().into()).is_empty() => {
            let json = JsonText::parse(&json)?;
            let only = json.get("0").filter(|_| json.is_array() && json.get("1").is_none());
            match only.unwrap_or(json) {
                null if null.is_null() => Ok(Output::Both { stdout: Text::default(), json: "null".into() }),
                value => result_of(value, scope),
            }
        }
        Items::String(_) => {
            let json = scope.collect(|out| output.write_json(scope, out))?;
            Ok(Output::Both { stdout: output.text(scope)?, json })
        }
        _ => Ok(Output::Both { stdout: Text::default(), json: "[]".into() }),
    }
}

/// A result whose `.json` is `value`, and whose `.stdout` is that as text.
fn result_of(value: JsonText, scope: &Scope) -> Result<Output, EvalError> {
    let json = scope.collect(|out| Ok(serde_json::to_writer(out, &value)?))?;
    let Some(string) = value.as_string() else { return Ok(Output::Json(json)) };
    Ok(Output::Both { stdout: scope.collect(|out| Ok(out.write_all(string.as_bytes())?))?, json })
}

/// JSON whose leaves may be stored.
#[derive(Debug, Clone)]
pub(super) enum Shape {
    Value(Datum),
    Array(Vec<Shape>),
    /// Absent fields drop out.
    Object(Vec<(String, Shape)>),
}

impl Shape {
    fn write(&self, scope: &Scope, out: &mut dyn Write) -> Result<(), EvalError> {
        let (open, close, parts): (_, _, Vec<_>) = match self {
            Self::Value(value) => return value.write_json(scope, out),
            Self::Array(items) => (b"[", b"]", items.iter().map(|item| (None, item)).collect()),
            Self::Object(fields) => {
                let present = fields.iter().filter(|(_, value)| !matches!(value, Self::Value(Datum::Absent)));
                let mut present: Vec<_> = present.collect();
                present.sort_by_key(|(key, _)| js::key_rank(key));
                (b"{", b"}", present.into_iter().map(|(key, value)| (Some(key), value)).collect())
            }
        };
        out.write_all(open)?;
        for (index, (key, part)) in parts.into_iter().enumerate() {
            out.write_all(if index == 0 { b"" } else { b"," })?;
            if let Some(key) = key {
                serde_json::to_writer(&mut *out, key)?;
                out.write_all(b":")?;
            }
            part.write(scope, out)?;
        }
        Ok(out.write_all(close)?)
    }
}
