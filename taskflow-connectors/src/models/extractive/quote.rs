//! Chooses what to quote from one item.

use std::collections::BTreeSet;

use serde_json::Value;
use taskflow_core::Item;

use super::sentences::{self, Sentence};
use super::terms::{Query, opening, real, terms};

/// A quotation shorter than this gets the next sentence too, if both fit.
const SHORT_QUOTE: usize = 120;
const LONGEST_QUOTE: usize = 360;
const LONGEST_HEADLINE: usize = 240;
const READ_BYTES: usize = 200_000;

// A sentence's score. Coming first is worth 1, and later places ever less.
const FOR_PROMPT: f64 = 0.7;
const FOR_HEADLINE: f64 = 0.6;
const FOR_FIGURE: f64 = 0.1;
const AGAINST_FRAGMENT: f64 = 1.0;
const AGAINST_DEPENDENCE: f64 = 0.5;
const AGAINST_LENGTH: f64 = 0.3;

/// The headline and the best of the text, or the item's own fields if it has neither.
pub(super) fn point(item: &Item, query: &Query) -> String {
    let headline = shorten(&item.title, LONGEST_HEADLINE);
    let quotation = quotation(item, query).or_else(|| item.content.is_empty().then(|| fields(item)));
    match quotation.filter(|quotation| !quotation.is_empty()) {
        None if headline.is_empty() => shorten(&item.content, LONGEST_QUOTE),
        None => headline,
        Some(quotation) if quotation.starts_with(headline.trim_end_matches(['.', '…'])) => quotation,
        Some(quotation) => format!("{headline} — {quotation}"),
    }
}

pub(super) fn condense(item: &Item, query: &Query, most_bytes: usize) -> String {
    if item.content.len() <= most_bytes {
        return item.content.clone();
    }
    let sentences = sentences::split(opening(&item.content, READ_BYTES));
    let (mut kept, mut left) = (BTreeSet::new(), most_bytes);
    for index in best_first(&sentences, item, query) {
        if let Some(still_left) = left.checked_sub(sentences[index].text.len() + 1) {
            kept.insert(index);
            left = still_left;
        }
    }
    let kept: Vec<_> = kept.into_iter().map(|index| sentences[index].text.as_str()).collect();
    if kept.is_empty() { shorten(&item.content, most_bytes) } else { kept.join(" ") }
}

fn quotation(item: &Item, query: &Query) -> Option<String> {
    let sentences = sentences::split(opening(&item.content, READ_BYTES));
    let index = *best_first(&sentences, item, query).first()?;
    let best = &sentences[index];
    let mut quotation = shorten(&best.text, LONGEST_QUOTE);
    for next in sentences.iter().skip(index + 1).take_while(|next| next.is_quotable()) {
        let joint = match (best.is_complete(), next.is_complete()) {
            _ if quotation.len() >= SHORT_QUOTE || quotation.len() + next.text.len() > LONGEST_QUOTE => break,
            (true, true) if next.paragraph == best.paragraph => " ",
            // The entries of a list, such as release notes.
            (false, false) => "; ",
            _ => break,
        };
        quotation.extend([joint, &shorten(&next.text, LONGEST_QUOTE)]);
    }
    Some(quotation)
}

/// The indices of the sentences that are worth quoting.
fn best_first(sentences: &[Sentence], item: &Item, query: &Query) -> Vec<usize> {
    let headline = terms(&item.title);
    let (mut scored, mut place) = (Vec::new(), 0.0);
    for (index, sentence) in sentences.iter().enumerate().filter(|(_, sentence)| sentence.is_quotable()) {
        let own = terms(&sentence.text);
        if own.is_subset(&headline) {
            continue;
        }
        let asked = query.terms().iter().filter(|term| own.contains(*term)).count();
        let when = |holds: bool, weight: f64| if holds { weight } else { 0.0 };
        let score = 1.0 / (1.0 + place / 2.0)
            + FOR_PROMPT * (real(asked) / real(query.terms().len().clamp(1, 3))).min(1.0)
            + FOR_HEADLINE * real(own.intersection(&headline).count()) / real(headline.len().max(3))
            + when(sentence.text.contains(|c: char| c.is_ascii_digit()), FOR_FIGURE)
            - when(!sentence.is_complete(), AGAINST_FRAGMENT)
            - when(sentence.text.ends_with('?') || place > 0.0 && sentence.refers_back(), AGAINST_DEPENDENCE)
            - when(sentence.text.len() > LONGEST_QUOTE, AGAINST_LENGTH);
        scored.push((index, score));
        place += when(sentence.is_complete(), 1.0);
    }
    scored.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    scored.into_iter().map(|(index, _)| index).collect()
}

/// A record from an API or a script, as `symbol: ACME, price: 12.5`.
fn fields(item: &Item) -> String {
    let field = |(name, value): (&String, &Value)| match value {
        _ if matches!(name.as_str(), "id" | "author" | "updatable") => None,
        Value::String(text) if !text.is_empty() && !text.contains("[link]") => {
            Some(format!("{name}: {text}"))
        }
        Value::Number(number) => Some(format!("{name}: {number}")),
        _ => None,
    };
    shorten(&item.rest.iter().filter_map(field).collect::<Vec<_>>().join(", "), LONGEST_QUOTE)
}

/// On one line, and cut between words, so that no figure loses digits or its scale.
fn shorten(text: &str, most_bytes: usize) -> String {
    let text = taskflow_core::one_line(text);
    if text.len() <= most_bytes {
        return text;
    }
    let kept = opening(&text, most_bytes);
    let kept = kept.rsplit_once(' ').map_or(kept, |(whole_words, _)| whole_words);
    format!("{}…", kept.trim_end_matches(|c: char| !c.is_alphabetic()))
}
