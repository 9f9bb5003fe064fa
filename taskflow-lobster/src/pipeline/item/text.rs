//! The ways to read an item as text or as a number, most of them JavaScript's.

use std::borrow::Cow;
use std::io::Write;

use serde_json::Value;
use taskflow_core::Failure;

use super::Item;
use crate::js::{self, JsonText};

impl Item {
    pub fn value(&self) -> Result<Value, Failure> {
        js::parse(&self.compact()).map_err(Failure::permanent)
    }

    /// `JSON.stringify(item)`. What is nested too deeply for that stays as it was written.
    pub fn compact(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| self.raw().into())
    }

    /// Equal for equal values. Absent is not null.
    pub fn identity(&self) -> Option<Cow<'_, str>> {
        self.json().map(|json| if json.is_plain() { json.as_str().into() } else { self.compact().into() })
    }

    /// Writes it as JSON in any layout, which is quicker than compact JSON.
    pub fn write(&self, out: &mut impl Write) -> serde_json::Result<()> {
        let is_shallow = self.raw().len() <= 2 * js::DEEPEST;
        if is_shallow && !self.raw().contains(JsonText::UNDEFINED) {
            return out.write_all(self.raw().as_bytes()).map_err(serde_json::Error::io);
        }
        serde_json::to_writer(out, self)
    }

    /// Like [`compact`](Self::compact), indented.
    pub fn pretty(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_else(|_| self.raw().into())
    }

    /// Like [`compact`](Self::compact), with every object's keys in order, so that equal values read alike.
    pub fn canonical(&self) -> String {
        self.sorted(0).compact()
    }

    fn sorted(&self, depth: usize) -> Self {
        if depth > js::DEEPEST || !self.is_container() {
            return self.clone();
        }
        if self.is_array() {
            return Self::array(
                &self.elements().map(|element| element.sorted(depth + 1)).collect::<Vec<_>>(),
            );
        }
        let mut fields: Vec<_> = self.fields().map(|(key, value)| (key, value.sorted(depth + 1))).collect();
        fields.sort_by(|(one, _), (other, _)| one.encode_utf16().cmp(other.encode_utf16()));
        Self::object(fields)
    }

    /// A string as it is, and anything else as compact JSON.
    pub fn line(&self) -> Cow<'_, str> {
        self.string().unwrap_or_else(|| self.compact().into())
    }

    /// Like [`line`](Self::line), with nothing for null and absent.
    pub fn text(&self) -> Cow<'_, str> {
        if self.is_nothing() { "".into() } else { self.line() }
    }

    /// JavaScript's `String(item)`.
    pub fn to_js_string(&self) -> Cow<'_, str> {
        self.js_string_at(0)
    }

    /// JavaScript's `String(item ?? "")`.
    pub fn to_js_text(&self) -> Cow<'_, str> {
        if self.is_nothing() { "".into() } else { self.to_js_string() }
    }

    fn js_string_at(&self, depth: usize) -> Cow<'_, str> {
        let element = |item: Self| {
            let is_blank = item.is_nothing() || depth > js::DEEPEST;
            if is_blank { String::new() } else { item.js_string_at(depth + 1).into_owned() }
        };
        match self.number() {
            Some(number) => ryu_js::Buffer::new().format(number).to_owned().into(),
            None if self.is_absent() => "undefined".into(),
            None if self.is_object() => "[object Object]".into(),
            None if self.is_array() => self.elements().map(element).collect::<Vec<_>>().join(",").into(),
            None => self.line(),
        }
    }

    /// JavaScript's `Number(item)`.
    pub fn to_js_number(&self) -> f64 {
        self.number().unwrap_or_else(|| match self.json().map(JsonText::as_str) {
            Some("null" | "false") => 0.0,
            Some("true") => 1.0,
            _ => js::to_number(&self.to_js_string()),
        })
    }
}

/// The items, if every one is a string, with a line break between each two.
pub(in crate::pipeline) fn joined_strings(items: &[Item]) -> Option<String> {
    Some(items.iter().map(Item::string).collect::<Option<Vec<_>>>()?.join("\n"))
}
