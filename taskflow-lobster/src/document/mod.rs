//! From the text of a workflow file to a [`Workflow`], with every problem found in one pass.
//!
//! ```
//! use taskflow_lobster::workflow::Source;
//! use taskflow_lobster::{Dialect, document};
//!
//! let text = "steps:\n  - {id: send, run: ./send, aproval: required}\n";
//! let source = Source { path: "send.lobster".into(), text: text.into() };
//! let error = document::parse(&source, &Dialect::default()).into_workflow().unwrap_err();
//! assert_eq!(error.to_string(), "send.lobster:2:29: unknown key `aproval`; did you mean `approval`?");
//! ```

mod action;
mod added;
mod advice;
mod field;
mod gate;
mod keys;
mod problem;
mod reader;
mod schema;
mod shapes;
mod step;
#[cfg(test)]
pub(crate) mod tests;
mod top_level;
mod tree;
mod unknown_key;
mod yaml;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use self::problem::Report;
pub use self::problem::{Invalid, Located, Problem, Severity};
use self::reader::Reader;
pub use self::schema::schema;
use crate::Dialect;
use crate::workflow::{Source, Workflow};

/// Of workflow files.
pub const EXTENSIONS: [&str; 4] = ["lobster", "yaml", "yml", "json"];
const MEBIBYTE: usize = 1 << 20;
/// The largest workflow file, in bytes.
pub const LARGEST_FILE: usize = 4 * MEBIBYTE;
/// How deep lists and mappings may nest, with aliases expanded.
pub const DEEPEST_NESTING: usize = 64;
/// How many bytes a file's aliases may stand for in all.
pub const LARGEST_EXPANSION: usize = 8 * MEBIBYTE;

/// What [`parse`] made of a file.
#[derive(Debug, Clone)]
pub struct Parsed {
    pub source: Source,
    /// Present unless a problem is an error.
    pub workflow: Option<Workflow>,
    /// In file order.
    pub problems: Vec<Problem>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the workflow file {}: {cause}", .path.display())]
pub struct ReadError {
    pub path: PathBuf,
    pub cause: io::Error,
}

/// Whether `path` has the extension of a workflow file, in any letter case.
pub fn has_workflow_extension(path: &Path) -> bool {
    EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Whether `path` is named like `brief.test.yaml`, which holds a workflow's test cases and is not one itself.
pub fn is_test_file(path: &Path) -> bool {
    has_workflow_extension(path) && has_extension(&path.with_extension(""), "test")
}

/// Where the test cases of the workflow at `path` are kept.
pub fn test_file_of(path: &Path) -> PathBuf {
    path.with_extension("test.yaml")
}

/// Whether a file that was found in a folder is a workflow, and not the tests or a schema beside one.
pub fn is_workflow_file(path: &Path) -> bool {
    has_workflow_extension(path) && !is_test_file(path) && !has_extension(&path.with_extension(""), "schema")
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Reads a file, but no more of it than [`parse`] needs to see that it is too large.
pub fn read(path: &Path) -> Result<Source, ReadError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| ReadError { path: path.to_owned(), cause })?;
    Ok(Source { path: path.to_owned(), text: String::from_utf8_lossy(&bytes).into() })
}

/// Parses JSON if the path ends in `.json`, and YAML otherwise.
pub fn parse(source: &Source, dialect: &Dialect) -> Parsed {
    examine(source, dialect, false)
}

/// As [`parse`], and also warns of likely mistakes inside commands and templates.
pub fn review(source: &Source, dialect: &Dialect) -> Parsed {
    examine(source, dialect, true)
}

fn examine(source: &Source, dialect: &Dialect, advises: bool) -> Parsed {
    let mut report = Report::new(&source.text);
    let root = yaml::parse(&source.text, has_extension(&source.path, "json"), &mut report);
    let mut reader = Reader::new(report, dialect, advises);
    let workflow = root.map(|root| reader.workflow(&root));
    let problems = reader.report.finish();
    let workflow = workflow.filter(|_| !problems.iter().any(Problem::is_error));
    Parsed { source: source.clone(), workflow, problems }
}

impl Parsed {
    /// Adds a problem that only the embedding program can see.
    pub fn add(&mut self, problem: Problem) {
        if problem.is_error() {
            self.workflow = None;
        }
        let place = self.problems.partition_point(|other| other.span.start <= problem.span.start);
        self.problems.insert(place, problem);
    }

    /// Each problem, ready to be shown.
    pub fn located(&self) -> impl Iterator<Item = Located> {
        self.problems.iter().map(|problem| Located::new(problem.clone(), &self.source))
    }

    /// The file and its problems, for programs.
    pub fn report(&self) -> serde_json::Value {
        let (file, problems) = (self.source.path.to_string_lossy(), self.located().collect::<Vec<_>>());
        serde_json::json!({"file": file, "valid": self.workflow.is_some(), "problems": problems})
    }

    /// The workflow, or its errors without the warnings.
    pub fn into_workflow(mut self) -> Result<Workflow, Invalid> {
        self.problems.retain(Problem::is_error);
        self.workflow.take().ok_or_else(|| Invalid { errors: self.located().collect() })
    }
}
