//! Where letters and the progress of their deliveries are stored. Every function joins a transaction.

mod history;
pub(crate) mod queue;

use jiff::Timestamp;
use rusqlite::params;
use taskflow_core::flows::FlowError;
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::tasks::{self, DeliveryStatus};
use taskflow_core::{Period, StoreError, Tx};

pub use self::history::{
    Edition, Receipt, briefings, in_trouble, letter, needs_force, of_letter, of_work, outcome, prune,
    troubles,
};
use crate::{Letter, Progress, Status, alerts};

/// Commits the intent to send. The daemon or the next flush sends it.
pub fn enqueue(tx: &Tx, letter: &Letter) -> Result<(), StoreError> {
    insert(tx, letter, true)
}

/// Tries these deliveries again. See [`Progress::retry`].
pub fn retry(tx: &Tx, receipts: &[Receipt], force: bool) -> Result<(), StoreError> {
    update_each(tx, receipts, |progress| progress.retry(force, tx.now()))
}

/// Like [`retry`], and leaves the sending to the daemon or the next flush, whoever was sending them before.
pub fn requeue(tx: &Tx, receipts: &[Receipt], force: bool) -> Result<(), StoreError> {
    let sql = "UPDATE deliveries SET queued = 1
               WHERE letter = (SELECT seq FROM letters WHERE key = ?1) AND destination = ?2";
    for Receipt { key, destination, .. } in receipts {
        tx.run(sql, [key, destination])?;
    }
    retry(tx, receipts, force)
}

/// Gives these deliveries up, as far as they have not arrived.
pub fn dismiss(tx: &Tx, receipts: &[Receipt]) -> Result<(), StoreError> {
    update_each(tx, receipts, |progress| progress.dismiss(tx.now()))
}

/// Stops these deliveries, as far as they are pending. See [`Progress::abandon`].
pub fn abandon(tx: &Tx, receipts: &[Receipt]) -> Result<(), StoreError> {
    update_each(tx, receipts, |progress| progress.abandon(tx.now()))
}

/// Holds a delivery back. See [`Progress::withhold`].
pub fn withhold(tx: &Tx, receipt: &Receipt, reason: &str) -> Result<(), StoreError> {
    update(tx, &receipt.key, &receipt.destination, |progress| progress.withhold(reason, tx.now()))
}

/// Posts a letter for the caller to send. If it was posted before, this takes up its troubled deliveries again,
/// and those that earlier work than the letter's left unsent.
pub fn take_up(tx: &Tx, letter: &Letter) -> Result<(), StoreError> {
    insert(tx, letter, false)?;
    let mut receipts = of_letter(tx, &letter.key)?;
    receipts.retain(|receipt| receipt.status.is_trouble() || receipt.work_id != letter.work_id);
    tx.run(
        "UPDATE letters SET work_id = ?2 WHERE key = ?1 AND work_id != ?2",
        (&letter.key, &letter.work_id),
    )?;
    retry(tx, &receipts, false)
}

pub(crate) fn insert(tx: &Tx, letter: &Letter, queued: bool) -> Result<(), StoreError> {
    let Letter { key, purpose, work_id, .. } = letter;
    let (purpose, now) = (<&str>::from(purpose), tx.now());
    let added = tx.run(
        "INSERT OR IGNORE INTO letters (key, purpose, work_id, sender, briefing_title, created_at, letter_json)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        params![key, purpose, work_id, letter.sender(), letter.briefing_title(), Millis(now), Json(letter)],
    )?;
    if added == 0 {
        return Ok(());
    }
    let seq = tx.last_insert_rowid();
    let mut progress = Progress::new(letter.limits, now);
    if letter.message.is_none() {
        progress.status = Status::NothingToSend;
    }
    for recipient in &letter.to {
        tx.run(
            "INSERT OR IGNORE INTO deliveries VALUES (?1, ?2, ?3, ?4, ?5)",
            params![seq, recipient.to.to_string(), queued, progress.due().map(Millis), Json(&progress)],
        )?;
    }
    update_task(tx, letter)
}

/// Every change to a delivery goes through here, so that its task and its alerts change in the same commit.
pub(crate) fn update<T>(
    tx: &Tx,
    key: &str,
    destination: &str,
    change: impl FnOnce(&mut Progress) -> T,
) -> Result<T, StoreError> {
    let (seq, Json::<Progress>(before)): (i64, _) = tx
        .prepare_cached(
            "SELECT seq, progress_json FROM letters JOIN deliveries ON letter = seq
             WHERE key = ?1 AND destination = ?2",
        )?
        .query_row((key, destination), |row| row.try_into())?;
    let mut progress = before.clone();
    let answer = change(&mut progress);
    if progress != before {
        tx.run(
            "UPDATE deliveries SET due_at = ?3, progress_json = ?4 WHERE letter = ?1 AND destination = ?2",
            (seq, destination, progress.due().map(Millis), Json(&progress)),
        )?;
    }
    if progress.status != before.status
        && let Some(letter) = letter(tx, key)?
    {
        update_task(tx, &letter)?;
        alerts::follow_delivery(tx, &letter, destination, &progress)?;
    }
    Ok(answer)
}

pub(crate) fn update_each(
    tx: &Tx,
    receipts: &[Receipt],
    change: impl Fn(&mut Progress),
) -> Result<(), StoreError> {
    receipts.iter().try_for_each(|receipt| update(tx, &receipt.key, &receipt.destination, &change))
}

fn update_task(tx: &Tx, letter: &Letter) -> Result<(), StoreError> {
    let Some(task_id) = &letter.task_id else { return Ok(()) };
    let worst = of_letter(tx, &letter.key)?.iter().map(|receipt| receipt.status).max();
    match tasks::set_delivery(tx, task_id, worst.unwrap_or(Status::NothingToSend).into()) {
        Err(FlowError::Store(error)) => Err(error),
        // The task may have been pruned.
        _ => Ok(()),
    }
}

impl From<Status> for DeliveryStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::NothingToSend => Self::NotApplicable,
            Status::Delivered => Self::Delivered,
            Status::Dismissed => Self::Dismissed,
            Status::Pending => Self::Pending,
            Status::Unknown | Status::Expired | Status::Failed => Self::Failed,
        }
    }
}

/// When `destination` may have its next message, if that is still to come.
pub(crate) fn busy_until(tx: &Tx, destination: &str, pace: Period) -> Result<Option<Timestamp>, StoreError> {
    let sql = "SELECT free_at FROM destination_pace WHERE destination = ?1";
    let free_at = tx.one(sql, [destination], |row| row.get::<_, Millis>(0))?.map(|Millis(at)| at);
    // A time further off than one pace means that the clock was set back.
    Ok(free_at.filter(|at| tx.now() < *at && *at <= pace.after(tx.now())))
}

pub(crate) fn occupy(tx: &Tx, destination: &str, pace: Period) -> Result<(), StoreError> {
    if !pace.0.is_zero() {
        let sql = "INSERT OR REPLACE INTO destination_pace VALUES (?1, ?2)";
        tx.run(sql, (destination, Millis(pace.after(tx.now()))))?;
    }
    Ok(())
}
