//! The workflow files behind jobs: the last good version of each, and those that cannot be loaded.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use taskflow_core::store::sql::Json;
use taskflow_core::{StoreError, Tx};

/// Keeps the version of its workflow that the job is to run, whatever then happens to the file.
pub fn keep(tx: &Tx, job_id: &str, version: &impl Serialize) -> Result<(), StoreError> {
    let sql = "INSERT INTO cron_definitions VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET definition = ?2 WHERE definition != ?2";
    tx.run(sql, (job_id, Json(version))).map(drop)
}

pub fn discard(tx: &Tx, job_id: &str) -> Result<(), StoreError> {
    tx.run("DELETE FROM cron_definitions WHERE job_id = ?1", [job_id]).map(drop)
}

pub fn kept<T: DeserializeOwned>(tx: &Tx, job_id: &str) -> Result<Option<T>, StoreError> {
    let sql = "SELECT definition FROM cron_definitions WHERE job_id = ?1";
    tx.one(sql, [job_id], |row| row.get(0).map(|Json(version)| version))
}

/// Records why a served file or folder cannot be loaded, and says whether that is news.
pub fn mark_broken(tx: &Tx, path: &Path, problem: &str) -> Result<bool, StoreError> {
    let sql = "INSERT INTO cron_broken_files VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET problem = ?2 WHERE problem != ?2";
    Ok(tx.run(sql, (path.to_string_lossy(), problem))? > 0)
}

pub fn mark_sound(tx: &Tx, path: &Path) -> Result<(), StoreError> {
    tx.run("DELETE FROM cron_broken_files WHERE path = ?1", [path.to_string_lossy()]).map(drop)
}

/// Each path with its problem.
pub fn broken(tx: &Tx) -> Result<Vec<(PathBuf, String)>, StoreError> {
    let sql = "SELECT path, problem FROM cron_broken_files ORDER BY path";
    tx.all(sql, [], |row| Ok((row.get::<_, String>(0)?.into(), row.get(1)?)))
}
