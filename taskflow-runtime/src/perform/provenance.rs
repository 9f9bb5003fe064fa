//! A `provenance` step.

use std::collections::HashSet;

use serde_json::Value;
use taskflow_core::{Failure, count};
use taskflow_lobster::expr::Datum;
use taskflow_lobster::machine::Outcome;
use taskflow_preflight::provenance::{Context, Dropped, Provenance, Verdict, parse_items};

use super::Job;
use super::collect::Turnout;
use crate::memory;
use crate::messaging::{Screening, stories_of};

pub(super) async fn perform(job: &Job) -> Result<Outcome, Failure> {
    let rules: Provenance = job.params()?;
    let context = Context {
        now: job.engine.clock.now(),
        seen: if rules.new_only { memory::seen(job).await? } else { HashSet::new() },
        sources_answered: Turnout::behind(job).answered,
    };
    let screened = rules.screen(items(job)?, &context);
    job.summary(screened.summary());
    job.list("dropped", &screened.dropped);
    match screened.verdict {
        Verdict::Proceed => {
            // An approval can take so long that `deliver` has to look again.
            let screening = Screening {
                fresh_until: screened.fresh_until,
                new_since: rules.new_only.then_some(context.now),
                stories: job.facts.session.id().map(|_| stories_of(&screened.passed)).unwrap_or_default(),
            };
            job.note(Screening::NOTE, &screening);
            job.done(&screened.passed)
        }
        Verdict::NothingNew => Ok(Outcome::NothingNew),
        Verdict::Stop(failure) => Err(failure),
    }
}

/// The items on the step's `stdin`. No input at all is a fault, and not a quiet day.
pub(super) fn items(job: &Job) -> Result<Vec<Value>, Failure> {
    let (Datum::Json(text) | Datum::String(text)) = job.work.stdin()? else {
        return Err(Failure::permanent(
            "it was given no items; pass a JSON array with `stdin: $STEP.json`, or one item a line with \
             `stdin: $STEP.stdout`",
        ));
    };
    parse_items(&job.work.scope.read(&text)?).map_err(Failure::permanent)
}

/// Puts on record the items that a model step must leave out, and blocks the flow if that is all of them.
pub(super) fn report_untraceable(job: &Job, dropped: &[Dropped], any_left: bool) -> Result<(), Failure> {
    let Some(first) = dropped.first() else { return Ok(()) };
    job.list("dropped", dropped);
    if !any_left {
        return Err(Failure::blocked(format_args!("no item has valid provenance: {first}")));
    }
    job.warn(format_args!("{} without valid provenance: {first}", count(dropped.len(), "item")));
    Ok(())
}
