//! Standing notes. Each one reaches every prompt, so a note that does not fit is refused, never cut.

use jiff::Timestamp;
use serde::Serialize;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::{SessionId, sessions};

const MOST_CHARACTERS: usize = 4000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    pub id: u32,
    pub at: Timestamp,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum NoteError {
    #[error("the note is empty")]
    Empty,
    #[error(
        "a session's notes hold {MOST_CHARACTERS} characters in all, and this one would make {0}; \
         shorten it or remove another"
    )]
    Full(usize),
    #[error("session {session} has no note {id}")]
    Missing { session: SessionId, id: u32 },
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub fn add(tx: &Tx, session: &SessionId, text: &str) -> Result<Note, NoteError> {
    let text = text.trim();
    if text.is_empty() {
        return Err(NoteError::Empty);
    }
    let held: usize = list(tx, session)?.iter().map(|note| note.text.chars().count()).sum();
    let total = held + text.chars().count();
    if total > MOST_CHARACTERS {
        return Err(NoteError::Full(total));
    }
    sessions::touch(tx, session)?;
    tx.run("UPDATE sessions SET notes_added = notes_added + 1 WHERE id = ?1", [session.as_str()])?;
    let id = tx.query_row(
        "INSERT INTO session_notes SELECT id, notes_added, ?2, ?3 FROM sessions WHERE id = ?1 RETURNING id",
        (session.as_str(), Millis(tx.now()), text),
        |row| row.get(0),
    );
    Ok(Note { id: id.map_err(StoreError::from)?, at: tx.now(), text: text.to_owned() })
}

pub fn remove(tx: &Tx, session: &SessionId, id: u32) -> Result<(), NoteError> {
    match tx.run("DELETE FROM session_notes WHERE session = ?1 AND id = ?2", (session.as_str(), id))? {
        0 => Err(NoteError::Missing { session: session.clone(), id }),
        _ => Ok(()),
    }
}

/// Oldest first.
pub fn list(tx: &Tx, session: &SessionId) -> Result<Vec<Note>, StoreError> {
    tx.all(
        "SELECT id, at, text FROM session_notes WHERE session = ?1 ORDER BY id",
        [session.as_str()],
        |row| {
            let (id, Millis(at), text) = row.try_into()?;
            Ok(Note { id, at, text })
        },
    )
}
