//! A file, in the format that its extension names, replaced atomically.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::{Timestamp, ZonedDateTime};

use super::{Pending, Transport, atom};
use crate::channels::render::{Draft, markdown};
use crate::channels::{DatedPath, Part, SendError};

pub struct File {
    pub folder: PathBuf,
    pub home: Option<String>,
    pub path: DatedPath,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Markdown,
    Html,
    Json,
    Atom,
    Text,
}

impl Format {
    fn of(path: &Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "md" | "markdown" => Self::Markdown,
            "html" | "htm" => Self::Html,
            "json" => Self::Json,
            "atom" | "xml" => Self::Atom,
            _ => Self::Text,
        }
    }
}

impl File {
    fn path_at(&self, time: &ZonedDateTime) -> Result<PathBuf, SendError> {
        let path = self.path.at(time).map_err(SendError::permanent)?;
        Ok(match (path.strip_prefix("~/"), &self.home) {
            (Some(below), Some(home)) => Path::new(home).join(below),
            _ => self.folder.join(path),
        })
    }
}

impl Transport for File {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        let body = match (Format::of(&self.path_at(&draft.message.local_time())?), draft.verbatim()) {
            (Format::Markdown | Format::Text, Some(text)) => format!("{text}\n"),
            (Format::Markdown, None) => markdown::document(&draft.blocks) + "\n",
            (Format::Text, None) => draft.text() + "\n",
            (Format::Html, _) => draft.html(),
            (Format::Json, _) => format!("{:#}\n", draft.json()),
            (Format::Atom, _) => atom::entry(draft),
        };
        Ok(vec![body])
    }

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let (path, body) = (self.path_at(&part.dated)?, part.body.clone());
            let saving = tokio::task::spawn_blocking(move || match save(&path, &body, now) {
                Ok(()) => Ok(Some(path.display().to_string())),
                Err(cause) => Err(unwritable(&path, &cause)),
            });
            saving.await.map_err(SendError::unknown)?
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            let path = self.path_at(&ZonedDateTime::now())?;
            let folder = path.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(Path::new("."));
            let checked = existing(&path).and_then(|_| tempfile::tempfile_in(folder));
            checked.map(|_| "the file can be written".to_owned()).map_err(|cause| unwritable(&path, &cause))
        })
    }

    /// Writing again gives the same file.
    fn deduplicates(&self) -> bool {
        true
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> SendError {
    let message = format!("cannot write {}: {cause}", path.display());
    if cause.kind() == ErrorKind::StorageFull {
        SendError::transient(message, None)
    } else {
        SendError::permanent(message)
    }
}

/// The permissions of the file that is there, if one is. A device or a folder is never replaced.
fn existing(path: &Path) -> io::Result<Option<Permissions>> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => Ok(Some(found.permissions())),
        Ok(_) => Err(io::Error::other("it is not an ordinary file")),
        Err(absent) if absent.kind() == ErrorKind::NotFound => Ok(None),
        Err(other) => Err(other),
    }
}

fn save(path: &Path, body: &str, now: Timestamp) -> io::Result<()> {
    let permissions = existing(path)?;
    // Writing through a link keeps it a link.
    let target = if permissions.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    fs::create_dir_all(folder)?;
    let directory = fs::File::open(folder)?;

    let mut draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    if Format::of(path) == Format::Atom {
        // Two runs that add to one feed take turns.
        directory.lock()?;
        let feed = if target.exists() { fs::read_to_string(&target)? } else { String::new() };
        draft.write_all(atom::with_entry(&feed, body, &target.to_string_lossy(), now)?.as_bytes())?;
    } else {
        draft.write_all(body.as_bytes())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    directory.sync_all()
}
