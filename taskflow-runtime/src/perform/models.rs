//! The configured models, on a step's account.

use std::ops::Deref;

use serde_json::{Value, json};
use taskflow_connectors::models::{Models, Usage};
use taskflow_core::{Env, count};
use taskflow_session::Context;

use super::Job;
use crate::Engine;

const USAGE: &str = "usage";

impl Engine {
    /// The configured providers, for work that is no step of a flow. A step uses [`Job::models`].
    pub fn models<'a>(&'a self, env: &'a Env) -> Models<'a> {
        Models::new(&self.config.models, &self.config.gateway, env, &*self.clock)
    }
}

/// Charges its job when it is dropped, so that a step that fails or times out still pays for what it used.
pub struct Metered<'a> {
    job: &'a Job,
    models: Models<'a>,
}

impl Job {
    /// The configured providers, within what is left of the run's budgets and its `cost_limit`.
    pub fn models(&self) -> Metered<'_> {
        let own = self.remarks().usage.clone();
        let usd_left = self.work.budget_usd.map(|left| left - own.cost.usd);
        let earlier = self.noted(USAGE).chain([own]).collect();
        Metered { job: self, models: self.engine.models(&self.env).after(earlier).spending_at_most(usd_left) }
    }
}

impl Metered<'_> {
    /// Such as `openai/gpt-5-mini, 1843 tokens, $0.0012`.
    pub(super) fn bill(&self) -> String {
        let usage = self.usage();
        let tokens = usize::try_from(usage.tokens()).unwrap_or(usize::MAX);
        let parts = [
            usage.model,
            (tokens > 0).then(|| count(tokens, "token")),
            (usage.cost.usd > 0.0).then(|| format!("${:.4}", usage.cost.usd)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl<'a> Deref for Metered<'a> {
    type Target = Models<'a>;

    fn deref(&self) -> &Models<'a> {
        &self.models
    }
}

impl Drop for Metered<'_> {
    fn drop(&mut self) {
        let (job, usage) = (self.job, self.models.usage());
        if usage == Usage::default() {
            return;
        }
        for warning in usage.warnings.iter().filter(|warning| warning.starts_with(Models::PASSED_OVER)) {
            job.degrade(warning);
        }
        job.spend(usage.cost.clone());
        let mut total = {
            let total = &mut job.remarks().usage;
            *total += usage;
            total.clone()
        };
        job.detail(USAGE, &total);
        // Notes are stored unmasked, and a provider's error may quote a key.
        total.warnings.clear();
        job.note(USAGE, &total);
    }
}

/// What a model is told of the day and the session, in about this many bytes. The oldest memories go first.
pub(super) fn background(context: &Context, most_bytes: usize) -> Value {
    let mut told = json!(context);
    // Summaries are listed oldest first, and titles newest first.
    for (memories, oldest_is_first) in [("alreadyDelivered", false), ("earlierRuns", true)] {
        while told.to_string().len() > most_bytes
            && let Some(kept) = told[memories].as_array_mut().filter(|kept| !kept.is_empty())
        {
            kept.remove(if oldest_is_first { 0 } else { kept.len() - 1 });
        }
    }
    if let Some(fields) = told.as_object_mut() {
        fields.retain(|name, value| name != "session" && *value != json!([]));
    }
    told
}
