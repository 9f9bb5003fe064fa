//! The queued deliveries that are next in line.

use jiff::Timestamp;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

#[derive(Debug, Clone)]
pub(crate) struct Waiting {
    pub key: String,
    pub destination: String,
    pub due: Timestamp,
    pub tried: bool,
}

/// The oldest open delivery from each sender to each destination, so that a recovery never overtakes its alert.
pub(crate) fn heads(tx: &Tx) -> Result<Vec<Waiting>, StoreError> {
    let sql = "SELECT key, destination, due_at, progress_json ->> 'attempts' > 0, min(seq)
               FROM deliveries INDEXED BY deliveries_open JOIN letters ON letter = seq
               WHERE queued = 1 AND due_at IS NOT NULL GROUP BY sender, destination";
    tx.all(sql, [], |row| {
        let (key, destination, Millis(due), tried) = row.try_into()?;
        Ok(Waiting { key, destination, due, tried })
    })
}
