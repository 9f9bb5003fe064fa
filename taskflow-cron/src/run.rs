//! The record of a slot, or of a run that someone asked for.

use jiff::Timestamp;
use serde::Serialize;
use strum::{Display, EnumString, IntoStaticStr};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Run {
    pub id: i64,
    pub job_id: String,
    pub job_name: String,
    pub trigger: Trigger,
    /// The time that the run stands for.
    pub slot: Timestamp,
    /// An outage is one record, from `slot` to `last_slot`, of this many slots.
    pub slots: u64,
    pub last_slot: Timestamp,
    pub state: RunState,
    /// Why it failed, was skipped or missed, or is parked.
    pub reason: Option<String>,
    pub summary: Option<String>,
    /// The flow or task that does the work.
    pub work_id: Option<String>,
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Trigger {
    Schedule,
    Manual,
    Backfill,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RunState {
    /// Waiting for an earlier run of its job, or for a free place.
    Queued,
    Running,
    /// Parked until a person answers.
    AtGate,
    /// Sitting out a timer or a back-off. It takes no place, but still counts as going.
    Waiting,
    /// Parked until an event.
    Listening,
    /// Parked until a person retries it.
    Blocked,
    Ok,
    Error,
    Cancelled,
    /// The scheduler saw the slot, and chose not to run it.
    Skipped,
    /// No scheduler saw the slot in time.
    Missed,
}

impl RunState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Ok | Self::Error | Self::Cancelled | Self::Skipped | Self::Missed)
    }
}
