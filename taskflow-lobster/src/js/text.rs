//! JSON that stays text, so that a large output is never blown up into a tree.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::de::{Deserializer, Visitor};
use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;

use super::scan::Parts;

/// As deep as `serde_json` reads.
pub(crate) const DEEPEST: usize = 128;
/// Up to this many keys, comparing each pair is quicker than hashing them.
const FEW_KEYS: usize = 16;

/// Valid JSON text, which serialises as `JSON.stringify` would write its value.
#[derive(Debug, Clone, Copy)]
pub struct JsonText<'a> {
    text: &'a str,
    depth: usize,
}

impl<'a> JsonText<'a> {
    /// The value of a field that has a place in its object but is never written. No parsed text has one.
    pub(crate) const UNDEFINED: &'static str = "undefined";

    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let raw: &RawValue = serde_json::from_str(text.trim_start_matches('\u{feff}').trim())?;
        Ok(Self::known_valid(raw.get()))
    }

    /// For one value with no space around it, such as [`as_str`](Self::as_str) gave.
    pub(crate) fn known_valid(text: &'a str) -> Self {
        Self { text, depth: 0 }
    }

    pub fn as_str(self) -> &'a str {
        self.text
    }

    pub fn is_array(self) -> bool {
        self.text.starts_with('[')
    }

    pub fn is_null(self) -> bool {
        self.text == "null"
    }

    pub fn as_string(self) -> Option<String> {
        self.string().map(Cow::into_owned)
    }

    /// A string's content. Half a surrogate pair, which a Rust string cannot hold, becomes U+FFFD.
    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let content = self.text.strip_prefix('"')?.strip_suffix('"')?;
        if !has_escape(content.as_bytes()) {
            return Some(content.into());
        }
        serde_json::Deserializer::from_str(self.text).deserialize_bytes(Lossy).ok().map(Cow::Owned)
    }

    pub fn compact(self) -> serde_json::Result<String> {
        serde_json::to_string(&self)
    }

    /// Whether it is a string or an integer that [`compact`](Self::compact) would write just as it is.
    pub(crate) fn is_plain(self) -> bool {
        const EXACT_DIGITS: usize = 15;
        match self.text.as_bytes() {
            [b'"', content @ ..] => !has_escape(content),
            digits => digits.len() <= EXACT_DIGITS && digits.iter().all(u8::is_ascii_digit),
        }
    }

    /// An object's field, or an array's element by its index.
    pub fn get(self, key: &str) -> Option<Self> {
        if self.is_array() {
            return self.elements().nth(key.parse().ok()?);
        }
        self.fields_as_written().filter(|(name, _)| name == key).last().map(|(_, value)| value)
    }

    /// Visits an array's elements in order, or any other value once.
    pub fn try_for_each<E>(self, mut visit: impl FnMut(Self) -> Result<(), E>) -> Result<(), E> {
        if self.is_array() { self.elements().try_for_each(visit) } else { visit(self) }
    }

    /// An array's elements. Nothing else has any.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        Parts::inside(self.text, '[').map(move |part| self.child(part))
    }

    /// An object's fields in JavaScript's order. A repeated key has its first place and its last value.
    pub fn fields(self) -> Vec<(Cow<'a, str>, Self)> {
        let mut fields = Vec::with_capacity(FEW_KEYS);
        fields.extend(self.fields_as_written());
        let repeats = |at: usize| fields[..at].iter().any(|(key, _)| *key == fields[at].0);
        if fields.len() > FEW_KEYS || (1..fields.len()).any(repeats) {
            fields = IndexMap::<_, _>::from_iter(fields).into_iter().collect();
        }
        fields.sort_by_key(|(key, _)| super::key_rank(key));
        fields
    }

    pub(crate) fn fields_as_written(self) -> impl Iterator<Item = (Cow<'a, str>, Self)> {
        let mut parts = Parts::inside(self.text, '{').map(move |part| self.child(part));
        std::iter::from_fn(move || Some((parts.next()?.string()?, parts.next()?)))
    }

    fn child(self, text: &'a str) -> Self {
        Self { text, depth: self.depth + 1 }
    }
}

impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.depth > DEEPEST {
            return Err(ser::Error::custom(format_args!("JSON is nested more than {DEEPEST} levels deep")));
        }
        match self.text.as_bytes() {
            [b'[', ..] => out.collect_seq(self.elements()),
            [b'{', ..] => {
                out.collect_map(self.fields().into_iter().filter(|(_, value)| value.text != Self::UNDEFINED))
            }
            [b'"', inner @ .., _] if !has_escape(inner) => out.serialize_str(&self.text[1..=inner.len()]),
            [b'"', ..] => match serde_json::from_str::<String>(self.text) {
                Ok(string) => out.serialize_str(&string),
                // Half a surrogate pair, which JavaScript keeps.
                Err(_) => {
                    RawValue::from_string(self.text.to_owned()).map_err(ser::Error::custom)?.serialize(out)
                }
            },
            b"null" => out.serialize_unit(),
            b"true" | b"false" => out.serialize_bool(self.text == "true"),
            _ => super::serialize_number(self.text.parse().map_err(ser::Error::custom)?, out),
        }
    }
}

#[expect(clippy::unnecessary_fold, reason = "most strings are short, and stopping early costs a branch")]
fn has_escape(bytes: &[u8]) -> bool {
    bytes.iter().fold(false, |found, &byte| found || byte == b'\\')
}

struct Lossy;

impl Visitor<'_> for Lossy {
    type Value = String;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        // Each half arrives as three invalid bytes, of which only the first is 0xED.
        let mark = |invalid: &[u8]| if invalid == [0xED] { "\u{fffd}" } else { "" };
        Ok(bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), mark(chunk.invalid())]).collect())
    }
}
