//! Reads an item's provenance fields, whichever step wrote them.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::{Map, Value};
use taskflow_core::{Dated, Item};
use url::{Position, Url};

use super::Reason;

const KNOWN_FIELDS: [&str; 7] = ["sourceUrl", "retrievedAt", "asOf", "title", "content", "source", "stale"];

#[derive(Debug, thiserror::Error)]
pub enum NotItems {
    #[error("the input is not JSON ({0}); pass items with `stdin: $STEP.json`")]
    Syntax(#[from] serde_json::Error),
    #[error("the input holds no items; pass a JSON array of objects with `stdin: $STEP.json`")]
    Shape,
}

/// The items in a step's output: an array, an object with an `items` array, or one object.
pub fn items_of(mut value: Value) -> Result<Vec<Value>, NotItems> {
    match value {
        Value::Array(items) => Ok(items),
        Value::Object(_) if value["items"].is_array() => items_of(value["items"].take()),
        Value::Object(_) => Ok(vec![value]),
        _ => Err(NotItems::Shape),
    }
}

/// [`items_of`] each JSON value in `text`, so that one item a line works too.
pub fn parse_items(text: &str) -> Result<Vec<Value>, NotItems> {
    let mut items = Vec::new();
    for value in serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
        items.extend(items_of(value?)?);
    }
    Ok(items)
}

/// The item with its dates in one spelling, if its provenance is valid.
pub fn verify(item: &Value, now: Timestamp) -> Result<Item, Reason> {
    let traced = Traced::read(item, now)?;
    let rest = traced.fields.iter().filter(|(name, _)| !KNOWN_FIELDS.contains(&name.as_str()));
    Ok(Item {
        source_url: traced.link().to_owned(),
        retrieved_at: traced.retrieved_at.to_string(),
        as_of: Some(traced.as_of.to_string()),
        title: traced.text("title").into_owned(),
        content: traced.text("content").into_owned(),
        source: traced.source().map(str::to_owned),
        stale: item["stale"] == true,
        rest: rest.map(|(name, value)| (name.clone(), value.clone())).collect(),
    })
}

/// An item whose three provenance fields are valid.
pub(super) struct Traced<'a> {
    pub fields: &'a Map<String, Value>,
    pub url: Url,
    pub retrieved_at: Dated,
    pub as_of: Dated,
}

impl<'a> Traced<'a> {
    pub fn read(item: &'a Value, now: Timestamp) -> Result<Self, Reason> {
        let fields = item.as_object().ok_or(Reason::NotAnObject)?;
        Ok(Self {
            fields,
            url: absolute_url(&required(fields, "sourceUrl")?)?,
            retrieved_at: past_date(fields, "retrievedAt", now)?,
            as_of: past_date(fields, "asOf", now)?,
        })
    }

    /// The field as text, or nothing.
    pub fn text(&self, name: &str) -> Cow<'a, str> {
        text_of(self.fields.get(name))
    }

    /// The URL as its source wrote it, unless that needs escaping to stay one word.
    pub fn link(&self) -> &str {
        let written = self.fields.get("sourceUrl").and_then(Value::as_str).map(str::trim);
        let is_one_word = |url: &&str| !url.contains(|c: char| c.is_whitespace() || c.is_control());
        written.filter(is_one_word).unwrap_or(self.url.as_str())
    }

    pub fn source(&self) -> Option<&'a str> {
        self.fields.get("source").and_then(Value::as_str)
    }

    /// Who published it: the named source, else the host.
    pub fn outlet(&self) -> &str {
        self.source().unwrap_or(&self.url[Position::BeforeHost..Position::AfterPort])
    }
}

pub(super) fn text_of(field: Option<&Value>) -> Cow<'_, str> {
    match field {
        None | Some(Value::Null) => "".into(),
        Some(Value::String(text)) => text.trim().into(),
        Some(other) => other.to_string().into(),
    }
}

fn required<'a>(fields: &'a Map<String, Value>, field: &'static str) -> Result<Cow<'a, str>, Reason> {
    Some(text_of(fields.get(field))).filter(|text| !text.is_empty()).ok_or_else(|| {
        let is_misspelling =
            |name: &&String| *name != field && name.replace(['_', '-', ' '], "").eq_ignore_ascii_case(field);
        match fields.keys().find(is_misspelling) {
            Some(found) => Reason::Misspelt { field, found: found.clone() },
            None => Reason::Missing { field },
        }
    })
}

fn absolute_url(text: &str) -> Result<Url, Reason> {
    let is_link = |url: &Url| {
        let after_scheme = text.get(url.scheme().len()..).unwrap_or_default();
        after_scheme.starts_with("://") && !matches!(url.scheme(), "javascript" | "vbscript" | "data")
    };
    Url::parse(text).ok().filter(is_link).ok_or(Reason::NotAbsolute)
}

fn past_date(fields: &Map<String, Value>, field: &'static str, now: Timestamp) -> Result<Dated, Reason> {
    let text = required(fields, field)?;
    let bad_date = |cause| Reason::BadDate { field, text: text.chars().take(60).collect(), cause };
    let dated: Dated = text.parse().map_err(bad_date)?;
    if dated.is_future(now) { Err(Reason::Future { field, dated }) } else { Ok(dated) }
}
