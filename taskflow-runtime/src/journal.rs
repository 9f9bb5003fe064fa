//! What a flow started with, and every event since: all that the step machine needs to be rebuilt.

use rusqlite::params;
use taskflow_core::id::short;
use taskflow_core::store::sql::Json;
use taskflow_core::{Schema, StoreError, Tx};
use taskflow_lobster::machine::{Effect, Event, Machine, Start};

use crate::jobs::announce;
use crate::{Definition, Error, Facts, definition};

pub(crate) const SCHEMA: Schema = Schema { layer: "workflows", migrations: &[include_str!("journal.sql")] };

#[derive(Debug, Clone)]
pub struct History {
    pub facts: Facts,
    pub start: Start,
    pub events: Vec<Event>,
}

impl History {
    /// The machine as this history leaves it, and its open effects. `definition` is that of `start.source`.
    pub fn replay(self, definition: &Definition) -> (Machine, Vec<Effect>) {
        let workflow = announce::with_announcement(&definition.workflow, &self.facts);
        Machine::replay(self.start, workflow, definition::compiler(), self.events)
    }
}

pub(crate) fn open(tx: &Tx, facts: &Facts, start: &Start) -> Result<(), StoreError> {
    let values = params![facts.flow_id, facts.retry_of, Json(facts), Json(start)];
    tx.run("INSERT INTO workflow_runs VALUES (?, ?, ?, ?)", values).map(drop)
}

pub(crate) fn append(tx: &Tx, flow_id: &str, event: &Event) -> Result<(), StoreError> {
    tx.run("INSERT INTO journal (flow_id, event_json) VALUES (?, ?)", params![flow_id, Json(event)]).map(drop)
}

/// `None` for a flow that runs no workflow.
pub fn facts(tx: &Tx, flow_id: &str) -> Result<Option<Facts>, StoreError> {
    let facts =
        tx.one("SELECT facts_json FROM workflow_runs WHERE flow_id = ?", [flow_id], |row| row.get(0))?;
    Ok(facts.map(|Json(facts)| facts))
}

pub fn read(tx: &Tx, flow_id: &str) -> Result<History, Error> {
    let sql = "SELECT facts_json, start_json FROM workflow_runs WHERE flow_id = ?";
    let (Json(facts), Json(start)) =
        tx.one(sql, [flow_id], |row| row.try_into())?.ok_or_else(|| not_a_workflow(flow_id))?;
    let sql = "SELECT event_json FROM journal WHERE flow_id = ? ORDER BY seq";
    let events = tx.all(sql, [flow_id], |row| row.get(0).map(|Json(event)| event))?;
    Ok(History { facts, start, events })
}

/// The flow that `flow retry` started in place of this one.
pub fn retried_as(tx: &Tx, flow_id: &str) -> Result<Option<String>, StoreError> {
    tx.one("SELECT flow_id FROM workflow_runs WHERE retry_of = ?", [flow_id], |row| row.get(0))
}

pub(crate) fn not_a_workflow(flow_id: &str) -> Error {
    Error::refused(format_args!(
        "flow {} runs no workflow; only its own controller can move it",
        short(flow_id)
    ))
}
