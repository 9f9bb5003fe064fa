//! What a run would do, as far as is known before it starts.

use std::sync::Arc;

use taskflow_core::Period;

use super::{details, fill};
use crate::expr::{Args, Scope, Stdin};
use crate::js;
use crate::workflow::{Action, OnError, Step, Workflow};

/// The numbered steps with `args` filled in, without a final newline.
pub fn plan(workflow: &Workflow, args: Args) -> String {
    let count = workflow.steps.len();
    let heading = format!("[DRY RUN] Would execute {count} step{}:\n", if count == 1 { "" } else { "s" });
    format!("{heading}\n{}", list(&workflow.steps, &Scope::new(args)).join("\n"))
}

fn list(steps: &[Arc<Step>], scope: &Scope) -> Vec<String> {
    let mut lines = Vec::new();
    for (number, step) in (1..).zip(steps) {
        // A condition on a step's result cannot be told yet, and so is shown.
        if step.when.as_ref().is_some_and(|when| matches!(when.holds(scope), Ok(false))) {
            lines.push(format!("  {number}. {} [skipped: its condition is false]", step.id));
            continue;
        }
        lines.push(format!("  {number}. {}", step.id));
        for fact in facts(step, scope) {
            lines.push(format!("     {}", fact.trim_end().replace('\n', "\n       ")));
        }
        lines.extend(
            list(step.inner_steps(), scope).iter().map(|line| format!("   {}", line.replace('\n', "\n   "))),
        );
    }
    lines
}

fn facts(step: &Step, scope: &Scope) -> impl Iterator<Item = String> {
    let stdin = step.stdin.as_ref().map(|stdin| match stdin {
        Stdin::Step(reference) => reference.to_string(),
        Stdin::Text(template) => fill(template, scope),
        Stdin::Literal(value) => js::compact(value),
    });
    let action = match &step.action {
        Action::PassThrough => None,
        Action::Input(input) => Some(format!("input: {}", input.prompt)),
        _ => Some(details(step, scope)),
    };
    let on_error = match step.on_error {
        OnError::Stop => None,
        OnError::Continue => Some("continue"),
        OnError::SkipRest => Some("skip_rest"),
    };
    let attempts = step.retry.attempts.get();
    let facts = [
        step.when.as_ref().map(|when| format!("when: {when}")),
        stdin.map(|stdin| format!("stdin: {stdin}")),
        step.place.cwd.as_ref().map(|folder| format!("cwd: {}", fill(folder, scope))),
        action,
        step.timeout.map(|limit| format!("timeout: {}", Period(limit))),
        (attempts > 1).then(|| format!("retry: up to {attempts} attempts")),
        on_error.map(|choice| format!("on_error: {choice}")),
        step.approval
            .as_ref()
            .map(|gate| format!("approval: {}", gate.prompt.as_deref().unwrap_or("required"))),
    ];
    facts.into_iter().flatten()
}
