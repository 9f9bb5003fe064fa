//! Which stories each destination has received.
//!
//! A run reserves its stories before it sends them, and confirms them when it succeeds. Only confirmed
//! stories count as seen, but a reservation already stops a second run from sending the same ones.

use std::collections::HashSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::{Period, StoreError, Tx};

use crate::context::clip;
use crate::{SessionId, sessions};

/// Long enough for a yearly briefing to remember the last one.
const REMEMBERED_FOR: Period = Period::days(400);
const LONGEST_TITLE: usize = 120;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Story {
    /// A copy of the story has at least one of these.
    pub keys: Vec<String>,
    pub title: String,
}

/// A story that another run has sent, or is sending, to the same place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Repeat {
    pub title: String,
    pub destination: String,
    pub run_id: String,
}

/// The keys of the stories that have reached every one of `destinations`.
pub fn seen(tx: &Tx, session: &SessionId, destinations: &[String]) -> Result<HashSet<String>, StoreError> {
    let keys = tx.all(
        "SELECT key FROM session_stories
         WHERE session = ?1 AND confirmed AND destination IN (SELECT value FROM json_each(?2))
         GROUP BY key HAVING count(DISTINCT destination) = (SELECT count(DISTINCT value) FROM json_each(?2))",
        (session.as_str(), Json(destinations)),
        |row| row.get(0),
    )?;
    Ok(keys.into_iter().collect())
}

/// The stories that other runs are sending to any of `destinations`, or have sent there since `since`.
pub fn repeats(
    tx: &Tx,
    session: &SessionId,
    run_id: &str,
    stories: &[Story],
    destinations: &[String],
    since: Timestamp,
) -> Result<Vec<Repeat>, StoreError> {
    let sql = "SELECT destination, run_id FROM session_stories
               WHERE session = ?1 AND key IN (SELECT value FROM json_each(?2)) AND run_id != ?3
                 AND (at >= ?4 OR NOT confirmed) AND destination IN (SELECT value FROM json_each(?5))";
    let repeat = |story: &Story| {
        tx.one(sql, (session.as_str(), Json(&story.keys), run_id, Millis(since), Json(destinations)), |row| {
            Ok(Repeat { title: story.title.clone(), destination: row.get(0)?, run_id: row.get(1)? })
        })
    };
    stories.iter().filter_map(|story| repeat(story).transpose()).collect()
}

/// Notes that a run is about to send `stories`. Doing so twice changes nothing.
pub fn reserve(
    tx: &Tx,
    session: &SessionId,
    run_id: &str,
    stories: &[Story],
    destinations: &[String],
) -> Result<(), StoreError> {
    record(tx, session, run_id, stories, destinations, false)
}

/// The run succeeded, and took `stories` to the destinations that it `reached`.
pub fn confirm(
    tx: &Tx,
    session: &SessionId,
    run_id: &str,
    stories: &[Story],
    reached: &[String],
) -> Result<(), StoreError> {
    record(tx, session, run_id, stories, reached, true)?;
    let forget = "DELETE FROM session_stories WHERE session = ?1 AND at < ?2";
    tx.run(forget, (session.as_str(), Millis(REMEMBERED_FOR.before(tx.now())))).map(drop)
}

/// Gives up the run's reservations, except at the destinations in `keep`.
pub fn release(tx: &Tx, run_id: &str, keep: &[String]) -> Result<(), StoreError> {
    let sql = "DELETE FROM session_stories
               WHERE run_id = ?1 AND NOT confirmed AND destination NOT IN (SELECT value FROM json_each(?2))";
    tx.run(sql, (run_id, Json(keep))).map(drop)
}

fn record(
    tx: &Tx,
    session: &SessionId,
    run_id: &str,
    stories: &[Story],
    destinations: &[String],
    confirmed: bool,
) -> Result<(), StoreError> {
    sessions::touch(tx, session)?;
    for story in stories {
        let mut title = Some(clip(&story.title, LONGEST_TITLE));
        for key in &story.keys {
            tx.run(
                "INSERT OR REPLACE INTO session_stories (session, key, destination, run_id, title, at, confirmed)
                 SELECT ?1, ?2, value, ?3, ?4, ?5, ?6 FROM json_each(?7)",
                (session.as_str(), key, run_id, title.take(), Millis(tx.now()), confirmed, Json(destinations)),
            )?;
        }
    }
    Ok(())
}

/// The titles last delivered to any of `destinations`, or to anywhere if there are none. Newest first.
pub fn latest_titles(
    tx: &Tx,
    session: &SessionId,
    destinations: &[String],
    limit: u32,
) -> Result<Vec<String>, StoreError> {
    tx.all(
        "SELECT DISTINCT title FROM session_stories
         WHERE session = ?1 AND confirmed AND title != ''
           AND (?2 = '[]' OR destination IN (SELECT value FROM json_each(?2)))
         ORDER BY at DESC LIMIT ?3",
        (session.as_str(), Json(destinations), limit),
        |row| row.get(0),
    )
}
