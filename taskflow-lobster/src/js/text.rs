//! JSON that stays text, so that a large output is never blown up into a tree.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{self, Deserializer, SeqAccess, Visitor};
use serde::ser::{self, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// As deep as `serde_json` reads.
const DEEPEST: usize = 128;

/// Valid JSON text, which serialises as `JSON.stringify` would write its value.
#[derive(Debug, Clone, Copy)]
pub struct JsonText<'a> {
    text: &'a str,
    depth: usize,
}

impl<'a> JsonText<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let raw: &RawValue = serde_json::from_str(text.trim_start_matches('\u{feff}').trim())?;
        Ok(Self { text: raw.get(), depth: 0 })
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
        self.text.starts_with('"').then(|| serde_json::from_str(self.text).ok())?
    }

    pub fn compact(self) -> serde_json::Result<String> {
        serde_json::to_string(&self)
    }

    /// An object's field, or an array's element by its index.
    pub fn get(self, key: &str) -> Option<Self> {
        if !self.is_array() {
            return self.fields().ok()?.get(key).map(|raw| self.child(raw));
        }
        let mut left = key.parse::<usize>().ok()?;
        // The walk ends early by failing with what it was looking for.
        let walk = self.try_for_each(|element| {
            left = left.checked_sub(1).ok_or(element)?;
            Ok(())
        });
        walk.err()
    }

    /// Visits an array's elements in order, or any other value once.
    pub fn try_for_each<E>(self, mut visit: impl FnMut(Self) -> Result<(), E>) -> Result<(), E> {
        if !self.is_array() {
            return visit(self);
        }
        let mut outcome = Ok(());
        let elements = Elements(|raw| {
            outcome = visit(self.child(raw));
            outcome.is_ok()
        });
        // The text is valid, so the only error is the one that stopping early causes.
        let _ = serde_json::Deserializer::from_str(self.text).deserialize_seq(elements);
        outcome
    }

    fn fields(self) -> serde_json::Result<IndexMap<String, &'a RawValue>> {
        serde_json::from_str(self.text)
    }

    fn child(self, raw: &'a RawValue) -> Self {
        Self { text: raw.get(), depth: self.depth + 1 }
    }
}

impl Serialize for JsonText<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if self.depth > DEEPEST {
            return Err(ser::Error::custom(format_args!("JSON is nested more than {DEEPEST} levels deep")));
        }
        match self.text.as_bytes() {
            [b'[', ..] => {
                let mut elements = out.serialize_seq(None)?;
                self.try_for_each(|element| elements.serialize_element(&element))?;
                elements.end()
            }
            [b'{', ..] => {
                let fields = self.fields().map_err(ser::Error::custom)?;
                super::serialize_fields(fields.iter().map(|(key, raw)| (key, self.child(raw))), out)
            }
            [b'"', inner @ .., _] if !inner.contains(&b'\\') => {
                out.serialize_str(&self.text[1..=inner.len()])
            }
            [b'"', ..] => match self.as_string() {
                Some(string) => out.serialize_str(&string),
                // Half a surrogate pair, which JavaScript keeps and a Rust string cannot.
                None => {
                    RawValue::from_string(self.text.to_owned()).map_err(ser::Error::custom)?.serialize(out)
                }
            },
            b"null" => out.serialize_unit(),
            b"true" | b"false" => out.serialize_bool(self.text == "true"),
            _ => super::serialize_number(self.text.parse().map_err(ser::Error::custom)?, out),
        }
    }
}

/// Hands each element to a closure, until that returns false.
struct Elements<F>(F);

impl<'a, F: FnMut(&'a RawValue) -> bool> Visitor<'a> for Elements<F> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element()? {
            if !self.0(element) {
                return Err(de::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
