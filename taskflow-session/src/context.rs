//! What a run is told of its session. Every part has a limit, so the whole has a fixed budget.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use taskflow_core::{StoreError, Tx};

use crate::{Session, Summary, notes, stories, summaries};

const MOST_TITLES: u32 = 20;

/// The date, and the session's memory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    /// RFC 3339, with the zone's offset.
    pub now: String,
    /// Such as `Monday 4 January 2027`.
    pub date: String,
    pub timezone: String,
    /// The slot that a scheduled run stands for, written like `now`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_for: Option<String>,
    #[serde(flatten)]
    pub memory: Memory,
}

/// The default is that of an isolated run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    pub session: Session,
    pub notes: Vec<String>,
    /// Oldest first.
    pub earlier_runs: Vec<Summary>,
    /// Titles, newest first.
    pub already_delivered: Vec<String>,
}

impl Context {
    /// The context of a run that delivers to `destinations`.
    pub fn load(
        tx: &Tx,
        session: &Session,
        destinations: &[String],
        zone: &TimeZone,
    ) -> Result<Self, StoreError> {
        let local = tx.now().to_zoned_datetime(zone.clone());
        Ok(Self {
            now: with_offset(tx.now(), zone),
            scheduled_for: None,
            date: local.strftime("%A %-d %B %Y").to_string(),
            timezone: local.strftime("%:Q").to_string(),
            memory: Memory::load(tx, session, destinations)?,
        })
    }

    pub fn for_slot(self, slot: Option<Timestamp>, zone: &TimeZone) -> Self {
        Self { scheduled_for: slot.map(|slot| with_offset(slot, zone)), ..self }
    }
}

fn with_offset(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%:z").to_string()
}

impl Memory {
    /// What a run that delivers to `destinations` remembers.
    pub fn load(tx: &Tx, session: &Session, destinations: &[String]) -> Result<Self, StoreError> {
        let Some(id) = session.id() else { return Ok(Self::default()) };
        Ok(Self {
            session: session.clone(),
            notes: notes::list(tx, id)?.into_iter().map(|note| note.text).collect(),
            earlier_runs: summaries::list(tx, id)?,
            already_delivered: stories::latest_titles(tx, id, destinations, MOST_TITLES)?,
        })
    }
}

/// At most `limit` characters of `text`, ending in an ellipsis if there was more.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

pub(crate) fn whole_seconds(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
