//! A private copy of another program's database.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rusqlite::Connection;
use tempfile::TempDir;

use super::ImportError;

/// The files that together make a database. The `-shm` index is rebuilt from the log.
const PARTS: [&str; 3] = ["", "-wal", "-journal"];
const ATTEMPTS: usize = 10;

/// Even a read-only connection creates and writes files beside a database, so the original is never opened.
pub struct Snapshot {
    connection: Connection,
    _folder: TempDir,
}

impl Snapshot {
    /// Copies the database at `path`, again if its owner wrote to it meanwhile.
    pub fn take(path: &Path) -> Result<Self, ImportError> {
        let unreadable = |cause| ImportError::unreadable(path, cause);
        for _ in 0..ATTEMPTS {
            let before = versions(path);
            let folder = tempfile::tempdir().map_err(unreadable)?;
            let copy = folder.path().join("copy.sqlite");
            let copied = PARTS.iter().try_for_each(|suffix| copy_part(path, &copy, suffix));
            if versions(path) == before {
                copied.map_err(unreadable)?;
                let connection =
                    Connection::open(copy).map_err(|cause| ImportError::unreadable(path, cause))?;
                return Ok(Self { connection, _folder: folder });
            }
        }
        Err(ImportError::Busy(path.to_owned()))
    }
}

impl Deref for Snapshot {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.connection
    }
}

fn part(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn versions(database: &Path) -> [Option<(u64, SystemTime)>; 3] {
    PARTS.map(|suffix| {
        let metadata = part(database, suffix).metadata().ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    })
}

/// Not `fs::copy`, which would make the copy of a read-only file read-only.
fn copy_part(from: &Path, to: &Path, suffix: &str) -> io::Result<()> {
    match fs::File::open(part(from, suffix)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !suffix.is_empty() => Ok(()),
        source => io::copy(&mut source?, &mut fs::File::create(part(to, suffix))?).map(drop),
    }
}
