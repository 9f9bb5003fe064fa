mod advice;
mod dialect;
mod errors;
mod properties;
mod values;

use super::{Parsed, review};
use crate::Dialect;
use crate::workflow::{Source, Workflow};

fn reviewed(text: &str, dialect: &Dialect) -> Parsed {
    review(&Source { path: "w.lobster".into(), text: text.into() }, dialect)
}

/// The workflow in `text`, which must have no error.
pub fn load(text: &str) -> Workflow {
    reviewed(text, &Dialect::default()).into_workflow().unwrap_or_else(|invalid| panic!("{invalid}"))
}

/// Each problem as `SEVERITY at «TEXT»: MESSAGE; FIX`.
fn problems_in(text: &str, dialect: &Dialect) -> Vec<String> {
    let line = |problem: &super::Problem| {
        let super::Problem { severity, message, fix, span } = problem;
        format!("{severity:?} at «{}»: {message}; {fix}", &text[span.clone()])
    };
    reviewed(text, dialect).problems.iter().map(line).collect()
}

/// Checks that each step, after a sound one named `first`, has one problem, which starts as given.
fn assert_one_problem_each(dialect: &Dialect, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(step, expected)| {
        let problems = problems_in(&after_first(step), dialect);
        let is_right = matches!(&problems[..], [only] if only.starts_with(expected));
        (!is_right).then(|| format!("{step}\n  expected {expected}\n  found {problems:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

fn after_first(step: &str) -> String {
    format!("args: {{city: {{default: Graz}}}}\nsteps:\n  - {{id: first, run: date}}\n  - {step}\n")
}
