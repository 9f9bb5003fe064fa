//! What to say about a key that means nothing.

use super::problem::{Report, either};
use super::tree::Entry;
use crate::spelling;

/// Notes for people, allowed in any mapping, as is a key that starts with `x-`.
pub const DESCRIPTIVE: [&str; 4] = ["name", "description", "version", "author"];

/// Keys from other tools' formats: the words, the key that must be possible here, and the fix.
const GUESSES: &[(&[&str], &str, &str)] = &[
    (&["if", "unless", "only_if"], "when", "write the condition as `when:`"),
    (&["cmd", "shell", "script", "exec"], "run", "write the command as `run:`"),
    (
        &["output", "outputs", "stdout"],
        "run",
        "remove it: later steps read this one as `$ID.stdout` or `$ID.json`",
    ),
    (&["output", "outputs"], "args", "remove it: the result of a workflow is that of its last step"),
    (&["on_success", "then", "next"], "run", "remove it: the next step runs when this one succeeds"),
    (
        &["on_failure", "continue_on_error"],
        "run",
        "write `on_error: continue`, and test `$ID.error` in a later step",
    ),
    (&["depends_on", "needs", "after"], "run", "remove it: steps run in the order of the file"),
    (&["timeout", "timeout_seconds"], "timeout_ms", "write `timeout_ms:`, in milliseconds"),
    (&["args", "with"], "workflow_args", "write a child workflow's args as `workflow_args:`"),
    (&["retries", "attempts"], "retry", "write `retry: {max: 3}`"),
    (&["attempts", "max_attempts", "count"], "max", "write `max:`, which counts the first attempt"),
    (
        &["requires_approval", "require_approval", "needs_approval", "confirm"],
        "approval",
        "write `approval: required`",
    ),
    (&["approver", "approvers"], "required_approver", "write `required_approver:`"),
    (&["working_directory", "workdir", "dir"], "cwd", "write `cwd:`"),
    (&["environment"], "env", "write `env:`"),
    (&["inputs", "params", "parameters", "vars"], "args", "declare them under `args:`"),
    (&["<<"], "", "YAML 1.2 does not merge mappings: write the keys out, or alias a whole value"),
];

pub fn is_note(key: &str) -> bool {
    let is_descriptive = DESCRIPTIVE.iter().any(|word| spelling::same(word, key));
    is_descriptive || key.starts_with("x-") || key.starts_with("X-") || key == "$schema"
}

/// A near miss is an error, since `aproval:` must not run ungated. Anything else loads, as in Lobster.
pub fn report(entry: &Entry, names: &[&str], report: &mut Report) {
    let Entry { key, key_span, .. } = entry;
    let is_among = |words: &[&str]| words.iter().any(|word| spelling::same(word, key));
    if is_note(key) {
        return;
    }
    let guess =
        GUESSES.iter().find(|(words, real, _)| is_among(words) && (real.is_empty() || names.contains(real)));
    if let Some((_, _, fix)) = guess {
        report.warn(key_span, format!("`{key}` does nothing"), fix);
    } else if let Some(meant) = spelling::closest(key, names.iter().copied()) {
        report.misspelt(key, key_span, meant);
    } else {
        let fix = format!("use {}, or mark it as a note with `x-{key}`", either(names.iter().copied()));
        report.warn(key_span, format!("`{key}` does nothing"), fix);
    }
}
