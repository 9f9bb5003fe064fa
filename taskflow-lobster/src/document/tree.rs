//! JSON values that remember where they were written.

use std::rc::Rc;

use serde_json::Value;

use crate::js;
use crate::workflow::Span;

/// Cheap to clone, so that an alias shares what it names.
#[derive(Debug, Clone)]
pub struct Node {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[Entry]>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: Rc<str>,
    pub key_span: Span,
    pub value: Node,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn text(&self) -> Option<&str> {
        if let Kind::Text(text) = &self.kind { Some(text) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        if let Kind::Number(number) = self.kind { Some(number) } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Kind::List(items) = &self.kind { Some(items) } else { None }
    }

    pub fn entries(&self) -> Option<&[Entry]> {
        if let Kind::Map(entries) = &self.kind { Some(entries) } else { None }
    }

    /// The value of `key`, in any letter case.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries()?.iter().find(|entry| entry.key.eq_ignore_ascii_case(key)).map(|entry| &entry.value)
    }

    pub fn to_value(&self) -> Value {
        match &self.kind {
            Kind::Null => Value::Null,
            Kind::Bool(flag) => (*flag).into(),
            // By way of JavaScript's spelling, a whole number becomes an integer and infinity null.
            Kind::Number(number) => js::parse(&js::compact(&(*number).into())).unwrap_or_default(),
            Kind::Text(text) => text.as_ref().into(),
            Kind::List(items) => items.iter().map(Self::to_value).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|entry| (entry.key.as_ref(), entry.value.to_value())).collect()
            }
        }
    }

    /// Calls `visit` with each string in this value and the place where it was written.
    pub fn each_text(&self, visit: &mut impl FnMut(&str, &Span)) {
        match &self.kind {
            Kind::Text(text) => visit(text, &self.span),
            Kind::List(items) => items.iter().for_each(|item| item.each_text(visit)),
            Kind::Map(entries) => entries.iter().for_each(|entry| entry.value.each_text(visit)),
            Kind::Null | Kind::Bool(_) | Kind::Number(_) => {}
        }
    }

    /// For a message about a value of the wrong kind.
    pub fn describe(&self) -> String {
        match &self.kind {
            Kind::Null => "empty".into(),
            Kind::Bool(flag) => format!("`{flag}`"),
            Kind::Number(number) => format!("the number {number}"),
            Kind::Text(text) if text.trim().is_empty() => "blank".into(),
            Kind::Text(text) => format!("the text {:?}", js::prefix(text, 40)),
            Kind::List(items) if items.is_empty() => "an empty list".into(),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "a mapping".into(),
        }
    }
}

impl Entry {
    /// The key and its value.
    pub fn span(&self) -> Span {
        self.key_span.start..self.value.span.end.max(self.key_span.end)
    }
}
