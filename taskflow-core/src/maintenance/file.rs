//! The database file and its write-ahead log.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Store, StoreError};

#[derive(Debug, Clone, Copy)]
pub enum Checkpoint {
    /// Folds in as much of the log as it can without making anyone wait.
    Passive,
    /// Waits for other processes, folds in all of the log and empties its file.
    Truncate,
}

pub async fn checkpoint(store: &Store, mode: Checkpoint) -> Result<(), StoreError> {
    let sql = match mode {
        Checkpoint::Passive => "PRAGMA wal_checkpoint(PASSIVE)",
        Checkpoint::Truncate => "PRAGMA wal_checkpoint(TRUNCATE)",
    };
    store.administer(move |tx| tx.one(sql, [], |_| Ok(())).map(drop)).await
}

/// Writes one consistent state of the database to `target`, which must be missing or empty.
/// Other processes can go on writing meanwhile.
pub async fn copy_database(store: &Store, target: &Path) -> Result<(), StoreError> {
    let target = target.as_os_str().as_bytes().to_vec();
    store.administer(move |tx| tx.run("VACUUM INTO CAST(? AS TEXT)", [target]).map(drop)).await
}

/// Folds the log in less often. A process that stays open can afford to, since nobody then has to reread it.
pub async fn allow_long_log(store: &Store) -> Result<(), StoreError> {
    store.administer(|tx| tx.one("PRAGMA wal_autocheckpoint = 1500", [], |_| Ok(())).map(drop)).await
}
