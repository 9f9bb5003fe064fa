//! What was sent, and what became of it.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond;
use rusqlite::Params;
use rusqlite::types::FromSqlError;
use serde::Serialize;
use taskflow_core::flows::{Page, Window};
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::{Period, StoreError, Tx};

use crate::{Letter, Progress, Purpose, Status};

/// How long notices are kept at most. Results are kept as long as the caller of [`prune`] says.
const NOTICES_KEPT: Period = Period::days(30);

/// The fate of one letter at one destination.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    /// The letter's.
    pub key: String,
    pub purpose: Purpose,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_id: Option<String>,
    /// Without secrets.
    pub destination: String,
    pub status: Status,
    pub attempts: u32,
    pub message_ids: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Whether only a forced retry can deliver it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub needs_force: bool,
    #[serde(with = "millisecond::required")]
    pub updated_at: Timestamp,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    pub next_attempt_at: Option<Timestamp>,
    /// Whether any process may send it, and not only the one that posted it.
    #[serde(skip)]
    pub queued: bool,
}

impl Receipt {
    /// What went wrong, as a sentence without its full stop.
    pub fn trouble(&self) -> Option<String> {
        let Self { destination, status, .. } = self;
        let error = self.error.as_deref().unwrap_or_default();
        match status {
            Status::Unknown => Some(format!("it is unknown whether {destination} got it: {error}")),
            Status::Expired => Some(format!("it is too old to send to {destination}: {error}")),
            Status::Failed => Some(format!("it did not reach {destination}: {error}")),
            _ => None,
        }
    }
}

/// What went wrong with any of these, as a sentence without its full stop.
pub fn troubles(receipts: &[Receipt]) -> String {
    receipts.iter().filter_map(Receipt::trouble).collect::<Vec<_>>().join("; ")
}

/// Whether a retry that is not forced would send nothing.
pub fn needs_force(receipts: &[Receipt]) -> bool {
    receipts.iter().filter(|receipt| receipt.status >= Status::Pending).all(|receipt| receipt.needs_force)
}

/// A past briefing. [`letter`] has its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edition {
    pub key: String,
    pub work_id: Option<String>,
    /// The workflow or job.
    pub sender: String,
    pub title: String,
    #[serde(with = "millisecond::required")]
    pub created_at: Timestamp,
    pub receipts: Vec<Receipt>,
}

pub fn letter(tx: &Tx, key: &str) -> Result<Option<Letter>, StoreError> {
    tx.one("SELECT letter_json FROM letters WHERE key = ?1", [key], |row| Ok(row.get::<_, Json<_>>(0)?.0))
}

/// Everything that a flow or task sent, or that was sent about it. Oldest first.
pub fn of_work(tx: &Tx, work_id: &str) -> Result<Vec<Receipt>, StoreError> {
    receipts(tx, "work_id = ?1", [work_id])
}

pub fn of_letter(tx: &Tx, key: &str) -> Result<Vec<Receipt>, StoreError> {
    receipts(tx, "key = ?1", [key])
}

/// The deliveries posted since `since` that have not arrived, or may not have, and were not dismissed.
pub fn in_trouble(tx: &Tx, since: Timestamp) -> Result<Vec<Receipt>, StoreError> {
    // The inner query is what lets SQLite start from the index of these few.
    const TROUBLED: &str = "progress_json ->> 'status' IN ('unknown', 'expired', 'failed')";
    let troubled = format!(
        "seq IN (SELECT letter FROM deliveries WHERE {TROUBLED}) AND created_at >= ?1 AND {TROUBLED}"
    );
    receipts(tx, &troubled, [Millis(since)])
}

/// The delivery status of a flow or task: the worst fate of its results, if it had any to deliver.
pub fn outcome(tx: &Tx, work_id: &str) -> Result<Option<Receipt>, StoreError> {
    let results = of_work(tx, work_id)?.into_iter().filter(|receipt| receipt.purpose == Purpose::Result);
    Ok(results.max_by_key(|receipt| receipt.status))
}

/// Past briefings, of one workflow or job or of all. Newest first.
pub fn briefings(tx: &Tx, sender: Option<&str>, window: Window) -> Result<Page<Edition>, StoreError> {
    let sql = format!(
        "SELECT key, work_id, sender, briefing_title, created_at FROM letters
         WHERE briefing_title IS NOT NULL {} ORDER BY seq DESC LIMIT ?2 OFFSET ?3",
        if sender.is_some() { "AND sender = ?1" } else { "" }
    );
    let mut editions = tx.all(&sql, (sender, window.rows(), window.offset), |row| {
        let (key, work_id, sender, title, Millis(created_at)) = row.try_into()?;
        Ok(Edition { key, work_id, sender, title, created_at, receipts: Vec::new() })
    })?;
    for edition in &mut editions {
        edition.receipts = of_letter(tx, &edition.key)?;
    }
    Ok(window.page(editions))
}

/// Forgets the results posted before `before`, and old notices, unless they are still being sent. It counts them.
pub fn prune(tx: &Tx, before: Timestamp) -> Result<usize, StoreError> {
    tx.run("DELETE FROM destination_pace WHERE free_at < ?1", [Millis(tx.now())])?;
    tx.run(
        "DELETE FROM letters WHERE created_at < iif(purpose = 'result', ?1, max(?1, ?2))
         AND seq NOT IN (SELECT letter FROM deliveries WHERE due_at IS NOT NULL)",
        (Millis(before), Millis(NOTICES_KEPT.before(tx.now()))),
    )
}

fn receipts(tx: &Tx, condition: &str, params: impl Params) -> Result<Vec<Receipt>, StoreError> {
    let sql = format!(
        "SELECT key, purpose, work_id, destination, queued, progress_json
         FROM letters JOIN deliveries ON letter = seq WHERE {condition} ORDER BY seq, destination"
    );
    tx.all(&sql, params, |row| {
        let (key, purpose, work_id, destination, queued, Json::<Progress>(progress)) = row.try_into()?;
        Ok(Receipt {
            key,
            purpose: String::as_str(&purpose).parse().map_err(FromSqlError::other)?,
            work_id,
            destination,
            status: progress.status,
            attempts: progress.attempts,
            message_ids: progress.message_ids(),
            needs_force: progress.needs_force(tx.now()),
            updated_at: progress.updated_at,
            next_attempt_at: progress.due(),
            error: progress.error,
            queued,
        })
    })
}
