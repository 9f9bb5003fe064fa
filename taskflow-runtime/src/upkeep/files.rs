//! Files whose flow, task or process is gone.

use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use taskflow_core::{StoreError, Tx};

use crate::{Engine, Error, Home, presence};

/// What is new is left alone: a retry links its outputs into place before its flow is recorded, and a
/// process creates its pipe before it opens it.
const SETTLING_TIME: Duration = Duration::from_mins(10);
/// Folders to look up in one read, during which this process's commits wait.
const BATCH: usize = 1000;

/// Goes by what is on disk, and so also finds what a crash left between a delete and its files.
pub(super) async fn remove_ownerless(engine: &Engine) -> Result<(), Error> {
    let folder = engine.home.all_blobs();
    let mut paths = settled_entries(&folder).map_err(Error::io("read", &folder))?;
    paths.retain(|path| path.is_dir());
    for batch in paths.chunks(BATCH).map(<[_]>::to_vec) {
        for path in engine.store.read(move |tx| ownerless(tx, batch)).await? {
            unless_missing(tokio::fs::remove_dir_all(&path).await).map_err(Error::io("remove", &path))?;
        }
    }
    Ok(())
}

/// Asking after a process removes its pipe if it has died.
pub(super) fn remove_dead_pipes(home: &Home) -> Result<(), Error> {
    let paths = settled_entries(&home.run()).map_err(Error::io("read", &home.run()))?;
    for name in paths.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".pipe")) {
        presence::is_alive(home, name);
    }
    Ok(())
}

fn settled_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let age = |entry: &DirEntry| entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let entries = unless_missing(fs::read_dir(folder))?.into_iter().flatten().flatten();
    Ok(entries.filter(|entry| age(entry) > Some(SETTLING_TIME)).map(|entry| entry.path()).collect())
}

/// Each is named after the id of its flow or task.
fn ownerless(tx: &Tx, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>, StoreError> {
    let sql =
        "SELECT 1 FROM flow_runs WHERE flow_id = ?1 UNION ALL SELECT 1 FROM task_runs WHERE task_id = ?1";
    let mut found = Vec::new();
    for path in paths {
        let id = path.file_name().unwrap_or_default().to_string_lossy();
        if tx.one(sql, [id], |_| Ok(()))?.is_none() {
            found.push(path);
        }
    }
    Ok(found)
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
