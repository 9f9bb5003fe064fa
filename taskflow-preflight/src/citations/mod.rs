//! Whether what a model wrote is borne out by the items that it cites.
//!
//! ```
//! use taskflow_core::Item;
//! use taskflow_preflight::citations::Evidence;
//!
//! let item = Item {
//!     source_url: "https://bank.example/rates".into(),
//!     as_of: Some("2026-03-02".into()),
//!     content: "Reserves rose to $1,284 million.".into(),
//!     ..Item::default()
//! };
//! let evidence = Evidence::new(vec![item], "2026-03-02T12:00Z[UTC]".parse()?);
//!
//! assert!(evidence.ground("Reserves reached $1.3bn on 2 March.", &[0]).is_ok());
//! assert!(evidence.ground("Reserves reached $1.5bn.", &[0]).is_err());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copies;
mod dates;
mod facts;
mod figures;
mod links;
mod number;
#[cfg(test)]
mod tests;
mod text;
mod words;

use std::sync::{LazyLock, OnceLock};

use jiff::ZonedDateTime;
use jiff::civil::Date;
use regex::Regex;
use serde_json::Value;
use taskflow_core::{Item, Point, Source};
use url::Url;

pub use copies::{Originals, keep_traceable};
use facts::Facts;
use links::LINK_MARK;
pub use links::without_links;

const MAX_POINT_CHARS: usize = 1200;

/// Why a point may not be delivered, in words that a model can act on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("it says nothing about the items")]
    Empty,
    #[error("it is over {MAX_POINT_CHARS} characters")]
    TooLong,
    #[error("it cites no item")]
    Uncited,
    #[error("there is no item `{0}`")]
    UnknownItem(String),
    #[error("it is about item `{0}`, which it does not cite")]
    Miscited(String),
    #[error("what it says is not in the items that it cites")]
    Unrelated,
    #[error("it holds the link or address `{0}`")]
    Link(String),
    #[error("the date `{0}` is not that of an item it cites, nor in one")]
    Date(String),
    #[error("the figure `{0}` is in no item that it cites")]
    Figure(String),
}

/// The items that may be cited.
#[derive(Debug)]
pub struct Evidence {
    items: Vec<Item>,
    /// Read when an item is first cited.
    facts: Vec<OnceLock<Facts>>,
    tampered: Vec<String>,
    now: ZonedDateTime,
}

impl Evidence {
    /// Takes items with valid provenance, and clears their text of links and of instructions to a model.
    pub fn new(mut items: Vec<Item>, now: ZonedDateTime) -> Self {
        let tampered =
            items.iter_mut().filter_map(|item| clear(item).then(|| item.source_url.clone())).collect();
        Self { facts: items.iter().map(|_| OnceLock::new()).collect(), items, tampered, now }
    }

    /// What a model calls the item at this index.
    pub fn id(index: usize) -> String {
        format!("S{}", index + 1)
    }

    /// The index that an id stands for.
    pub fn index(id: &str) -> Option<usize> {
        id.trim().trim_start_matches(['S', 's']).parse::<usize>().ok()?.checked_sub(1)
    }

    /// The items as a summariser may see them.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The `sourceUrl` of each item from which an instruction was removed.
    pub fn tampered(&self) -> &[String] {
        &self.tampered
    }

    /// The day of the item where the readers are.
    pub fn day_of(&self, item: &Item) -> Option<Date> {
        facts::day_of(item, self.now.time_zone())
    }

    /// The point, with the items at these indices as its sources, if it holds no link, and no date or figure that they lack.
    pub fn ground(&self, text: &str, cited: &[usize]) -> Result<Point, Vec<Problem>> {
        let text = without_ids(&taskflow_core::one_line(&text::normalise(text)));
        if text.chars().count() > MAX_POINT_CHARS {
            return Err(vec![Problem::TooLong]);
        }
        if !text.contains(char::is_alphabetic) || text::is_excuse(&text) {
            return Err(vec![Problem::Empty]);
        }
        let facts: Vec<_> = cited.iter().filter_map(|index| self.facts(*index)).collect();
        if facts.is_empty() {
            return Err(vec![Problem::Uncited]);
        }
        let links = links::find(&text).filter_map(|link| text.get(link.span));
        let mut problems: Vec<_> =
            links.chain(text.matches(LINK_MARK)).map(|link| Problem::Link(link.into())).collect();
        problems.extend(facts::unsupported(&without_links(&text), self.now.date(), &facts));
        problems.dedup();
        if problems.is_empty() { Ok(self.quote(text, cited)) } else { Err(problems) }
    }

    /// A point whose text was taken from the items at these indices, and so needs no check.
    pub fn quote(&self, text: String, cited: &[usize]) -> Point {
        let mut sources = Vec::new();
        for source in cited.iter().filter_map(|index| self.items.get(*index)).map(source_of) {
            if !sources.contains(&source) {
                sources.push(source);
            }
        }
        Point { text, sources }
    }

    fn facts(&self, index: usize) -> Option<&Facts> {
        let item = self.items.get(index)?;
        Some(self.facts.get(index)?.get_or_init(|| Facts::of(item, &self.now)))
    }
}

fn source_of(item: &Item) -> Source {
    Source {
        source_url: item.source_url.clone(),
        retrieved_at: item.retrieved_at.clone(),
        as_of: item.as_of.clone().unwrap_or_default(),
        title: item.title.clone(),
        source: item.source.clone(),
        stale: item.stale,
    }
}

/// Returns whether the item held an instruction to a model.
fn clear(item: &mut Item) -> bool {
    let mut tampered = false;
    let mut clear_text = |text: &mut String| {
        let plain = text::normalise(text);
        let kept = text::without_planted_instructions(&plain);
        tampered |= kept.len() < plain.len();
        *text = without_links(&kept);
    };
    let host = Url::parse(&item.source_url).ok().and_then(|url| url.host_str().map(str::to_owned));
    let is_own_host = |name: &str| {
        host.as_ref()
            .is_some_and(|host| *host == name || host.ends_with(&format!(".{}", name.to_lowercase())))
    };
    clear_text(&mut item.title);
    clear_text(&mut item.content);
    item.source.iter_mut().filter(|name| !is_own_host(name)).for_each(&mut clear_text);
    item.rest.shift_remove("id");
    let mut values: Vec<_> = item.rest.values_mut().collect();
    while let Some(value) = values.pop() {
        match value {
            Value::String(text) => clear_text(text),
            Value::Array(inner) => values.extend(inner),
            Value::Object(inner) => values.extend(inner.values_mut()),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
    tampered
}

/// Models often repeat their citations in the text: "Rates rose [S1, S2]."
fn without_ids(text: &str) -> String {
    static IDS: LazyLock<Regex> = LazyLock::new(|| text::pattern(r" ?[\[(]S[0-9]+(?:[,;] ?S[0-9]+)*[\])]"));
    IDS.replace_all(text, "").trim().to_owned()
}
