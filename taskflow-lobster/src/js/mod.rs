//! JSON as JavaScript sees it: every number is a double, and integer keys come first.

mod coerce;
mod scan;
mod text;

use serde::{Serialize, Serializer, ser};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

pub use self::coerce::{is_truthy, parse_number, to_number, trim};
pub(crate) use self::text::DEEPEST;
pub use self::text::JsonText;

/// A value that serialises as `JSON.stringify` would write it.
#[derive(Debug, Clone, Copy)]
pub struct Js<'a>(pub &'a Value);

impl Serialize for Js<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Number(number) => serialize_number(to_f64(number), out),
            Value::Array(items) => out.collect_seq(items.iter().map(Js)),
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().map(|(key, value)| (key, Js(value))).collect();
                fields.sort_by_key(|(key, _)| key_rank(key));
                out.collect_map(fields)
            }
            plain => plain.serialize(out),
        }
    }
}

/// `JSON.parse`. A number too large for a double becomes `null`, as it would once written.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::to_value(JsonText::parse(text)?))
}

/// `JSON.stringify(value)`.
pub fn compact(value: &Value) -> String {
    serde_json::to_string(&Js(value)).unwrap_or_default()
}

/// `JSON.stringify(value, null, 2)`.
pub fn pretty(value: &Value) -> String {
    serde_json::to_string_pretty(&Js(value)).unwrap_or_default()
}

/// A string as it is, and anything else as compact JSON.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| compact(value), str::to_owned)
}

pub fn to_f64(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

/// The whole part of `number`, and 0 for one that is negative.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub fn whole(number: f64) -> usize {
    number as usize
}

/// `text.length`.
pub fn length(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// The first `units` UTF-16 units of `text`, short of splitting a character.
pub fn prefix(text: &str, units: usize) -> &str {
    let mut used = 0;
    let past = text.char_indices().find(|(_, letter)| {
        used += letter.len_utf16();
        used > units
    });
    past.map_or(text, |(at, _)| &text[..at])
}

fn serialize_number<S: Serializer>(number: f64, out: S) -> Result<S::Ok, S::Error> {
    const LARGEST_EXACT_INTEGER: f64 = 9_007_199_254_740_992.0;
    if !number.is_finite() {
        out.serialize_unit()
    } else if number.fract() == 0.0 && number.abs() <= LARGEST_EXACT_INTEGER {
        #[expect(clippy::cast_possible_truncation, reason = "a whole number within range")]
        out.serialize_i64(number as i64)
    } else {
        let digits = ryu_js::Buffer::new().format_finite(number).to_owned();
        RawValue::from_string(digits).map_err(ser::Error::custom)?.serialize(out)
    }
}

/// Sorts the keys that are array indexes first, and leaves the rest as they are.
pub(crate) fn key_rank(key: &str) -> u32 {
    index(key).unwrap_or(u32::MAX)
}

/// The array index that `key` spells, in its one canonical spelling.
pub fn index(key: &str) -> Option<u32> {
    let canonical = key == "0" || key.starts_with(|first| matches!(first, '1'..='9'));
    canonical.then(|| key.parse().ok()).flatten().filter(|&index| index != u32::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_values_are_written_alike() {
        let source = r#" {"z": [1.0, -0, 1e21, 9007199254740993, 1E400], "10": "\u00e9\/", "2": {}, "01": 1, "01": 2} "#;
        let written = r#"{"2":{},"10":"é/","z":[1,0,1e+21,9007199254740992,null],"01":2}"#;
        assert_eq!(compact(&parse(source).unwrap()), written);
        assert_eq!(JsonText::parse(source).unwrap().compact().unwrap(), written);
    }

    #[test]
    fn parts_are_found_past_brackets_and_quotes_in_strings() {
        let json = JsonText::parse(r#"{"a\"]": ["}\\", {"b": "]"}], "k": 1, "\u006b" : [ 2 , "\ud83d!" ] }"#)
            .unwrap();
        assert_eq!(json.get("a\"]").unwrap().get("1").unwrap().as_str(), r#"{"b": "]"}"#);
        assert_eq!(json.get("k").unwrap().get("1").unwrap().string().unwrap(), "\u{fffd}!");
    }

    #[test]
    fn deep_nesting_is_refused() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert!(parse(&deep).is_err());
    }
}
