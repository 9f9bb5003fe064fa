//! Running past slots.

use jiff::Timestamp;
use taskflow_core::{StoreError, Tx};

use crate::plan::INSTANT;
use crate::{Job, RunState, Trigger, runs};

const MOST_SLOTS: u64 = 1000;

/// A past slot, and what became of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PastSlot {
    pub slot: Timestamp,
    /// The state of its latest record, if it has one.
    pub state: Option<RunState>,
}

#[derive(Debug, thiserror::Error)]
pub enum BackfillError {
    #[error("the range ends before it starts")]
    Backwards,
    #[error("the range holds {0} slots and a backfill takes at most {MOST_SLOTS}; narrow it")]
    TooMany(u64),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl PastSlot {
    /// A slot that succeeded, or that still may, is not run again.
    pub fn is_wanted(&self) -> bool {
        self.state.is_none_or(|state| state.has_ended() && state != RunState::Ok)
    }
}

/// The job's slots from `from` to `to`, both included, except those that the scheduler has yet to reach.
pub fn preview(tx: &Tx, job: &Job, from: Timestamp, to: Timestamp) -> Result<Vec<PastSlot>, BackfillError> {
    if to < from {
        return Err(BackfillError::Backwards);
    }
    let timing = &job.spec.schedule.timing;
    let reached = job.next_slot.map_or(tx.now(), |next| INSTANT.before(next).min(tx.now()));
    let (after, through) = (INSTANT.before(from), to.min(reached));
    if let Some(slots) = timing.between(after, through).filter(|slots| slots.count > MOST_SLOTS) {
        return Err(BackfillError::TooMany(slots.count));
    }
    let records = runs::covering(tx, &job.id, from, through)?;
    let past = timing.slots_after(after).take_while(|&slot| slot <= through).map(|slot| {
        let record = records.iter().find(|run| (run.slot..=run.last_slot).contains(&slot));
        PastSlot { slot, state: record.map(|run| run.state) }
    });
    Ok(past.collect())
}

/// Queues the wanted slots of [`preview`], to run one after another, and gives the ids of their runs.
pub fn enqueue(tx: &Tx, job: &Job, from: Timestamp, to: Timestamp) -> Result<Vec<i64>, BackfillError> {
    let wanted = preview(tx, job, from, to)?.into_iter().filter(PastSlot::is_wanted);
    wanted.map(|past| Ok(runs::enqueue(tx, job, Trigger::Backfill, past.slot, true)?)).collect()
}
