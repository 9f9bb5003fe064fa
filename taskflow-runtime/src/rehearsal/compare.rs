//! How a run differs from what its case expects.

use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value};
use similar::TextDiff;
use taskflow_connectors::channels::Recorded;
use taskflow_lobster::js;

use super::case::{Ending, Expected, ExpectedDelivery};
use super::stage::Run;

#[derive(Debug, Clone, Serialize)]
pub struct Mismatch {
    pub message: String,
    /// Lines that start with `-` were expected, those with `+` were found, and those with a space are both.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

impl Mismatch {
    pub fn new(message: impl Display) -> Self {
        Self { message: message.to_string(), diff: String::new() }
    }

    fn between(message: impl Display, expected: &str, found: &str) -> Self {
        let (expected, found) = (format!("{expected}\n"), format!("{found}\n"));
        let diff = TextDiff::from_lines(&expected, &found).unified_diff().to_string();
        Self { diff, ..Self::new(message) }
    }
}

pub(super) fn compare(expected: &Expected, run: &Run) -> Vec<Mismatch> {
    if run.ending != expected.outcome {
        // Every other difference would only follow from this one.
        let reason = if run.reason.is_empty() { String::new() } else { format!(": {}", run.reason) };
        let (expected, found) = (expected.outcome, run.ending);
        return vec![Mismatch::new(format_args!(
            "expected the outcome `{expected}`, but it is `{found}`{reason}"
        ))];
    }
    let error =
        expected.error.as_ref().filter(|part| !run.reason.contains(*part)).map(|part| match run.ending {
            Ending::Ok => Mismatch::new("`error` needs an `outcome` such as `failed`"),
            _ => Mismatch::between("the reason differs", part, &run.reason),
        });
    let output = expected.output.as_ref().and_then(|output| values("the output", output, &run.output));
    let steps = expected.steps.iter().flat_map(|(place, fields)| step(place, fields, run));
    let deliveries = expected.deliveries.iter().flat_map(|expected| deliveries(expected, &run.deliveries));
    error.into_iter().chain(steps).chain(output).chain(deliveries).collect()
}

fn values(what: impl Display, expected: &Value, found: &Value) -> Option<Mismatch> {
    // As in a workflow, `1.0` is `1`. The order of keys does not count.
    let [expected, found] = [expected, found].map(|value| {
        let mut value = js::parse(&js::compact(value)).unwrap_or_default();
        value.sort_all_objects();
        format!("{value:#}")
    });
    (expected != found).then(|| Mismatch::between(format_args!("{what} differs"), &expected, &found))
}

fn step(place: &str, fields: &Map<String, Value>, run: &Run) -> Vec<Mismatch> {
    let Some(result) = run.results.get(place) else {
        return vec![Mismatch::new(format_args!("no step `{place}` finished"))];
    };
    let field = |(name, expected): (&String, &Value)| {
        let is_flag = matches!(name.as_str(), "skipped" | "error" | "approved");
        let absent = if is_flag { Value::Bool(false) } else { Value::Null };
        values(format_args!("`${place}.{name}`"), expected, result.get(name).unwrap_or(&absent))
    };
    fields.iter().filter_map(field).collect()
}

/// Each destination's messages are compared in order. The order among destinations does not count.
fn deliveries(expected: &[ExpectedDelivery], sent: &[Recorded]) -> Vec<Mismatch> {
    let mut unmatched: Vec<_> = sent.iter().collect();
    let mut mismatches = Vec::new();
    for expected in expected {
        match unmatched.iter().position(|sent| sent.to == expected.to) {
            Some(index) => mismatches.extend(delivery(expected, &unmatched.remove(index).text)),
            None => mismatches.push(Mismatch::new(format_args!("a delivery to {} is missing", expected.to))),
        }
    }
    let unexpected =
        |sent: &Recorded| quoting(format_args!("a delivery to {} was not expected", sent.to), &sent.text);
    mismatches.extend(unmatched.into_iter().map(unexpected));
    mismatches
}

fn delivery(
    ExpectedDelivery { to, text, contains, lacks }: &ExpectedDelivery,
    sent: &str,
) -> Option<Mismatch> {
    if let Some(text) = text.as_ref().filter(|text| text.trim_end() != sent.trim_end()) {
        return Some(Mismatch::between(
            format_args!("the delivery to {to} differs"),
            text.trim_end(),
            sent.trim_end(),
        ));
    }
    let missing =
        contains.iter().filter(|part| !sent.contains(*part)).map(|part| format!("should contain {part:?}"));
    let present =
        lacks.iter().filter(|part| sent.contains(*part)).map(|part| format!("should lack {part:?}"));
    let faults: Vec<_> = missing.chain(present).collect();
    (!faults.is_empty())
        .then(|| quoting(format_args!("the delivery to {to} {}", faults.join(", and ")), sent))
}

fn quoting(message: impl Display, found: &str) -> Mismatch {
    Mismatch { diff: found.lines().flat_map(|line| ["+", line, "\n"]).collect(), ..Mismatch::new(message) }
}
