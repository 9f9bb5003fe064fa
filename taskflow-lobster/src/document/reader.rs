//! The state of one pass over a file: the problems so far, and the names that can be referred to.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::Value;

use super::advice::Language;
use super::field::{Field, place_of};
use super::problem::{Problem, Report};
use super::shapes::{NamesTo, Scalar};
use crate::expr::{Reference, StepRef, Template};
use crate::workflow::{ArgSpec, Place, Span};
use crate::{Dialect, js, spelling};

pub struct Reader<'a> {
    pub report: Report<'a>,
    pub dialect: &'a Dialect,
    /// Whether to look inside commands and templates for likely mistakes.
    pub advises: bool,
    pub args: IndexMap<String, ArgSpec>,
    /// The results that exist when the step being read runs.
    pub results: HashMap<String, Known>,
    /// The id of each top-level step, wherever it stands.
    pub ids: HashSet<String>,
    /// The variables that an `env` has set so far.
    pub variables: HashSet<String>,
}

/// What is known of a result before any step runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    Output,
    Approval,
    /// A loop's position, which is always a number.
    Index,
}

impl<'a> Reader<'a> {
    pub fn new(report: Report<'a>, dialect: &'a Dialect, advises: bool) -> Self {
        let (args, results, ids, variables) = Default::default();
        Self { report, dialect, advises, args, results, ids, variables }
    }

    pub fn place(&mut self, env: &Field<NamesTo<Value>>, cwd: &Field<Scalar>) -> Place {
        let mut place = Place::default();
        let env = env.get_or_ignore(&mut self.report);
        for entry in env.iter().flat_map(NamesTo::entries).filter(|entry| !entry.value.is_null()) {
            if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
                let message = format!("{:?} cannot name an environment variable", entry.key);
                self.report.error(&entry.key_span, message, "write it like `NAME: value`");
            }
            let value = self.template(&js::text_of(&entry.value.to_value()), &place_of(entry));
            place.env.insert(entry.key.to_string(), value);
            self.variables.insert(entry.key.to_string());
        }
        let folder = cwd.get_or_ignore(&mut self.report).filter(|folder| !folder.0.is_empty());
        place.cwd = folder.map(|folder| self.template(&folder.0, &cwd.span()));
        place
    }

    pub fn template(&mut self, text: &str, span: &Span) -> Template {
        self.advise(Language::Template, text, span);
        Template::new(text)
    }

    /// Whether `reference` can be replaced when its step runs. Any arg can, since a run may add names.
    pub fn is_live(&self, reference: &Reference) -> bool {
        match reference {
            Reference::Arg(_) => true,
            Reference::Step(reference) => self.results.contains_key(&reference.step),
        }
    }

    /// Reports a reference that would fail the flow on being reached.
    pub fn require_result(&mut self, reference: &StepRef, span: &Span) {
        if !self.results.contains_key(&reference.step) && self.report.has_room_for_errors() {
            let (message, fix) = self.why_unknown(&reference.step);
            self.report.add_at(&reference.to_string(), Problem::error(span, message, fix));
        }
    }

    /// Why `step` has no result here, and the fix.
    pub fn why_unknown(&self, step: &str) -> (String, String) {
        if self.ids.contains(step) {
            return (
                format!("step `{step}` has not run at this point"),
                "refer only to earlier steps".into(),
            );
        }
        let fix = match self.result_like(step) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if self.args.contains_key(step) => format!("write the arg as `${{{step}}}`"),
            None => "use the id of an earlier step".into(),
        };
        (format!("no earlier step has the id `{step}`"), fix)
    }

    pub fn result_like(&self, name: &str) -> Option<&str> {
        let mut names: Vec<_> = self.results.keys().map(String::as_str).collect();
        names.sort_unstable();
        spelling::closest(name, names)
    }
}
