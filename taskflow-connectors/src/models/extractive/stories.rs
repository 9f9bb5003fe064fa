//! Groups the items that tell one story, and orders the stories so that a briefing is varied.

use std::collections::{BTreeMap, HashMap};

use taskflow_core::Item;
use url::Url;

use super::terms::{opening, real, terms};

/// How much of its text, beside the title, says what an item is about.
const LEAD_BYTES: usize = 400;
const TITLE_WEIGHT: f64 = 2.0;
/// The likeness from which two outlets are taken to tell one story.
const SAME_STORY: f64 = 0.4;
/// The share that a story gains each time that the number of its outlets doubles.
const COVERAGE: f64 = 0.5;
/// The share of its score that a story keeps for each better one from its outlet.
const SAME_OUTLET: f64 = 0.85;

pub(super) struct Story {
    /// Best first, and one for each outlet.
    pub items: Vec<usize>,
    outlets: Vec<String>,
    topic: Topic,
    score: f64,
}

/// Weights by term, of unit length.
struct Topic(BTreeMap<String, f64>);

/// The stories among the contenders, which are indices with their merit, best first.
pub(super) fn rank(items: &[Item], contenders: &[(usize, f64)]) -> Vec<Story> {
    let topics = Topic::of_each(contenders.iter().map(|(index, _)| &items[*index]));
    let mut stories: Vec<Story> = Vec::new();
    for (&(index, score), topic) in contenders.iter().zip(topics) {
        let outlet = outlet(&items[index]);
        // One outlet's similar items are more often a series than one story.
        let is_same = |story: &&mut Story| {
            !story.outlets.contains(&outlet) && story.topic.likeness(&topic) >= SAME_STORY
        };
        match stories.iter_mut().find(is_same) {
            Some(story) => {
                story.items.push(index);
                story.outlets.push(outlet);
            }
            None => stories.push(Story { items: vec![index], outlets: vec![outlet], topic, score }),
        }
    }
    for story in &mut stories {
        story.score *= 1.0 + COVERAGE * real(story.outlets.len()).log2();
    }
    varied(stories)
}

/// Takes the best story again and again, each time marking down those that are like it.
fn varied(mut left: Vec<Story>) -> Vec<Story> {
    let mut ranked = Vec::with_capacity(left.len());
    let mut likenesses = vec![0.0; left.len()];
    loop {
        let worth = |at: &usize| left[*at].score * (1.0 - likenesses[*at]);
        let Some(best) = (0..left.len()).min_by(|one, other| worth(other).total_cmp(&worth(one))) else {
            return ranked;
        };
        let taken = left.remove(best);
        likenesses.remove(best);
        for (story, likeness) in left.iter_mut().zip(&mut likenesses) {
            *likeness = story.topic.likeness(&taken.topic).powi(2).max(*likeness);
            if story.outlets.first() == taken.outlets.first() {
                story.score *= SAME_OUTLET;
            }
        }
        ranked.push(taken);
    }
}

fn outlet(item: &Item) -> String {
    let host = || Url::parse(&item.source_url).ok()?.host_str().map(str::to_owned);
    item.source.clone().or_else(host).unwrap_or_default()
}

impl Topic {
    /// A term weighs more in a title, and the fewer items have it.
    fn of_each<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<Self> {
        let weights = |item: &Item| {
            let lead = terms(opening(&item.content, LEAD_BYTES)).into_iter().map(|term| (term, 1.0));
            lead.chain(terms(opening(&item.title, LEAD_BYTES)).into_iter().map(|term| (term, TITLE_WEIGHT)))
                .collect()
        };
        let mut topics: Vec<_> = items.map(weights).map(Self).collect();
        let mut holders = HashMap::<String, f64>::new();
        for term in topics.iter().flat_map(|topic| topic.0.keys()) {
            *holders.entry(term.clone()).or_default() += 1.0;
        }
        let all = real(topics.len());
        for Self(weights) in &mut topics {
            for (term, weight) in weights.iter_mut() {
                *weight *= 1.0 + (all / holders[term]).ln();
            }
            let length = weights.values().map(|weight| weight * weight).sum::<f64>().sqrt();
            for weight in weights.values_mut() {
                *weight /= length;
            }
        }
        topics
    }

    fn likeness(&self, other: &Self) -> f64 {
        self.0.iter().filter_map(|(term, weight)| Some(weight * other.0.get(term)?)).sum()
    }
}
