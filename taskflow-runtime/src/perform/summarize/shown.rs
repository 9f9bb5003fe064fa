//! The items that a model was shown, and which of them a point is really about.

use std::collections::BTreeSet;

use serde_json::Value;
use taskflow_connectors::models::extractive::{is_english_prose, terms};
use taskflow_preflight::citations::{Evidence, Problem};

/// Fewer shared terms than this may be chance.
const TELLING_TERMS: usize = 4;
/// One item outweighs another when it shares more than this many times as many.
const OUTWEIGHS: usize = 3;
/// Even a free paraphrase keeps one term in this many.
const TERMS_FOR_ONE_FOUND: usize = 5;

/// In the order of their ids.
pub(super) struct Shown(Vec<Entry>);

struct Entry {
    /// Its place among all the items.
    index: usize,
    terms: BTreeSet<String>,
    is_english: bool,
}

impl Shown {
    /// Takes each item's index, and the fields that the model sees.
    pub fn new(items: &[(usize, Value)]) -> Self {
        let entry = |(index, fields): &(usize, Value)| {
            let is_english = is_english_prose(fields["content"].as_str().unwrap_or_default());
            Entry { index: *index, terms: terms(&words_in(fields)), is_english }
        };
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
    pub fn drawn_on(&self, text: &str, cited: &[usize]) -> Result<Vec<usize>, Problem> {
        let said = terms(text);
        let shared = |entry: &Entry| entry.terms.intersection(&said).count();
        let cited: Vec<_> =
            cited.iter().filter_map(|index| self.0.iter().find(|entry| entry.index == *index)).collect();
        let best = cited.iter().copied().map(shared).max().unwrap_or_default();
        let closest = self.0.iter().map(shared).enumerate().max_by_key(|(_, shared)| *shared);
        if let Some((place, rival)) = closest
            && rival >= TELLING_TERMS.max(said.len() * 2 / 3)
            && rival > best * OUTWEIGHS
        {
            return Err(Problem::Miscited(Evidence::id(place)));
        }
        // A translation may share no word with its source.
        let is_one_language = is_english_prose(text) && cited.iter().all(|entry| entry.is_english);
        let found = said.iter().filter(|term| cited.iter().any(|entry| entry.terms.contains(*term))).count();
        if is_one_language && found < said.len() / TERMS_FOR_ONE_FOUND {
            return Err(Problem::Unrelated);
        }
        let counts = |entry: &&Entry| shared(entry) >= TELLING_TERMS || shared(entry) * OUTWEIGHS >= best;
        Ok(cited.into_iter().filter(counts).map(|entry| entry.index).collect())
    }
}

fn words_in(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(fields) => fields.values().map(words_in).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
