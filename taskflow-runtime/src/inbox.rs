//! Answers from outside a flow: decisions, events, and a person's word on a blocked step.
//!
//! Any process can post one. It waits here until the flow's driver has a request that it answers.

use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::id::short;
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::{StoreError, Tx};
use taskflow_lobster::machine::Answer;

use crate::{Error, claims};

const MOST_UNREAD_EVENTS: usize = 1000;
const LARGEST_EVENT: usize = 1 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Letter {
    pub seq: i64,
    pub at: Timestamp,
    pub answer: Answer,
}

/// The topic of an event. That of any other answer is its request's key, which never starts with `#`.
pub fn event_topic(name: &str) -> String {
    format!("#{name}")
}

/// Whether a flow that holds so many `unread` letters takes an event with `data`.
pub fn admit_event(flow_id: &str, data: &Value, unread: usize) -> Result<(), Error> {
    if data.to_string().len() > LARGEST_EVENT {
        return Err(Error::refused("an event's data is limited to 1 MiB; send a path or a URL instead"));
    }
    if unread >= MOST_UNREAD_EVENTS {
        let flow = short(flow_id);
        return Err(Error::refused(format_args!(
            "flow {flow} already holds {MOST_UNREAD_EVENTS} events that no step has waited for"
        )));
    }
    Ok(())
}

pub(crate) fn post(tx: &Tx, flow_id: &str, topic: &str, answer: &Answer) -> Result<(), StoreError> {
    let sql = "INSERT INTO inbox (flow_id, topic, at, answer_json) VALUES (?, ?, ?, ?)";
    tx.run(sql, params![flow_id, topic, Millis(tx.now()), Json(answer)])?;
    claims::make_due(tx, flow_id)
}

pub(crate) fn oldest(tx: &Tx, flow_id: &str, topic: &str) -> Result<Option<Letter>, StoreError> {
    let sql = "SELECT seq, at, answer_json FROM inbox WHERE flow_id = ? AND topic = ? ORDER BY seq LIMIT 1";
    let row = tx.one(sql, [flow_id, topic], |row| row.try_into())?;
    Ok(row.map(|(seq, Millis(at), Json(answer))| Letter { seq, at, answer }))
}

pub(crate) fn count(tx: &Tx, flow_id: &str) -> Result<u32, StoreError> {
    Ok(tx.one("SELECT count(*) FROM inbox WHERE flow_id = ?", [flow_id], |row| row.get(0))?.unwrap_or(0))
}

pub(crate) fn remove(tx: &Tx, seq: i64) -> Result<(), StoreError> {
    tx.run("DELETE FROM inbox WHERE seq = ?", [seq]).map(drop)
}
