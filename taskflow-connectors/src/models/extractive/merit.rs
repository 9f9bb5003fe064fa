//! What an item is worth by itself.

use jiff::{SignedDuration, Timestamp};
use taskflow_core::{Dated, Item};

use super::terms::{Query, opening, real};

const RELEVANCE: f64 = 1.0;
const RECENCY: f64 = 0.6;
/// For saying more than a headline does.
const SUBSTANCE: f64 = 0.2;
const SUBSTANTIAL_BYTES: usize = 200;
const LEAST: f64 = 0.1;
/// The share of its merit that a stale item keeps, which puts it below every fresh one.
const STALE: f64 = 0.05;

/// A term in the title counts as this many in the text.
const TITLE_WEIGHT: f64 = 3.0;
/// How much of an item is searched for the prompt's terms.
const SEARCHED_BYTES: usize = 20_000;
/// BM25's usual `k1` and `b`.
const SATURATION: f64 = 1.2;
const LENGTH_BIAS: f64 = 0.75;
/// A good match has this many rare terms, each with about the score that a headline gives it.
const GOOD_MATCH_TERMS: usize = 2;
const GOOD_MATCH: f64 = 0.7;
const SHORTEST_HALF_LIFE: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn of_each(items: &[Item], query: &Query) -> Vec<f64> {
    let merit = |(item, (relevance, recency)): (&Item, (f64, f64))| {
        let substance = real(item.content.len().min(SUBSTANTIAL_BYTES)) / real(SUBSTANTIAL_BYTES);
        let merit = LEAST + RELEVANCE * relevance + RECENCY * recency + SUBSTANCE * substance;
        if item.stale { merit * STALE } else { merit }
    };
    items.iter().zip(relevance(items, query).into_iter().zip(recency(items))).map(merit).collect()
}

/// BM25, scaled so that the best match has 1 if it is a good one. One stray word makes no top story.
fn relevance(items: &[Item], query: &Query) -> Vec<f64> {
    let uses = |item: &Item| {
        let mut uses = vec![0.0; query.terms().len()];
        query.hits(&item.title).for_each(|term| uses[term] += TITLE_WEIGHT);
        query.hits(opening(&item.content, SEARCHED_BYTES)).for_each(|term| uses[term] += 1.0);
        uses
    };
    let uses: Vec<_> = items.iter().map(uses).collect();
    let rarity = |holders: usize| ((real(items.len()) + 1.0) / (real(holders) + 0.5)).ln();
    let holders = |term: usize| uses.iter().filter(|uses| uses[term] > 0.0).count();
    let rarities: Vec<_> = (0..query.terms().len()).map(holders).map(rarity).collect();
    let length = |item: &Item| real(1 + item.title.len() + item.content.len().min(SEARCHED_BYTES));
    let mean_length = items.iter().map(length).sum::<f64>() / real(items.len());
    let score = |(item, uses): (&Item, &Vec<f64>)| {
        let damping = SATURATION * (1.0 - LENGTH_BIAS + LENGTH_BIAS * length(item) / mean_length);
        uses.iter().zip(&rarities).map(|(uses, rarity)| rarity * uses / (uses + damping)).sum()
    };
    let scores: Vec<f64> = items.iter().zip(&uses).map(score).collect();
    let good = GOOD_MATCH * rarity(1) * real(query.terms().len().min(GOOD_MATCH_TERMS));
    let best = scores.iter().copied().fold(good.max(f64::MIN_POSITIVE), f64::max);
    scores.into_iter().map(|score| score / best).collect()
}

/// 1 for the newest item and a half for the median one, so that daily and monthly briefings rank alike.
fn recency(items: &[Item]) -> Vec<f64> {
    let published = |item: &Item| item.as_of.as_ref()?.parse().ok().map(Dated::start);
    let times: Vec<_> = items.iter().map(published).collect();
    let mut known: Vec<_> = times.iter().flatten().copied().collect();
    known.sort_unstable();
    let age = |time: &Timestamp| time.duration_until(*known.last().unwrap_or(time));
    let half_life = known.get(known.len() / 2).map(age).unwrap_or_default().max(SHORTEST_HALF_LIFE);
    let decay = |time: &Timestamp| 0.5_f64.powf(age(time).as_secs_f64() / half_life.as_secs_f64());
    times.iter().map(|time| time.as_ref().map_or(0.0, decay)).collect()
}
