//! Finding flows. Every query here walks an index, however many flows are stored.

use std::collections::BTreeMap;

use rusqlite::params;

use super::record::{COLUMNS, TABLE};
use super::{Flow, FlowError, FlowStatus, Page, Window};
use crate::{StoreError, Tx};

#[derive(Debug, Clone, Default)]
pub struct FlowFilter {
    pub status: Option<FlowStatus>,
    pub owner_key: Option<String>,
}

pub fn find(tx: &Tx, flow_id: &str) -> Result<Option<Flow>, StoreError> {
    tx.one(&format!("SELECT {COLUMNS} FROM flow_runs WHERE flow_id = ?"), [flow_id], Flow::read)
}

pub fn get(tx: &Tx, flow_id: &str) -> Result<Flow, FlowError> {
    find(tx, flow_id)?.ok_or_else(|| FlowError::NotFound(flow_id.to_owned()))
}

/// The flow that a person means by an id, an owner key or the start of an id.
pub fn lookup(tx: &Tx, token: &str) -> Result<Flow, FlowError> {
    let token = token.trim();
    if let Some(flow) = find(tx, token)? {
        return Ok(flow);
    }
    if let Some(flow) = latest_of(tx, token)? {
        return Ok(flow);
    }
    get(tx, TABLE.complete(tx, token)?.as_deref().unwrap_or(token))
}

/// The owner's newest unfinished flow, or else its newest.
pub fn latest_of(tx: &Tx, owner_key: &str) -> Result<Option<Flow>, StoreError> {
    let sql = format!(
        "SELECT {COLUMNS} FROM flow_runs WHERE seq = coalesce(
             (SELECT max(seq) FROM flow_runs INDEXED BY flow_runs_by_status
              WHERE status IN ('queued', 'running', 'waiting', 'blocked') AND owner_key = ?1),
             (SELECT max(seq) FROM flow_runs WHERE owner_key = ?1))"
    );
    tx.one(&sql, [owner_key], Flow::read)
}

pub fn list(tx: &Tx, filter: &FlowFilter, window: Window) -> Result<Page<Flow>, StoreError> {
    let matching = match (filter.status, &filter.owner_key) {
        (None, None) => "",
        (Some(_), None) => "WHERE status = ?1",
        (None, Some(_)) => "WHERE owner_key = ?2",
        // Most flows succeed, so for any other status its index is the shorter one.
        (Some(FlowStatus::Succeeded), Some(_)) => "WHERE +status = ?1 AND owner_key = ?2",
        (Some(_), Some(_)) => "WHERE status = ?1 AND +owner_key = ?2",
    };
    let sql = format!("SELECT {COLUMNS} FROM flow_runs {matching} ORDER BY seq DESC LIMIT ?3 OFFSET ?4");
    let values = params![filter.status, filter.owner_key, window.rows(), window.offset];
    Ok(window.page(tx.all(&sql, values, Flow::read)?))
}

/// How many flows have each status. A status that none has is left out.
pub fn count_by_status(tx: &Tx) -> Result<BTreeMap<FlowStatus, u32>, StoreError> {
    let counts =
        tx.all("SELECT status, count(*) FROM flow_runs GROUP BY status", [], |row| row.try_into())?;
    Ok(counts.into_iter().collect())
}
