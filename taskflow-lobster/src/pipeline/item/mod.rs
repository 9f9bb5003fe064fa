//! What flows through a pipeline.

mod convert;
mod text;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::value::RawValue;

pub(super) use self::text::joined_strings;
use crate::js::{self, JsonText};

/// A JSON value, or JavaScript's `undefined`, which drops out of objects and is `null` elsewhere.
///
/// It is a stretch of the text that it was read from, so splitting, filtering and sorting copy nothing.
#[derive(Debug, Clone, Default)]
pub(super) struct Item {
    source: Option<Arc<String>>,
    span: Range<usize>,
}

/// An object of anything that converts to an [`Item`]. A field that is `None` is left out.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::pipeline::item::Item::object([$(($key, $crate::pipeline::item::Item::from($value))),*])
    };
}
pub(super) use object;

impl Item {
    pub fn parse(text: String) -> serde_json::Result<Self> {
        let span = span_of(JsonText::parse(&text)?.as_str(), &text);
        Ok(Self { source: Some(text.into()), span })
    }

    /// An array's elements, or any other value alone. One pass both checks the text and splits it.
    pub fn parse_all(text: String) -> serde_json::Result<Vec<Self>> {
        let source = Arc::new(text);
        let element =
            |raw: &RawValue| Self { span: span_of(raw.get(), &source), source: Some(Arc::clone(&source)) };
        match serde_json::from_str::<Vec<&RawValue>>(&source) {
            Ok(elements) => Ok(elements.into_iter().map(element).collect()),
            Err(_) => Self::parse(Arc::unwrap_or_clone(source)).map(Self::spread),
        }
    }

    /// The items that `write` makes of these, as JSON. They share one text. Writing nothing makes an absent one.
    pub fn rewrite<'a>(items: &'a [Self], mut write: impl FnMut(&'a Self, &mut String)) -> Vec<Self> {
        let mut text = String::new();
        let span = |item| {
            let start = text.len();
            write(item, &mut text);
            start..text.len()
        };
        let spans: Vec<_> = items.iter().map(span).collect();
        let source = Arc::new(text);
        spans
            .into_iter()
            .map(|span| Self { source: (!span.is_empty()).then(|| Arc::clone(&source)), span })
            .collect()
    }

    pub fn null() -> Self {
        Self::known_valid("null".into())
    }

    /// A key that is repeated keeps its first place and takes its last value.
    pub fn object<K: AsRef<str>>(fields: impl IntoIterator<Item = (K, Self)>) -> Self {
        let fields: Vec<_> = fields.into_iter().map(|(key, value)| (quoted(key.as_ref()), value)).collect();
        let mut text = String::new();
        write_object(&mut text, fields.iter().map(|(key, value)| (key, value.json())));
        Self::known_valid(text)
    }

    pub fn array(items: &[Self]) -> Self {
        let elements: Vec<_> = items.iter().map(Self::raw).collect();
        Self::known_valid(format!("[{}]", elements.join(",")))
    }

    /// The only item, else the array of them.
    pub fn gather(items: &[Self]) -> Self {
        if let [only] = items { only.clone() } else { Self::array(items) }
    }

    fn known_valid(text: String) -> Self {
        Self { span: 0..text.len(), source: Some(text.into()) }
    }

    /// `None` if it is absent.
    pub fn json(&self) -> Option<JsonText<'_>> {
        Some(JsonText::known_valid(self.source.as_ref()?.get(self.span.clone())?))
    }

    fn raw(&self) -> &str {
        self.json().map_or("null", JsonText::as_str)
    }

    /// A value inside this one.
    pub fn part(&self, part: JsonText<'_>) -> Self {
        if part.as_str() == JsonText::UNDEFINED {
            return Self::default();
        }
        let span = self.source.as_ref().map(|source| span_of(part.as_str(), source)).unwrap_or_default();
        Self { source: self.source.clone(), span }
    }

    pub fn is_absent(&self) -> bool {
        self.source.is_none()
    }

    /// Whether it is null or absent.
    pub fn is_nothing(&self) -> bool {
        self.raw() == "null"
    }

    pub fn is_object(&self) -> bool {
        self.raw().starts_with('{')
    }

    pub fn is_array(&self) -> bool {
        self.raw().starts_with('[')
    }

    pub fn is_container(&self) -> bool {
        self.is_object() || self.is_array()
    }

    pub fn is_true(&self) -> bool {
        self.raw() == "true"
    }

    pub fn is_truthy(&self) -> bool {
        !matches!(self.raw(), "null" | "false" | "\"\"") && self.number() != Some(0.0)
    }

    pub fn string(&self) -> Option<Cow<'_, str>> {
        self.json()?.string()
    }

    pub fn number(&self) -> Option<f64> {
        self.raw().parse().ok()
    }

    /// JavaScript's `??`.
    pub fn or(self, other: impl Into<Self>) -> Self {
        if self.is_nothing() { other.into() } else { self }
    }

    /// An array's elements. Nothing else has any.
    pub fn elements(&self) -> impl Iterator<Item = Self> {
        self.json().into_iter().flat_map(JsonText::elements).map(|element| self.part(element))
    }

    /// An array's elements, or any other value alone.
    pub fn spread(self) -> Vec<Self> {
        if self.is_array() { self.elements().collect() } else { vec![self] }
    }

    pub fn fields(&self) -> impl Iterator<Item = (Cow<'_, str>, Self)> {
        self.json().into_iter().flat_map(JsonText::fields).map(|(key, value)| (key, self.part(value)))
    }

    /// This object with one more field, or a new value for one.
    pub fn with(&self, key: &str, value: impl Into<Self>) -> Self {
        Self::object(self.fields().chain([(key.into(), value.into())]))
    }

    /// JavaScript's `item[key]`: arrays and strings have indexes and a `length`.
    pub fn get(&self, key: &str) -> Self {
        let index = || js::index(key).map(|index| index as usize);
        if let Some(object) = self.json().filter(|_| self.is_object()) {
            return object.get(key).map(|value| self.part(value)).unwrap_or_default();
        }
        let found = match self.string() {
            Some(string) if key == "length" => Some(js::length(&string).into()),
            Some(string) => (index().and_then(|index| string.encode_utf16().nth(index)))
                .map(|unit| String::from_utf16_lossy(&[unit]).into()),
            None if self.is_array() && key == "length" => Some(self.elements().count().into()),
            None => index().and_then(|index| self.elements().nth(index)),
        };
        found.unwrap_or_default()
    }

    /// What is at a dotted path. The empty path leads to the item itself.
    pub fn at(&self, path: &str) -> Self {
        if !path.is_empty() && path.bytes().all(|byte| byte != b'.') {
            return self.get(path);
        }
        path.split('.').filter(|key| !key.is_empty()).fold(self.clone(), |item, key| item.get(key))
    }
}

fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// The keys are [`quoted`] already. An absent field keeps its place, since a table gives it a column.
pub(super) fn write_object<'a>(
    out: &mut String,
    fields: impl Iterator<Item = (&'a String, Option<JsonText<'a>>)>,
) {
    out.push('{');
    for (at, (key, value)) in fields.enumerate() {
        if at > 0 {
            out.push(',');
        }
        out.push_str(key);
        out.push(':');
        out.push_str(value.map_or(JsonText::UNDEFINED, JsonText::as_str));
    }
    out.push('}');
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}
