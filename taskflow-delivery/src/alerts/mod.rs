//! Alerts: the first failure is told, the same cause is not told again, and recovery is told once.

mod alert;
mod standing;

use taskflow_core::store::sql::Json;
use taskflow_core::{StoreError, Tx, id};

pub use self::alert::{Alert, Kind, Watch};
pub use self::standing::Standing;
use crate::{Letter, Progress, Purpose, Status, outbox};

/// Queues the alert, unless its cause has been told already. Says whether it did.
pub fn raise(tx: &Tx, watch: &Watch, alert: Alert) -> Result<bool, StoreError> {
    let mut standing = find(tx, &watch.subject)?.unwrap_or_else(|| Standing::new(watch, &alert, tx.now()));
    if let Some(key) = standing.told(&alert).map(str::to_owned) {
        let fates = outbox::of_letter(tx, &key)?;
        if !fates.is_empty() && fates.iter().all(|receipt| receipt.status >= Status::Expired) {
            standing.forget(&key);
        }
    }
    let letter = standing.raise(watch, alert, id::new(), tx.now());
    tx.run("INSERT OR REPLACE INTO alerts VALUES (?1, ?2)", (&watch.subject, Json(&standing)))?;
    letter.map_or(Ok(false), |letter| outbox::enqueue(tx, &letter).map(|()| true))
}

/// The subject is well. Queues the notice of recovery if anyone was told otherwise, and says whether it did.
pub fn clear(tx: &Tx, subject: &str) -> Result<bool, StoreError> {
    let Some(standing) = find(tx, subject)? else { return Ok(false) };
    forget(tx, subject)?;
    let letter = standing.recover(id::new(), tx.now());
    letter.map_or(Ok(false), |letter| outbox::enqueue(tx, &letter).map(|()| true))
}

/// Drops the subject's trouble without a word, as when its job is removed.
pub fn forget(tx: &Tx, subject: &str) -> Result<(), StoreError> {
    tx.run("DELETE FROM alerts WHERE subject = ?1", [subject]).map(drop)
}

pub fn find(tx: &Tx, subject: &str) -> Result<Option<Standing>, StoreError> {
    let sql = "SELECT standing_json FROM alerts WHERE subject = ?1";
    tx.one(sql, [subject], |row| Ok(row.get::<_, Json<_>>(0)?.0))
}

/// Raises or clears the alert of a watched letter, whose delivery has a new status.
pub(crate) fn follow_delivery(
    tx: &Tx,
    letter: &Letter,
    destination: &str,
    progress: &Progress,
) -> Result<(), StoreError> {
    let Some(watch) = &letter.watch else { return Ok(()) };
    // A subject of its own, or each run's success would clear it just before its delivery failed again.
    let watch = Watch { subject: format!("{} to {destination}", watch.subject), ..watch.clone() };
    if progress.status == Status::Delivered {
        return clear(tx, &watch.subject).map(drop);
    }
    let receipts = outbox::of_letter(tx, &letter.key)?;
    let receipt = receipts.iter().find(|receipt| receipt.destination == destination);
    let Some((receipt, trouble)) = receipt.and_then(|receipt| Some((receipt, receipt.trouble()?))) else {
        return Ok(());
    };
    let what = match letter.purpose {
        Purpose::Result => "the result",
        Purpose::Approval => "the request for approval",
        Purpose::Update | Purpose::Alert | Purpose::Heartbeat => "a notice",
    };
    let mut alert = Alert::new(Kind::DeliveryFailed, format!("{what} was ready, but {trouble}"));
    if let Some(work_id) = letter.task_id.as_ref().or(letter.work_id.as_ref()) {
        alert = alert.about(work_id).retry_or_dismiss(work_id, receipt.needs_force);
    }
    raise(tx, &watch, alert).map(drop)
}
