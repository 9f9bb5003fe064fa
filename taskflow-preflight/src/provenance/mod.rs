//! Which items may reach a model: those with a source, a date, and something new to say.
//!
//! ```
//! use serde_json::json;
//! use taskflow_preflight::provenance::{Context, Provenance};
//!
//! let rules: Provenance = serde_json::from_value(json!({"max_age": "24h"}))?;
//! let now = "2026-03-02T12:00:00Z";
//! let item = |day| json!({"sourceUrl": format!("https://news.example/{day}"), "retrievedAt": now, "asOf": day});
//!
//! let screened = rules.screen(vec![item("2026-03-02"), item("2025-11-20")], &Context::at(now.parse()?));
//! assert_eq!(screened.passed, [item("2026-03-02")]);
//! assert_eq!(screened.dropped[0].reason.code(), "stale");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod duplicates;
mod fields;
mod fingerprint;
mod story;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::HashSet;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use taskflow_core::Period;

use duplicates::Index;
use fields::Traced;
pub use fields::{NotItems, items_of, parse_items, verify};
pub use story::story_keys;
pub use verdict::{Dropped, Reason, Screened, Verdict};

/// Passes on the items that have a source and a date, are fresh, and are not duplicates.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping; write `provenance: {max_age: 24h}`, or `{}`")]
pub struct Provenance {
    /// An item older than this is stale. Without it, none is.
    pub max_age: Option<Period>,
    /// What to do about a stale item.
    pub stale: StalePolicy,
    /// Block the flow when fewer items than this pass.
    pub min_items: usize,
    /// Fail the flow when fewer sources than this answered.
    pub min_sources: usize,
    /// Leave out what this session has already delivered.
    pub new_only: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StalePolicy {
    /// Drop it.
    #[default]
    Reject,
    /// Keep it, with `stale: true`.
    Mark,
    /// Fail the step.
    Fail,
}

/// What the rules know of the run.
#[derive(Debug, Clone)]
pub struct Context {
    pub now: Timestamp,
    /// The [`story_keys`] of everything delivered before.
    pub seen: HashSet<String>,
    /// How many sources are known to have answered, even with no items.
    pub sources_answered: usize,
}

impl Context {
    pub fn at(now: Timestamp) -> Self {
        Self { now, seen: HashSet::new(), sources_answered: 0 }
    }
}

/// Whether an item passes and, if so, whether it is stale.
type Fate = Result<bool, Reason>;

impl Provenance {
    /// Sorts items into those that pass, in their order and otherwise unchanged, and those that do not.
    pub fn screen(&self, items: Vec<Value>, context: &Context) -> Screened {
        let traced: Vec<_> = items.iter().map(|item| Traced::read(item, context.now)).collect();
        let outlets: HashSet<_> = traced.iter().flatten().map(Traced::outlet).collect();
        let sources = outlets.len().max(context.sources_answered);
        let fates = self.fates(&traced, context);
        let fresh = traced.iter().zip(&fates).filter(|(_, fate)| **fate == Ok(false));
        let oldest = fresh.filter_map(|(item, _)| Some(item.as_ref().ok()?.retrieved_at.end())).min();
        let fresh_until = self.max_age.zip(oldest).map(|(max_age, oldest)| max_age.after(oldest));

        let (mut passed, mut dropped) = (Vec::new(), Vec::new());
        for (mut item, fate) in items.into_iter().zip(fates) {
            match fate {
                Ok(stale) => {
                    if stale {
                        item["stale"] = true.into();
                    }
                    passed.push(item);
                }
                Err(reason) => dropped.push(Dropped::new(&item, reason)),
            }
        }
        let verdict = Verdict::reach(self, passed.len(), &dropped, sources);
        Screened { passed, dropped, verdict, fresh_until }
    }

    fn fates(&self, traced: &[Result<Traced, Reason>], context: &Context) -> Vec<Fate> {
        let judge_age =
            |item: &Result<Traced, Reason>| self.judge_age(item.as_ref().map_err(Clone::clone)?, context.now);
        let mut fates: Vec<Fate> = traced.iter().map(judge_age).collect();

        // Of two copies the first is kept, so delivered stories go first and marked ones last.
        let mut order: Vec<_> = (traced.iter().zip(&mut fates))
            .filter_map(|(item, fate)| {
                let item = item.as_ref().ok()?;
                let seen = self.new_only && story::is_seen(item, &context.seen);
                (seen || fate.is_ok()).then_some((seen, item, fate))
            })
            .collect();
        order.sort_by_key(|(seen, _, fate)| (!seen, **fate == Ok(true)));

        let mut index = Index::default();
        for (seen, item, fate) in order {
            let admitted = index.admit(item);
            *fate = fate
                .clone()
                .and_then(|stale| if seen { Err(Reason::Seen) } else { admitted.map(|()| stale) });
        }
        fates
    }

    fn judge_age(&self, item: &Traced, now: Timestamp) -> Fate {
        // A copy cannot be newer than the moment that it was fetched.
        let dated = std::cmp::min_by_key(item.as_of, item.retrieved_at, |dated| dated.end());
        match self.max_age.filter(|max_age| dated.end() < max_age.before(now)) {
            None => Ok(false),
            Some(_) if self.stale == StalePolicy::Mark => Ok(true),
            Some(max_age) => Err(Reason::Stale { dated, max_age }),
        }
    }
}
