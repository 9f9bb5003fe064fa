//! Answers kept on disk, for conditional requests. Losing one only costs a download.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::fetch::Document;

const KEEP_UNUSED: Duration = Duration::from_hours(14 * 24);

#[derive(Debug, Clone)]
pub struct Cache {
    pub dir: PathBuf,
    /// Names the run, so that it can use an answer that its own preflight fetched a moment ago.
    pub run: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Entry {
    pub document: Option<Document>,
    pub run: Option<String>,
    /// The server asked not to be called before this.
    pub not_before: Option<Timestamp>,
}

impl Cache {
    pub(super) fn load(&self, key: &str) -> Option<Entry> {
        let bytes = fs::read(self.dir.join(key)).ok()?;
        let mut parts = bytes.splitn(2, |byte| *byte == b'\n');
        let mut entry: Entry = serde_json::from_slice(parts.next()?).ok()?;
        if let Some(document) = &mut entry.document {
            document.body = parts.next()?.to_vec();
        }
        Some(entry)
    }

    pub(super) fn save(&self, key: &str, entry: &Entry) {
        if let Err(cause) = self.write(key, entry) {
            tracing::warn!("cannot write to the cache in {}: {cause}", self.dir.display());
        }
    }

    /// A line of JSON, then the body.
    fn write(&self, key: &str, entry: &Entry) -> io::Result<()> {
        let mut bytes = serde_json::to_vec(entry)?;
        bytes.push(b'\n');
        bytes.extend_from_slice(entry.document.as_ref().map_or(&[], |document| &document.body));
        fs::create_dir_all(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(&bytes)?;
        file.persist(self.dir.join(key))?;
        Ok(())
    }

    pub(super) fn prune(&self) {
        for file in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            let age =
                file.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(KEEP_UNUSED) {
                // Another process may have got there first.
                let _ = fs::remove_file(file.path());
            }
        }
    }
}
