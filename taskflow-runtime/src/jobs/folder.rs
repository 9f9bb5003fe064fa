//! What a served folder holds.

use std::path::{Path, PathBuf};
use std::{fs, io};

use taskflow_lobster::document;

use crate::Error;

/// Levels of subfolders.
const DEEPEST: usize = 4;
const NOT_WORKFLOWS: [&str; 2] = ["node_modules", "target"];

#[derive(Debug, Default)]
pub struct Contents {
    /// Those that are named like workflows, in order.
    pub files: Vec<PathBuf>,
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// The real path of a folder that someone asks to serve.
pub fn locate(folder: &Path) -> Result<PathBuf, Error> {
    let found = folder.canonicalize().map_err(Error::io("serve", folder))?;
    let not_a_folder =
        || Error::refused(format_args!("{} is a file; name the folder to serve", folder.display()));
    found.is_dir().then_some(found).ok_or_else(not_a_folder)
}

/// Looks through `folder` and its subfolders, leaving out whatever is hidden and links to folders.
pub fn scan(folder: &Path) -> Contents {
    scan_with(folder, &mut |_| {})
}

/// Like [`scan`], and hands each folder to `before_reading`.
pub(super) fn scan_with(folder: &Path, before_reading: &mut dyn FnMut(&Path)) -> Contents {
    let mut contents = Contents::default();
    let mut pending = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = pending.pop() {
        before_reading(&folder);
        match contents.read(&folder) {
            Ok(inner) => {
                pending.extend(inner.into_iter().filter(|_| depth < DEEPEST).map(|inner| (inner, depth + 1)));
            }
            Err(error) => contents.unreadable.push((folder, error)),
        }
    }
    contents.files.sort();
    contents
}

/// Whether a file is meant as a workflow, and is not other YAML or JSON that a folder may hold.
pub fn is_meant_as_workflow(path: &Path) -> bool {
    is_lobster(path) || document::read(path).is_ok_and(|source| source.text.to_lowercase().contains("steps"))
}

pub(super) fn is_lobster(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("lobster"))
}

impl Contents {
    /// Adds the files in `folder`, and gives its subfolders.
    fn read(&mut self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut subfolders = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            if name.as_encoded_bytes().starts_with(b".") || NOT_WORKFLOWS.iter().any(|other| name == *other) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                subfolders.push(path);
            } else if document::is_workflow_file(&path) && path.is_file() {
                self.files.push(path);
            }
        }
        Ok(subfolders)
    }
}
