//! What the latest runs said. Older and longer summaries are not kept.

use jiff::Timestamp;
use serde::Serialize;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::context::{clip, whole_seconds};
use crate::{SessionId, sessions};

const KEPT: u32 = 8;
const MOST_CHARACTERS: usize = 800;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub at: Timestamp,
    pub summary: String,
}

/// Remembers what a successful run said.
pub fn add(tx: &Tx, session: &SessionId, run_id: &str, summary: &str) -> Result<(), StoreError> {
    sessions::touch(tx, session)?;
    tx.run("UPDATE sessions SET runs = runs + 1 WHERE id = ?1", [session.as_str()])?;
    tx.run(
        "INSERT INTO session_summaries (session, run_id, at, summary) VALUES (?1, ?2, ?3, ?4)",
        (session.as_str(), run_id, Millis(whole_seconds(tx.now())), clip(summary, MOST_CHARACTERS)),
    )?;
    tx.run(
        "DELETE FROM session_summaries WHERE id IN
            (SELECT id FROM session_summaries WHERE session = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2)",
        (session.as_str(), KEPT),
    )?;
    Ok(())
}

/// Oldest first.
pub fn list(tx: &Tx, session: &SessionId) -> Result<Vec<Summary>, StoreError> {
    let sql = "SELECT at, summary FROM session_summaries WHERE session = ?1 ORDER BY id";
    tx.all(sql, [session.as_str()], |row| {
        let (Millis(at), summary) = row.try_into()?;
        Ok(Summary { at, summary })
    })
}
