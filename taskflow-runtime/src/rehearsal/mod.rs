//! Testing a workflow: its cases run on the real step machine, with the outside world canned.

mod canned;
mod capture;
mod case;
mod compare;
mod file;
mod script;
mod stage;
mod world;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use taskflow_lobster::document;

pub use self::capture::capture;
pub use self::case::Case;
pub use self::compare::Mismatch;
pub use self::file::parse;
use crate::{Definition, Error};

/// A workflow and the cases that are kept beside it.
pub struct Suite {
    pub definition: Arc<Definition>,
    pub cases: Vec<Case>,
}

impl Suite {
    pub fn load(test_file: &Path) -> Result<Self, Error> {
        let cases = file::read(test_file)?;
        Ok(Self { definition: Arc::new(Definition::load(&workflow_of(test_file)?)?), cases })
    }

    /// How the run of `case` differs from what it expects. Empty if it passes.
    pub async fn check(&self, case: &Case) -> Vec<Mismatch> {
        match stage::rehearse(&self.definition, case).await {
            Ok(run) => compare::compare(&case.expect, &run),
            Err(error) => vec![Mismatch::new(error)],
        }
    }
}

/// The test files that `path` stands for: itself, a workflow's own, or all of those under a folder.
pub fn test_files(path: &Path) -> Result<Vec<PathBuf>, Error> {
    if !path.metadata().map_err(Error::io("find", path))?.is_dir() {
        return Ok(vec![if document::is_test_file(path) {
            path.into()
        } else {
            document::test_file_of(path)
        }]);
    }
    let mut files = Vec::new();
    for entry in ignore::WalkBuilder::new(path).sort_by_file_name(Ord::cmp).build() {
        let file = entry.map_err(Error::refused)?.into_path();
        // `*.test.json` is a common name for other programs' fixtures.
        if document::is_test_file(&file) && file.extension().is_none_or(|extension| extension != "json") {
            files.push(file);
        }
    }
    Ok(files)
}

fn workflow_of(test_file: &Path) -> Result<PathBuf, Error> {
    let stem = test_file.with_extension("");
    let named = |extension: &str| stem.with_extension(extension);
    let spellings = document::EXTENSIONS.iter().flat_map(|end| [named(end), named(&end.to_uppercase())]);
    spellings.into_iter().find(|file| file.is_file()).ok_or_else(|| {
        let (tests, workflow) = (test_file.display(), named("lobster"));
        Error::refused(format_args!("{tests} has no workflow; keep it beside {}", workflow.display()))
    })
}
