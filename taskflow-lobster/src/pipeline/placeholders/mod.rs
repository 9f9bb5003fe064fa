//! Text with `{{path | filter argument}}` in it. Only the author's characters are syntax.

mod filters;

use std::ops::Range;

use taskflow_core::Failure;

use self::filters::Filter;
use super::item::Item;
use super::word::Word;
use crate::js;

#[derive(Debug)]
pub(super) struct Placeholders(Vec<Part>);

#[derive(Debug)]
enum Part {
    Text(String),
    Value { path: String, filters: Vec<Filter> },
}

/// A stretch of a word, as [`Word::text`] and as [`Word::code`].
#[derive(Clone, Copy)]
struct Stretch<'a> {
    text: &'a str,
    code: &'a str,
}

impl Placeholders {
    pub fn with_filters(word: &Word) -> Self {
        Self::parse(word, |inside| inside.links())
    }

    pub fn without_filters(word: &Word) -> Self {
        Self::parse(word, |inside| vec![inside.trim()])
    }

    fn parse(word: &Word, split: fn(Stretch<'_>) -> Vec<Stretch<'_>>) -> Self {
        let (text, code) = (word.text(), word.code());
        let (mut parts, mut done) = (Vec::new(), 0);
        while let Some(inside) = next_placeholder(&code, done) {
            parts.push(Part::Text(text[done..inside.start - 2].into()));
            done = inside.end + 2;
            let mut links = split(Stretch { text: &text, code: &code }.cut(inside)).into_iter();
            let path = links.next().map(|path| path.text).filter(|path| *path != "this").unwrap_or_default();
            parts.push(Part::Value {
                path: path.into(),
                filters: links.map(|link| Filter::new(link.words())).collect(),
            });
        }
        parts.push(Part::Text(text[done..].into()));
        Self(parts)
    }

    pub fn fill(&self, item: &Item) -> Result<String, Failure> {
        let mut filled = String::new();
        for part in &self.0 {
            match part {
                Part::Text(text) => filled.push_str(text),
                Part::Value { path, filters } => {
                    let value =
                        filters.iter().try_fold(item.at(path), |value, filter| filter.apply(value))?;
                    filled.push_str(&value.text());
                }
            }
        }
        Ok(filled)
    }
}

/// What is between the next `{{` and `}}`, which is neither empty nor has a `}` in it.
fn next_placeholder(code: &str, mut from: usize) -> Option<Range<usize>> {
    loop {
        let start = from + code[from..].find("{{")? + 2;
        let end = start + code[start..].find('}')?;
        if end > start && code[end..].starts_with("}}") {
            return Some(start..end);
        }
        from = end;
    }
}

impl Stretch<'_> {
    fn cut(self, range: Range<usize>) -> Self {
        Self { text: &self.text[range.clone()], code: &self.code[range] }
    }

    fn trim(self) -> Self {
        let kept = js::trim(self.code);
        let start = self.code.find(kept).unwrap_or_default();
        self.cut(start..start + kept.len())
    }

    /// Each character, and what it means as syntax: nothing, if it is part of a value.
    fn letters(self) -> impl Iterator<Item = (usize, char, Option<char>)> {
        let syntax = move |at: usize, letter| (self.code.as_bytes()[at] != 0).then_some(letter);
        self.text.char_indices().map(move |(at, letter)| (at, letter, syntax(at, letter)))
    }

    /// The parts between the bars that are outside quotes.
    fn links(self) -> Vec<Self> {
        let (mut links, mut start, mut quote) = (Vec::new(), 0, None);
        let mut letters = self.letters();
        while let Some((at, _, syntax)) = letters.next() {
            match (quote, syntax) {
                (None, Some('|')) => links.push(self.cut(std::mem::replace(&mut start, at + 1)..at).trim()),
                (None, Some('"' | '\'')) => quote = syntax,
                (Some(_), Some('\\')) => drop(letters.next()),
                (Some(_), _) if syntax == quote => quote = None,
                _ => {}
            }
        }
        links.push(self.cut(start..self.text.len()).trim());
        links
    }

    /// Split at spaces. A word that starts with a quote runs to the next, and `\` escapes within it.
    fn words(self) -> Vec<String> {
        let mut words = Vec::new();
        let mut letters = self.letters();
        while let Some((_, first, syntax)) = letters.find(|(.., syntax)| *syntax != Some(' ')) {
            let quote = syntax.filter(|letter| matches!(letter, '"' | '\''));
            let mut word = if quote.is_some() { String::new() } else { first.into() };
            while let Some((_, letter, syntax)) = letters.next().filter(|(.., it)| *it != quote.or(Some(' ')))
            {
                let escapes = quote.is_some() && syntax == Some('\\');
                word.push(if escapes { letters.next().map_or(letter, |(_, next, _)| next) } else { letter });
            }
            words.push(word);
        }
        words
    }
}
