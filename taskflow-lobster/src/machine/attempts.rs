//! Trying a step again: its own `retry`, the run's back-off, and a person's word on a blocked step.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use taskflow_core::{Failure, FailureKind, Period};

use super::run::{Flow, Run};
use super::site::Site;
use super::{Answer, Conclusion, Effect, Need, Release};
use crate::expr::{Datum, Scope, StepResult};
use crate::workflow::{Action, Retry, Step};

impl Run {
    pub(super) async fn attempts(
        &self,
        site: &Site,
        step: &Arc<Step>,
        scope: &Scope,
        previous: &Datum,
    ) -> Flow<StepResult> {
        if self.ledger().waived.contains(&site.path) {
            return Ok(StepResult::skipped());
        }
        let mut failed = 0;
        // A loop or child would multiply the back-off that its own steps have already had.
        let is_leaf = step.inner_steps().is_empty() && !matches!(step.action, Action::Child(_));
        let mut backoff = self.start.backoff.iter().filter(|_| is_leaf);
        loop {
            let outcome = self.action(site, step, scope, previous).await;
            let Err(Conclusion::Failed { failure, .. }) = &outcome else { return outcome };
            let delay = match failure.kind {
                FailureKind::Fatal | FailureKind::Dispatched => return outcome,
                FailureKind::Blocked => match self.hold(site, failure).await? {
                    Release::Retry => continue,
                    Release::Skip => return Ok(StepResult::skipped()),
                },
                _ if failed + 1 < step.retry.attempts.get() => self.delay(site, &step.retry, failed),
                _ if let Some(delay) = backoff.next().filter(|_| failure.is_transient()) => delay.0,
                _ => return outcome,
            };
            failed += 1;
            let warning = format!("step `{}` failed, and runs again in {}", site.path, Period(delay));
            self.mailbox.emit(Effect::Warn(warning));
            self.sleep(site, "backoff", delay).await;
        }
    }

    async fn hold(&self, site: &Site, failure: &Failure) -> Flow<Release> {
        match self.mailbox.ask(&site.path, "hold", Need::Hold(failure.message.clone())).await {
            Answer::Released(release) => Ok(release),
            other => Err(site.mismatch(&other)),
        }
    }

    /// The wait after `failed` earlier failures. Jitter is ±10%, drawn from the run's own facts.
    fn delay(&self, site: &Site, retry: &Retry, failed: u32) -> Duration {
        let delay = if retry.exponential {
            retry.delay.saturating_mul(2_u32.saturating_pow(failed)).min(retry.max_delay)
        } else {
            retry.delay
        };
        if !retry.jitter {
            return delay;
        }
        let mut hasher = DefaultHasher::new();
        (self.start.at, &site.path, failed).hash(&mut hasher);
        (delay / 1000).saturating_mul(900 + (hasher.finish() % 201) as u32)
    }
}
