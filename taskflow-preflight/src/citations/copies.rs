//! Checks the provenance fields and links that a model copied into an answer of its own shape.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Map, Value};
use taskflow_core::Dated;

use super::{links, text};
use crate::provenance::{Dropped, verify};

const FIELDS: [&str; 3] = ["sourceUrl", "retrievedAt", "asOf"];

fn carries_provenance(value: &Value) -> bool {
    FIELDS.iter().any(|field| value.get(field).is_some())
}

/// Removes the items with invalid provenance from every list of items in `input`, and returns them.
/// An input that is itself such an item becomes null.
pub fn keep_traceable(input: &mut Value, now: Timestamp) -> Vec<Dropped> {
    let check = |item: &Value| verify(item, now).err().map(|reason| Dropped::new(item, reason));
    // `asOf` alone is too common a name to mark an item.
    let is_item = |entry: &Value| entry.get("sourceUrl").is_some() || entry.get("retrievedAt").is_some();
    let mut dropped = Vec::new();
    match input {
        Value::Array(entries) if entries.iter().any(is_item) => entries.retain(|entry| {
            let fault = check(entry);
            let is_valid = fault.is_none();
            dropped.extend(fault);
            is_valid
        }),
        Value::Object(fields) if fields.contains_key("sourceUrl") => {
            dropped.extend(check(input).inspect(|_| *input = Value::Null));
        }
        Value::Array(entries) => {
            dropped.extend(entries.iter_mut().flat_map(|entry| keep_traceable(entry, now)));
        }
        Value::Object(fields) => {
            dropped.extend(fields.values_mut().flat_map(|field| keep_traceable(field, now)));
        }
        _ => {}
    }
    dropped
}

/// The items that a model was given.
#[derive(Debug, Default)]
pub struct Originals<'a> {
    items: Vec<&'a Value>,
    by_url: HashMap<&'a str, Vec<&'a Value>>,
    /// A link is known if it is the whole of some field; one inside an article's text is not.
    links: HashSet<&'a str>,
}

impl<'a> Originals<'a> {
    /// Finds the items anywhere in the input.
    pub fn within(input: &'a Value) -> Self {
        let mut originals = Self::default();
        let mut unread = vec![input];
        while let Some(value) = unread.pop() {
            match value {
                Value::Array(entries) => unread.extend(entries),
                Value::Object(fields) => {
                    let data =
                        fields.iter().filter(|(name, _)| !matches!(name.as_str(), "title" | "content"));
                    unread.extend(data.map(|(_, field)| field));
                }
                Value::String(text) => originals.links.extend([text.trim()]),
                _ => {}
            }
            if carries_provenance(value) {
                originals.items.push(value);
            }
            if let Some(url) = value["sourceUrl"].as_str() {
                originals.by_url.entry(url.trim()).or_default().push(value);
            }
        }
        originals
    }

    /// Whether there is no item with a `sourceUrl`.
    pub fn is_empty(&self) -> bool {
        self.by_url.is_empty()
    }

    /// The answer without the list entries that are at fault, and the faults. `None` if a fault is
    /// in no list, or if a list would be left empty.
    pub fn screen(&self, mut answer: Value) -> (Option<Value>, Vec<String>) {
        let mut faults = Vec::new();
        let is_sound = self.prune(&mut answer, "", &mut faults);
        (is_sound.then_some(answer), faults)
    }

    fn prune(&self, value: &mut Value, path: &str, faults: &mut Vec<String>) -> bool {
        let fault = match value {
            Value::String(text) => self.strange_link(text).map(|link| format!("`{link}` is no item's link")),
            Value::Object(fields) => self.mismatch(fields),
            _ => None,
        };
        if let Some(fault) = fault {
            faults.push(format!("at {}: {fault}", if path.is_empty() { "/" } else { path }));
            return false;
        }
        match value {
            Value::Array(entries) => {
                let mut index = 0;
                entries.retain_mut(|entry| {
                    index += 1;
                    self.prune(entry, &format!("{path}/{}", index - 1), faults)
                });
                index == 0 || !entries.is_empty()
            }
            Value::Object(fields) => {
                let mut is_sound = true;
                for (name, field) in fields {
                    is_sound &= self.prune(field, &format!("{path}/{name}"), faults);
                }
                is_sound
            }
            _ => true,
        }
    }

    fn strange_link(&self, text: &str) -> Option<String> {
        let text = text::normalise(text);
        let is_known = |link: &str| self.links.contains(link.trim());
        let is_outlet = |name: &str| {
            let hosts = ["//", "."].map(|before| format!("{before}{}/", name.to_lowercase()));
            self.by_url.keys().any(|url| hosts.iter().any(|host| url.contains(host)))
        };
        let mut links = links::find(&text)
            .filter_map(|link| text.get(link.span).filter(|written| !(link.is_name && is_outlet(written))));
        links.find(|link| !is_known(link)).filter(|_| !is_known(&text)).map(str::to_owned)
    }

    fn mismatch(&self, fields: &Map<String, Value>) -> Option<String> {
        let copied: Vec<_> = FIELDS.iter().filter_map(|name| fields.get_key_value(*name)).collect();
        let candidates = match fields.get("sourceUrl") {
            Some(url) => {
                url.as_str().and_then(|url| self.by_url.get(url.trim())).map_or(&[][..], Vec::as_slice)
            }
            None => &self.items,
        };
        let is_original = |item: &&Value| {
            copied
                .iter()
                .all(|(name, value)| *name == "sourceUrl" || is_same_time(value, &item[name.as_str()]))
        };
        let quoted =
            || copied.iter().map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>().join(", ");
        (!copied.is_empty() && !candidates.iter().any(is_original))
            .then(|| format!("no one item has {}; copy them unchanged", quoted()))
    }
}

fn is_same_time(copy: &Value, original: &Value) -> bool {
    let read =
        |value: &Value| value.as_str().map_or_else(|| value.to_string().parse(), str::parse::<Dated>).ok();
    copy == original || read(copy).is_some_and(|copy| Some(copy) == read(original))
}
