//! What is wrong with a file, where, and how to fix it.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use miette::{Diagnostic, LabeledSpan, NamedSource, SourceCode};
use serde::Serialize;

use crate::workflow::{Source, Span};

/// Of each severity. More than this helps nobody.
const MOST_PROBLEMS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// The workflow does not load.
    Error,
    /// It loads, but probably does not do what its author meant.
    Warning,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Problem {
    pub severity: Severity,
    pub message: String,
    pub fix: String,
    pub span: Span,
}

impl Problem {
    pub fn error(span: &Span, message: impl Display, fix: impl Display) -> Self {
        Self {
            severity: Severity::Error,
            message: message.to_string(),
            fix: fix.to_string(),
            span: span.clone(),
        }
    }

    pub fn warning(span: &Span, message: impl Display, fix: impl Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message, fix) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

/// A problem with its file. As a [`Diagnostic`] it points into the text.
#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("{}", .problem.message)]
pub struct Located {
    #[serde(flatten)]
    pub problem: Problem,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    #[serde(skip)]
    file: NamedSource<Arc<str>>,
}

impl Located {
    pub fn new(problem: Problem, source: &Source) -> Self {
        let before = source.text.get(..problem.span.start).unwrap_or_default().trim_start_matches('\u{feff}');
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        let file = NamedSource::new(source.path.to_string_lossy(), source.text.clone());
        Self { problem, line, column, file }
    }

    /// With its file named from `folder`, if it is inside.
    pub fn seen_from(&self, folder: &Path) -> Self {
        let path = Path::new(self.file.name());
        let name = path.strip_prefix(folder).unwrap_or(path).to_string_lossy();
        Self { file: NamedSource::new(name, Arc::clone(self.file.inner())), ..self.clone() }
    }

    /// In bytes, of its own line and the two around it.
    pub fn longest_line_nearby(&self) -> usize {
        self.file.inner().lines().skip(self.line.saturating_sub(2)).take(3).map(str::len).max().unwrap_or(0)
    }

    /// `FILE:LINE:COLUMN: MESSAGE; FIX`
    pub fn one_line(&self) -> String {
        let Self { problem: Problem { message, fix, .. }, line, column, file } = self;
        format!("{}:{line}:{column}: {message}; {fix}", file.name())
    }
}

impl Diagnostic for Located {
    fn severity(&self) -> Option<miette::Severity> {
        Some(if self.problem.is_error() { miette::Severity::Error } else { miette::Severity::Warning })
    }

    fn help(&self) -> Option<Box<dyn Display + '_>> {
        Some(Box::new(&self.problem.fix))
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.file)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let Span { start, end } = self.problem.span;
        let first_line = self.file.inner().get(start..end)?.lines().next().unwrap_or_default();
        Some(Box::new(std::iter::once(LabeledSpan::underline((start, first_line.len())))))
    }
}

/// A file that does not load. It displays as a line for each error.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Invalid {
    pub errors: Vec<Located>,
}

impl Display for Invalid {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.errors.iter().map(Located::one_line).collect::<Vec<_>>().join("\n"))
    }
}

/// The problems found so far.
pub(super) struct Report<'a> {
    text: &'a str,
    errors: Vec<Problem>,
    warnings: Vec<Problem>,
    /// The keys that misspellings were meant to be, each with its offset.
    meant: Vec<(String, usize)>,
}

impl<'a> Report<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, errors: Vec::new(), warnings: Vec::new(), meant: Vec::new() }
    }

    pub fn error(&mut self, span: &Span, message: impl Display, fix: impl Display) {
        self.add(Problem::error(span, message, fix));
    }

    pub fn warn(&mut self, span: &Span, message: impl Display, fix: impl Display) {
        self.add(Problem::warning(span, message, fix));
    }

    pub fn misspelt(&mut self, key: &str, span: &Span, meant: &str) {
        if self.has_room_for_errors() {
            self.error(span, format!("unknown key `{key}`"), format!("did you mean `{meant}`?"));
            self.meant.push((meant.to_owned(), span.start));
        }
    }

    /// Whether a misspelling within `span` already explains why `key` is missing.
    pub fn has_misspelt(&self, key: &str, span: &Span) -> bool {
        self.meant.iter().any(|(meant, offset)| meant == key && span.contains(offset))
    }

    /// Reports another parser's error, pointing at the last word that it quotes.
    pub fn explain(&mut self, span: &Span, error: &str, fallback_fix: &str) {
        let (message, fix) = split_fix(error, fallback_fix);
        let quoted = message.rsplit('`').nth(1).unwrap_or_default();
        self.add_at(quoted, Problem::error(span, message, fix));
    }

    pub fn error_count(&self) -> usize {
        self.errors.len()
    }

    pub fn has_room_for_errors(&self) -> bool {
        self.errors.len() < MOST_PROBLEMS
    }

    pub fn add(&mut self, problem: Problem) {
        self.add_at("", problem);
    }

    /// Points at `fragment` inside the problem's span, unless an alias or an escape hides it.
    pub fn add_at(&mut self, fragment: &str, mut problem: Problem) {
        let found = if problem.is_error() { &mut self.errors } else { &mut self.warnings };
        if found.len() == MOST_PROBLEMS {
            return;
        }
        let written = self.text.get(problem.span.clone()).unwrap_or_default();
        if let Some(offset) = written.find(fragment).filter(|_| !fragment.is_empty()) {
            let start = problem.span.start + offset;
            problem.span = start..start + fragment.len();
        }
        found.push(problem);
    }

    /// In file order, and once each however many aliases lead to them.
    pub fn finish(self) -> Vec<Problem> {
        let mut problems = [self.errors, self.warnings].concat();
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert(problem.clone()));
        problems.sort_by_key(|problem| problem.span.start);
        problems
    }
}

/// `names` in backticks, as "`a`, `b` or `c`".
pub(super) fn either<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let quoted: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}

/// A message of the form "what is wrong; what to do" as its two halves.
pub(super) fn split_fix<'a>(message: &'a str, otherwise: &'a str) -> (&'a str, &'a str) {
    message.split_once("; ").unwrap_or((message, otherwise))
}
