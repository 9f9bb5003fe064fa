//! Values with references in them.

use serde_json::Value;

use super::{Datum, EvalError, Reference, Scope, StepRef, Template};

/// The body of an added key. Each string in it is a template, and a lone reference keeps its type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ValueTemplate(pub Value);

impl ValueTemplate {
    pub fn render(&self, scope: &Scope) -> Result<Value, EvalError> {
        render(&self.0, scope)
    }

    pub fn references(&self) -> Vec<Reference> {
        let mut found = Vec::new();
        let mut unvisited = vec![&self.0];
        while let Some(value) = unvisited.pop() {
            match value {
                Value::String(text) => {
                    found.extend(Reference::find_all(text).map(|(reference, _)| reference));
                }
                Value::Array(items) => unvisited.extend(items),
                Value::Object(fields) => unvisited.extend(fields.values()),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
            }
        }
        found
    }
}

fn render(value: &Value, scope: &Scope) -> Result<Value, EvalError> {
    match value {
        Value::String(text) => match Reference::lone(text) {
            Some(Reference::Arg(name)) if let Some(arg) = scope.args().get(&name) => Ok(arg.value.clone()),
            Some(Reference::Step(step)) if scope.result(&step.step).is_some() => {
                Ok(scope.value(&step)?.unwrap_or_default())
            }
            _ => Template::new(text).render(scope).map(Value::String),
        },
        Value::Array(items) => items.iter().map(|item| render(item, scope)).collect(),
        Value::Object(fields) => fields.iter().map(|(key, field)| Ok((key, render(field, scope)?))).collect(),
        plain => Ok(plain.clone()),
    }
}

/// A step's `stdin`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stdin {
    /// A lone reference, which keeps its type.
    Step(StepRef),
    Text(Template),
    /// Anything but a string, taken as written.
    Literal(Value),
}

impl Stdin {
    pub fn new(value: Value) -> Self {
        match value {
            Value::String(text) => match Reference::lone(&text) {
                Some(Reference::Step(step)) => Self::Step(step),
                _ => Self::Text(Template::new(text)),
            },
            literal => Self::Literal(literal),
        }
    }

    pub fn resolve(&self, scope: &Scope) -> Result<Datum, EvalError> {
        match self {
            Self::Step(step) => scope.lookup(step),
            Self::Text(template) => Ok(Datum::String(template.render(scope)?.into())),
            Self::Literal(value) => Ok(value.into()),
        }
    }
}
