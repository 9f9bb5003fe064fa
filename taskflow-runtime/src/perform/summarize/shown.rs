//! The items that a model was shown, and which of them a point is really about.

use std::collections::BTreeSet;

use serde_json::Value;
use taskflow_connectors::models::extractive::terms;
use taskflow_preflight::citations::{Evidence, Problem};

/// Fewer shared terms than this may be chance.
const TELLING_TERMS: usize = 4;
/// One item outweighs another when it shares more than this many times as many.
const OUTWEIGHS: usize = 3;

/// In the order of their ids.
pub(super) struct Shown(Vec<Entry>);

struct Entry {
    /// Its place among all the items.
    index: usize,
    terms: BTreeSet<String>,
}

impl Shown {
    /// Takes each item's index, and the fields that the model sees.
    pub fn new(items: &[(usize, Value)]) -> Self {
        let entry =
            |(index, fields): &(usize, Value)| Entry { index: *index, terms: terms(&words_in(fields)) };
        Self(items.iter().map(entry).collect())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The indices of the items with these ids.
    pub fn cited(&self, ids: &[String]) -> Result<Vec<usize>, Problem> {
        let index = |id: &String| {
            let entry = Evidence::index(id).and_then(|place| self.0.get(place));
            entry.map(|entry| entry.index).ok_or_else(|| Problem::UnknownItem(id.clone()))
        };
        ids.iter().map(index).collect()
    }

    /// Those of `cited` that `text` draws on. Small models cite items at random, and a reader would follow the link.
    ///
    /// Items are only compared with each other, since a translation may share no word with its source.
    pub fn drawn_on(&self, text: &str, cited: &[usize]) -> Result<Vec<usize>, Problem> {
        let said = terms(text);
        let shared = |entry: &Entry| entry.terms.intersection(&said).count();
        let shared_with = |index: &usize| self.0.iter().find(|entry| entry.index == *index).map_or(0, shared);
        let best = cited.iter().map(shared_with).max().unwrap_or_default();
        let closest = self.0.iter().map(shared).enumerate().max_by_key(|(_, shared)| *shared);
        if let Some((place, rival)) = closest
            && rival >= TELLING_TERMS.max(said.len() * 2 / 3)
            && rival > best * OUTWEIGHS
        {
            return Err(Problem::Miscited(Evidence::id(place)));
        }
        let counts =
            |index: &usize| shared_with(index) >= TELLING_TERMS || shared_with(index) * OUTWEIGHS >= best;
        Ok(cited.iter().copied().filter(counts).collect())
    }
}

fn words_in(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(fields) => fields.values().map(words_in).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
