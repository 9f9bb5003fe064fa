//! What flows through a pipeline.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use taskflow_core::Failure;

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

    pub fn null() -> Self {
        Self::known_valid("null".into())
    }

    /// A key that is repeated keeps its first place and takes its last value.
    pub fn object<K: AsRef<str>>(fields: impl IntoIterator<Item = (K, Self)>) -> Self {
        let mut text = String::from("{");
        for (key, value) in fields {
            // An absent field still has a column in a table.
            let value = value.json().map_or(JsonText::UNDEFINED, JsonText::as_str);
            text.extend([if text.len() > 1 { "," } else { "" }, &quoted(key.as_ref()), ":", value]);
        }
        Self::known_valid(text + "}")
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
        let found = match self.string() {
            Some(string) if key == "length" => Some(js::length(&string).into()),
            Some(string) => (index().and_then(|index| string.encode_utf16().nth(index)))
                .map(|unit| String::from_utf16_lossy(&[unit]).into()),
            None if self.is_array() && key == "length" => Some(self.elements().count().into()),
            None if self.is_array() => index().and_then(|index| self.elements().nth(index)),
            None => self.json().and_then(|json| json.get(key)).map(|value| self.part(value)),
        };
        found.unwrap_or_default()
    }

    /// What is at a dotted path. The empty path leads to the item itself.
    pub fn at(&self, path: &str) -> Self {
        path.split('.').filter(|key| !key.is_empty()).fold(self.clone(), |item, key| item.get(key))
    }

    pub fn value(&self) -> Result<Value, Failure> {
        js::parse(&self.compact()).map_err(Failure::permanent)
    }

    /// `JSON.stringify(item)`. What is nested too deeply for that stays as it was written.
    pub fn compact(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| self.raw().into())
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
pub(super) fn joined_strings(items: &[Item]) -> Option<String> {
    Some(items.iter().map(Item::string).collect::<Option<Vec<_>>>()?.join("\n"))
}

fn span_of(part: &str, whole: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(out)
    }
}

impl From<&str> for Item {
    fn from(text: &str) -> Self {
        Self::known_valid(quoted(text))
    }
}

impl From<String> for Item {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<&Self> for Item {
    fn from(item: &Self) -> Self {
        item.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Item {
    fn from(value: Option<T>) -> Self {
        value.map(T::into).unwrap_or_default()
    }
}

impl<T: Into<Self>> FromIterator<T> for Item {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::array(&elements.into_iter().map(T::into).collect::<Vec<_>>())
    }
}

macro_rules! from_json {
    ($($source:ty),*) => {$(
        impl From<$source> for Item {
            fn from(value: $source) -> Self {
                Self::known_valid(Value::from(value).to_string())
            }
        }
    )*};
}
from_json!(bool, usize, f64, Value);
