//! Which process drives each unfinished flow. A claim lasts until it is released or its process dies.

use jiff::Timestamp;
use rusqlite::params;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::{Home, presence};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// The name of a process, which may have died. `None` while the flow is parked.
    pub driver: Option<String>,
    /// Whether the flow is the daemon's.
    pub detached: bool,
}

impl Claim {
    pub fn live_driver(&self, home: &Home) -> Option<&str> {
        self.driver.as_deref().filter(|name| presence::is_alive(home, name))
    }
}

/// `None` for a flow that has ended or runs no workflow.
pub fn find(tx: &Tx, flow_id: &str) -> Result<Option<Claim>, StoreError> {
    let row =
        tx.one("SELECT driver, detached FROM claims WHERE flow_id = ?", [flow_id], |row| row.try_into())?;
    Ok(row.map(|(driver, detached)| Claim { driver, detached }))
}

pub(crate) fn open(tx: &Tx, flow_id: &str, driver: Option<&str>) -> Result<(), StoreError> {
    tx.run("INSERT INTO claims VALUES (?1, ?2, ?2 IS NULL, ?3)", params![flow_id, driver, Millis(tx.now())])
        .map(drop)
}

/// Claims the flow for `me`, unless another process that is alive has it.
pub(crate) fn take(tx: &Tx, home: &Home, flow_id: &str, me: &str) -> Result<bool, StoreError> {
    match find(tx, flow_id)? {
        Some(claim) if claim.driver.as_deref() == Some(me) => Ok(true),
        Some(claim) if claim.live_driver(home).is_none() => {
            tx.run("UPDATE claims SET driver = ? WHERE flow_id = ?", [me, flow_id]).map(|_| true)
        }
        _ => Ok(false),
    }
}

/// Parks the flow. The daemon takes it up at `due_at`, or once it is made due.
pub(crate) fn release(tx: &Tx, flow_id: &str, due_at: Option<Timestamp>) -> Result<(), StoreError> {
    let sql = "UPDATE claims SET driver = NULL, due_at = ? WHERE flow_id = ?";
    tx.run(sql, params![due_at.map(Millis), flow_id]).map(drop)
}

pub(crate) fn make_due(tx: &Tx, flow_id: &str) -> Result<(), StoreError> {
    tx.run("UPDATE claims SET due_at = 0 WHERE flow_id = ?", [flow_id]).map(drop)
}

pub(crate) fn close(tx: &Tx, flow_id: &str) -> Result<(), StoreError> {
    tx.run("DELETE FROM claims WHERE flow_id = ?", [flow_id]).map(drop)
}

/// Claims up to `most` parked flows that are due for the daemon `me`, longest due first.
pub(crate) fn take_due(tx: &Tx, me: &str, most: u32) -> Result<Vec<String>, StoreError> {
    let sql = "UPDATE claims SET driver = ?, detached = 1 WHERE flow_id IN (
                   SELECT flow_id FROM claims WHERE driver IS NULL AND due_at <= ? ORDER BY due_at LIMIT ?)
               RETURNING flow_id";
    tx.all(sql, params![me, Millis(tx.now()), most], |row| row.get(0))
}

pub(crate) fn next_due(tx: &Tx) -> Result<Option<Timestamp>, StoreError> {
    let due = tx.one("SELECT min(due_at) FROM claims WHERE driver IS NULL", [], |row| row.get(0))?;
    Ok(due.flatten().map(|Millis(time)| time))
}

/// Makes the daemon's flows due again where their driver has died.
pub(crate) fn release_abandoned(tx: &Tx, home: &Home) -> Result<(), StoreError> {
    let sql = "SELECT DISTINCT driver FROM claims WHERE detached AND driver IS NOT NULL";
    for driver in tx.all(sql, [], |row| row.get::<_, String>(0))? {
        if !presence::is_alive(home, &driver) {
            tx.run("UPDATE claims SET driver = NULL, due_at = 0 WHERE detached AND driver = ?", [driver])?;
        }
    }
    Ok(())
}

/// Makes a flow of the daemon's a foreground one.
pub(crate) fn attach(tx: &Tx, flow_id: &str) -> Result<(), StoreError> {
    tx.run("UPDATE claims SET detached = 0 WHERE flow_id = ?", [flow_id]).map(drop)
}
