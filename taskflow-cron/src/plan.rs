//! The decisions, with no clock and no store: which due slots run, and whether one may start.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use taskflow_core::Period;

use crate::{CatchUp, Overlap, Schedule, Slots, Timing};

/// A job with this many unanswered gates has its slots skipped.
pub const MOST_GATES: usize = 20;
/// `queue` and `allow` skip slots when this many are already waiting.
const MOST_QUEUED: usize = 100;
/// A longer backlog is taken in several turns.
const MOST_RUNS_PER_PLAN: usize = 1000;
/// A running scheduler that is less late than this is busy, and has had no outage.
const GRACE: Period = Period::seconds(60);
pub(crate) const INSTANT: Period = Period(Duration::from_millis(1));

/// How far a job has got.
#[derive(Debug)]
pub(crate) struct Progress {
    pub handled_through: Timestamp,
    /// Later slots that already have a record, because the clock has since been set back.
    pub taken: BTreeSet<Timestamp>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Plan {
    pub missed: Vec<Slots>,
    /// Oldest first.
    pub run: Vec<Timestamp>,
    /// Whether those are caught up after an outage.
    pub is_late: bool,
    pub handled_through: Timestamp,
}

impl Progress {
    pub fn next_slot(&self, timing: &Timing) -> Option<Timestamp> {
        timing.slots_after(self.handled_through).find(|slot| !self.taken.contains(slot))
    }

    /// The slots up to `through` that have no record.
    pub fn unrecorded(&self, timing: &Timing, through: Timestamp) -> Vec<Slots> {
        let taken = self.taken.range(..=through);
        let starts = std::iter::once(self.handled_through).chain(taken.clone().copied());
        let ends = taken.map(|&slot| INSTANT.before(slot)).chain([through]);
        starts.zip(ends).filter_map(|(after, through)| timing.between(after, through)).collect()
    }

    /// Divides the slots due by `now`, for a scheduler that has been up since `awake_since`.
    pub fn plan(&self, schedule: &Schedule, now: Timestamp, awake_since: Timestamp) -> Option<Plan> {
        let Schedule { timing, policy } = schedule;
        let due = timing.between(self.handled_through, now)?;
        let on_time_after = GRACE.before(now).max(INSTANT.before(awake_since));
        let in_window_after = policy.catch_up_window.before(now).min(on_time_after);
        let run_after = match policy.catch_up {
            CatchUp::All => in_window_after,
            CatchUp::Latest => in_window_after.max(INSTANT.before(due.last)),
            CatchUp::None => on_time_after.max(INSTANT.before(due.last)),
        };
        let run_after = run_after.clamp(self.handled_through, due.last);
        let run = timing.slots_after(run_after).take_while(|&slot| slot <= due.last);
        let run: Vec<_> = run.filter(|slot| !self.taken.contains(slot)).take(MOST_RUNS_PER_PLAN).collect();
        let handled_through = run.get(MOST_RUNS_PER_PLAN - 1).copied().unwrap_or(due.last);
        Some(Plan {
            missed: self.unrecorded(timing, run_after),
            run,
            is_late: due.last <= on_time_after,
            handled_through,
        })
    }
}

/// A job's runs that have not ended.
#[derive(Debug, Default, Clone, Copy)]
pub(crate) struct Load {
    pub queued: usize,
    pub going: usize,
    pub at_gate: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Admission {
    Queue,
    /// Cancel the job's other runs, then queue.
    Replace,
    Skip(Obstacle),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub(crate) enum Obstacle {
    #[strum(to_string = "the previous run was still going")]
    Busy,
    #[strum(to_string = "too many runs were already queued")]
    Backlog,
    #[strum(to_string = "too many earlier runs were waiting for approval")]
    Gates,
}

/// A parked run holds up no slot, until there are too many of them. A late slot waits for a run that is on
/// record as going, since the outage may be all that has kept that from ending.
pub(crate) fn admit(overlap: Overlap, load: Load, is_late: bool) -> Admission {
    match overlap {
        Overlap::Replace => Admission::Replace,
        _ if load.at_gate >= MOST_GATES => Admission::Skip(Obstacle::Gates),
        Overlap::Skip if load.queued > 0 || load.going > 0 && !is_late => Admission::Skip(Obstacle::Busy),
        _ if load.queued >= MOST_QUEUED => Admission::Skip(Obstacle::Backlog),
        _ => Admission::Queue,
    }
}
