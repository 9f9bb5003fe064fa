//! The built-in summariser. It picks stories and quotes them, so it cannot invent anything.
//!
//! ```
//! use taskflow_connectors::models::extractive::Ranking;
//! use taskflow_core::Item;
//!
//! let item = |title: &str, content: &str| Item { title: title.into(), content: content.into(), ..Item::default() };
//! let items = [item("Cup final postponed", ""), item("Bank holds rates", "Inflation is still above its target.")];
//!
//! let extracts = Ranking::new(&items, "What happened to inflation?").extracts(1);
//! assert_eq!(extracts[0].text, "Bank holds rates — Inflation is still above its target.");
//! ```

mod merit;
mod quote;
mod sentences;
mod stories;
mod terms;
#[cfg(test)]
mod tests;

use taskflow_core::Item;

use stories::Story;
use terms::Query;
pub use terms::{is_english_prose, terms};

/// How many of the best items are compared with each other. The others follow by their own merit.
const CONTENDERS: usize = 300;
const MOST_SOURCES: usize = 4;

/// Items in order of their relevance to a prompt, their recency and their coverage across sources.
pub struct Ranking<'a> {
    items: &'a [Item],
    query: Query,
    stories: Vec<Story>,
    also_ran: Vec<usize>,
}

/// One point of a briefing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Extract {
    pub text: String,
    /// The index of the item that is quoted, then those of other outlets on the same story.
    pub items: Vec<usize>,
}

impl<'a> Ranking<'a> {
    pub fn new(items: &'a [Item], prompt: &str) -> Self {
        let query = Query::of(prompt);
        let mut contenders: Vec<_> = merit::of_each(items, &query).into_iter().enumerate().collect();
        contenders.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let also_ran = contenders.drain(CONTENDERS.min(items.len())..).map(|(index, _)| index).collect();
        Self { items, query, stories: stories::rank(items, &contenders), also_ran }
    }

    /// The index of every item, best first.
    pub fn order(&self) -> impl Iterator<Item = usize> {
        self.stories.iter().flat_map(|story| &story.items).chain(&self.also_ran).copied()
    }

    /// The best stories, each as its headline and the sentences that add most to it.
    pub fn extracts(&self, most: usize) -> Vec<Extract> {
        let mut extracts: Vec<Extract> = Vec::new();
        for story in &self.stories {
            if extracts.len() == most {
                break;
            }
            let Some(lead) = story.items.first().and_then(|index| self.items.get(*index)) else { continue };
            let text = quote::point(lead, &self.query);
            if !text.is_empty() && extracts.iter().all(|earlier| earlier.text != text) {
                extracts
                    .push(Extract { text, items: story.items.iter().copied().take(MOST_SOURCES).collect() });
            }
        }
        extracts
    }

    /// The sentences of an item that matter most, in their order, within this many bytes.
    pub fn condense(&self, item: &Item, most_bytes: usize) -> String {
        quote::condense(item, &self.query, most_bytes)
    }
}
