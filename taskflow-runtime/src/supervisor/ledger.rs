//! What a driver and its supervisor have done, written down for whoever outlives them.
//!
//! A ledger is a folder. Its `lock` file is locked while the supervisor lives, and is empty while
//! the supervisor takes orders. Beside it are segments: append-only files with a record on each line.
//! All records of a ticket are in one segment, so a full segment goes once its tickets are settled.
//! Nothing is synced, and nothing of the command or its environment is written.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use taskflow_core::id;

use super::Finished;

pub(super) const SEGMENT_BYTES: u64 = 256 * 1024;
const SEGMENT_EXTENSION: &str = "jsonl";

/// A new ledger is unlocked for an instant, and must not be swept in it.
const MIN_ABANDONED_AGE: Duration = Duration::from_mins(1);

/// The stages of a ticket, in order.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    /// The driver is about to send the order.
    Asked,
    /// The supervisor is about to spawn. `at` is in Unix seconds.
    Starting {
        session: i32,
        at: i64,
    },
    Started {
        group: i32,
        at: i64,
    },
    Ended(Finished),
    /// Nobody will ask about the ticket again.
    Settled,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    TakingOrders,
    /// The driver is gone, and the supervisor is seeing its last processes out.
    Finishing,
    Gone,
}

#[derive(Debug, Clone)]
pub(super) struct Ledger(PathBuf);

impl Ledger {
    /// A new ledger and its lock, which the supervisor must hold for as long as it lives.
    pub(super) fn create(parent: &Path) -> io::Result<(Self, File)> {
        let ledger = Self(parent.join(id::new()));
        DirBuilder::new().recursive(true).mode(0o700).create(&ledger.0)?;
        let lock = File::create_new(ledger.lock())?;
        lock.lock()?;
        Ok((ledger, lock))
    }

    pub(super) fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub(super) fn all(parent: &Path) -> io::Result<Vec<Self>> {
        Ok(entries(parent)?.into_iter().filter(|path| path.is_dir()).map(Self).collect())
    }

    pub(super) fn folder(&self) -> &Path {
        &self.0
    }

    pub(super) fn standing(&self) -> io::Result<Standing> {
        let Some(lock) = if_present(File::open(self.lock()))? else { return Ok(Standing::Gone) };
        match lock.try_lock_shared() {
            Ok(()) => Ok(Standing::Gone),
            Err(fs::TryLockError::Error(error)) => Err(error),
            Err(fs::TryLockError::WouldBlock) if lock.metadata()?.len() == 0 => Ok(Standing::TakingOrders),
            Err(fs::TryLockError::WouldBlock) => Ok(Standing::Finishing),
        }
    }

    pub(super) fn is_abandoned(&self) -> bool {
        let age = fs::metadata(&self.0).and_then(|folder| folder.modified()).map(|time| time.elapsed());
        matches!(age, Ok(Ok(age)) if age > MIN_ABANDONED_AGE) && matches!(self.standing(), Ok(Standing::Gone))
    }

    pub(super) fn new_segment(&self) -> io::Result<Segment> {
        let path = self.0.join(id::new()).with_extension(SEGMENT_EXTENSION);
        Ok(Segment::new(File::options().append(true).create_new(true).open(&path)?, path))
    }

    /// The segments in which `ticket` is not yet settled.
    pub(super) fn segments_with(&self, ticket: &str) -> io::Result<Vec<Segment>> {
        let mut found = Vec::new();
        for path in self.segments()? {
            if !history(&path, ticket)?.is_empty() {
                found.push(Segment::open(path)?);
            }
        }
        Ok(found)
    }

    pub(super) fn unsettled(&self) -> io::Result<HashSet<String>> {
        let mut tickets = HashSet::new();
        for path in self.segments()? {
            for (ticket, record) in records(&path, b"")? {
                match record {
                    Record::Asked => tickets.insert(ticket),
                    Record::Settled => tickets.remove(&ticket),
                    _ => continue,
                };
            }
        }
        Ok(tickets)
    }

    /// The file whose existence asks the supervisor to stop a process that has lost its driver.
    pub(super) fn stop_request(&self, ticket: &str) -> PathBuf {
        self.0.join(id::digest(ticket)).with_extension("stop")
    }

    /// Removes the ledger if it takes no more tickets and has settled those it has.
    pub(super) fn remove_if_spent(&self) {
        if matches!(self.standing(), Ok(Standing::Finishing | Standing::Gone))
            && self.unsettled().is_ok_and(|tickets| tickets.is_empty())
        {
            self.remove();
        }
    }

    pub(super) fn remove(&self) {
        // What cannot be removed now is left for the next sweep.
        let _ = fs::remove_dir_all(&self.0);
    }

    fn lock(&self) -> PathBuf {
        self.0.join("lock")
    }

    fn segments(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = entries(&self.0)?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == SEGMENT_EXTENSION));
        Ok(paths)
    }
}

pub(super) struct Segment {
    file: File,
    path: PathBuf,
    /// Set by its creator, who will put no more tickets in it.
    retired: AtomicBool,
}

impl Segment {
    fn new(file: File, path: PathBuf) -> Self {
        Self { file, path, retired: AtomicBool::new(false) }
    }

    pub(super) fn open(path: PathBuf) -> io::Result<Self> {
        Ok(Self::new(File::options().append(true).open(&path)?, path))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn ledger(&self) -> Ledger {
        Ledger(self.path.with_file_name(""))
    }

    pub(super) fn bytes(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub(super) fn append(&self, ticket: &str, record: &Record) -> io::Result<()> {
        // The newline goes first, so that a record that was cut short cannot spoil the next.
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, &(ticket, record))?;
        (&self.file).write_all(&line)
    }

    pub(super) fn history(&self, ticket: &str) -> io::Result<Vec<Record>> {
        history(&self.path, ticket)
    }

    pub(super) fn retire(segment: Arc<Self>) {
        segment.retired.store(true, Ordering::Relaxed);
        Self::release(segment);
    }

    /// Each unsettled ticket holds its segment. The last holder to let go clears up.
    pub(super) fn release(segment: Arc<Self>) {
        let Some(segment) = Arc::into_inner(segment) else { return };
        if segment.retired.load(Ordering::Relaxed) {
            let _ = fs::remove_file(&segment.path);
        } else {
            segment.ledger().remove_if_spent();
        }
    }
}

/// The records of `ticket` since it was last settled.
fn history(segment: &Path, ticket: &str) -> io::Result<Vec<Record>> {
    let prefix = format!("[{},", serde_json::to_string(ticket)?);
    let mut history = Vec::new();
    for (_, record) in records(segment, prefix.as_bytes())? {
        match record {
            Record::Settled => history.clear(),
            record => history.push(record),
        }
    }
    Ok(history)
}

/// The whole records among the lines that start with `prefix`.
fn records(segment: &Path, prefix: &[u8]) -> io::Result<Vec<(String, Record)>> {
    let bytes = if_present(fs::read(segment))?.unwrap_or_default();
    let lines = bytes.split(|&byte| byte == b'\n').filter(|line| line.starts_with(prefix));
    Ok(lines.filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    if_present(fs::read_dir(folder))?.into_iter().flatten().map(|entry| Ok(entry?.path())).collect()
}

/// Other processes remove what is settled at any moment.
fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
