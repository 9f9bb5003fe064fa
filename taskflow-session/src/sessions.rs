//! Sessions as wholes. One comes into being when something is first written to it.

use jiff::Timestamp;
use rusqlite::Row;
use serde::Serialize;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::SessionId;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub id: String,
    /// Runs that left a summary.
    pub runs: u32,
    pub notes: u32,
    /// Stories that reached at least one destination.
    pub stories: u32,
    pub updated_at: Timestamp,
}

const OVERVIEWS: &str = "
    SELECT id, runs, updated_at,
           (SELECT count(*) FROM session_notes WHERE session = sessions.id),
           (SELECT count(DISTINCT key) FROM session_stories WHERE session = sessions.id AND confirmed
                                                              AND title NOT NULL)
    FROM sessions";

fn overview(row: &Row) -> rusqlite::Result<Overview> {
    let (id, runs, Millis(updated_at), notes, stories) = row.try_into()?;
    Ok(Overview { id, runs, notes, stories, updated_at })
}

pub fn list(tx: &Tx) -> Result<Vec<Overview>, StoreError> {
    tx.all(&format!("{OVERVIEWS} ORDER BY id"), [], overview)
}

pub fn get(tx: &Tx, session: &SessionId) -> Result<Option<Overview>, StoreError> {
    tx.one(&format!("{OVERVIEWS} WHERE id = ?1"), [session.as_str()], overview)
}

/// Forgets everything that the session holds, and says whether there was such a session.
pub fn reset(tx: &Tx, session: &SessionId) -> Result<bool, StoreError> {
    Ok(tx.run("DELETE FROM sessions WHERE id = ?1", [session.as_str()])? > 0)
}

pub(crate) fn touch(tx: &Tx, session: &SessionId) -> Result<(), StoreError> {
    let sql =
        "INSERT INTO sessions (id, updated_at) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET updated_at = ?2";
    tx.run(sql, (session.as_str(), Millis(tx.now()))).map(drop)
}
