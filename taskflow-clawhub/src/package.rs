//! A package's files, held in memory. Every path in one stays inside its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use taskflow_core::digest;
use tempfile::NamedTempFile;

use crate::Error;

const MEBIBYTE: usize = 1 << 20;
const MAX_FILE_BYTES: usize = 10 * MEBIBYTE;
pub(crate) const MAX_TOTAL_BYTES: usize = 50 * MEBIBYTE;
/// Taskflow's own limit: ClawHub has none.
pub(crate) const MAX_FILES: usize = 2000;

/// ASCII in the order of JavaScript's `localeCompare`, by which ClawHub sorts a fingerprint's lines.
const COLLATION: &str = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";

#[derive(Debug, Default)]
pub(crate) struct Package {
    files: BTreeMap<String, Vec<u8>>,
    bytes: usize,
}

impl Package {
    /// The files of `folder` that ClawHub would publish.
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut package = Self::default();
        let ignored = ignore_rules(folder);
        for path in list(folder)? {
            if !ignored.matched_path_or_any_parents(&path, false).is_ignore() {
                package.add_file(folder, &path)?;
            }
        }
        Ok(package)
    }

    pub fn add_file(&mut self, folder: &Path, path: &str) -> Result<(), Error> {
        let file = folder.join(path);
        self.add(path, File::open(&file).map_err(Error::io("read", &file))?)
    }

    /// Reads no more of `content` than a package may hold. Replaces a file of the same path.
    pub fn add(&mut self, path: &str, content: impl Read) -> Result<(), Error> {
        if !is_safe(path) {
            let path = path.escape_debug();
            return Err(Error::refused(format_args!(
                "the path `{path}` could lead outside the package's folder"
            )));
        }
        let mut bytes = Vec::new();
        content
            .take(MAX_FILE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(Error::io("read", path.as_ref()))?;
        self.remove(path);
        self.bytes += bytes.len();
        let excess = if bytes.len() > MAX_FILE_BYTES {
            format!("is over ClawHub's limit of {} MiB for a file", MAX_FILE_BYTES / MEBIBYTE)
        } else if self.bytes > MAX_TOTAL_BYTES {
            format!("takes the package over ClawHub's limit of {} MiB", MAX_TOTAL_BYTES / MEBIBYTE)
        } else if self.files.len() >= MAX_FILES {
            format!("takes the package over the limit of {MAX_FILES} files")
        } else {
            self.files.insert(path.to_owned(), bytes);
            return Ok(());
        };
        Err(Error::refused(format_args!("{path} {excess}; have a step fetch large data instead")))
    }

    pub fn remove(&mut self, path: &str) {
        self.bytes -= self.files.remove(path).map_or(0, |bytes| bytes.len());
    }

    pub fn get(&self, path: &str) -> Option<&[u8]> {
        self.files.get(path).map(Vec::as_slice)
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_slice()))
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.keys().cloned().collect()
    }

    /// What ClawHub knows this content by.
    pub fn fingerprint(&self) -> String {
        let mut files: Vec<_> = self.files().collect();
        files.sort_by_cached_key(|(path, _)| collation_key(path));
        let lines: Vec<_> = files.iter().map(|(path, bytes)| format!("{path}:{}", digest(bytes))).collect();
        digest(lines.join("\n"))
    }

    /// Writes the files over an earlier version that had the files `replaced`, leaving all others alone.
    /// Scripts, and the files that the workflow starts as `programs`, get their run bits.
    pub fn write(
        &self,
        folder: &Path,
        replaced: &[String],
        programs: &BTreeSet<String>,
    ) -> Result<(), Error> {
        for stale in replaced.iter().filter(|path| is_safe(path) && !self.files.contains_key(*path)) {
            let path = folder.join(stale);
            if path.is_file() {
                fs::remove_file(&path).map_err(Error::io("remove", &path))?;
            }
        }
        for (path, bytes) in self.files() {
            let is_script = bytes.starts_with(b"#!") || extension(path) == "sh";
            replace(
                &folder.join(path),
                bytes,
                if is_script || programs.contains(path) { 0o755 } else { 0o644 },
            )?;
        }
        Ok(())
    }
}

/// Replaces a file in one step, so that a run in progress never reads half of it.
pub(crate) fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Error> {
    let folder = path.parent().unwrap_or(path);
    let write = || {
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().set_permissions(Permissions::from_mode(mode))?;
        Ok(file.persist(path).map(drop)?)
    };
    write().map_err(Error::io("write", path))
}

/// The plain files under `folder`, but for those that [`would_vanish`].
pub(crate) fn list(folder: &Path) -> Result<Vec<String>, Error> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).filter_entry(|entry| entry.file_name() != "node_modules");
    let mut paths = Vec::new();
    for entry in walk.build() {
        let entry =
            entry.map_err(|cause| Error::refused(format_args!("cannot list the package: {cause}")))?;
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && let Ok(path) = entry.path().strip_prefix(folder)
        {
            paths.push(path.to_string_lossy().into_owned());
        }
    }
    paths.retain(|path| !would_vanish(path));
    paths.sort();
    Ok(paths)
}

/// Whether ClawHub leaves a file at this path out, without a word.
pub(crate) fn would_vanish(path: &str) -> bool {
    path.eq_ignore_ascii_case("skill-card.md")
        || path.split('/').any(|part| part.starts_with('.') || part == "node_modules")
}

pub(crate) fn is_safe(path: &str) -> bool {
    !path.contains(|c: char| c == '\\' || c.is_control())
        && !path.split('/').any(|part| matches!(part, "" | "." | ".."))
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &str) -> String {
    Path::new(path).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// Only the ignore files at the root count, and they ignore letter case.
fn ignore_rules(folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new("");
    let _ = rules.case_insensitive(true);
    for name in [".gitignore", ".clawhubignore", ".clawdhubignore"] {
        rules.add(folder.join(name));
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Letters first, and only then their case. Beyond ASCII this may differ from ClawHub's order, and an
/// unchanged package is then taken for a changed one.
fn collation_key(path: &str) -> (Vec<usize>, Vec<bool>) {
    let rank = |c: char| COLLATION.find(c.to_ascii_lowercase()).unwrap_or(COLLATION.len() + c as usize);
    path.chars().map(|c| (rank(c), c.is_ascii_uppercase())).unzip()
}
