//! Lists of steps, and the keys that any step may have.

use std::collections::HashSet;
use std::sync::Arc;

use super::advice::Language;
use super::field::{Field, Keys, place_of};
use super::keys::{RetryKeys, StepKeys};
use super::problem::{Problem, split_fix};
use super::reader::{Known, Reader};
use super::shapes::{Backoff, Mapping};
use super::tree::{Kind, Node};
use crate::expr::{Condition, Stdin};
use crate::workflow::{Action, OnError, Retry, Step};

/// Where a step stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Top,
    Branch,
    LoopBody,
}

impl Reader<'_> {
    /// Reads `nodes` in order. Each step's result is then known, unless the steps run side by side.
    pub fn steps(&mut self, nodes: &[Node], level: Level) -> Vec<Arc<Step>> {
        let mut taken = HashSet::new();
        let mut steps = Vec::with_capacity(nodes.len());
        for node in nodes {
            let Some(step) = self.step(node, level) else { continue };
            let branches = if let Action::Parallel(group) = &step.action { &group.branches[..] } else { &[] };
            for named in std::iter::once(&step).chain(branches.iter().map(Arc::as_ref)) {
                if level == Level::Branch || named.id.is_empty() {
                    continue;
                }
                if !taken.insert(named.id.clone()) {
                    let message = format!("two steps have the id `{}`", named.id);
                    self.report.error(&named.span, message, "rename one of them");
                }
                let known = if named.approval.is_some() { Known::Approval } else { Known::Output };
                self.results.insert(named.id.clone(), known);
            }
            steps.push(Arc::new(step));
        }
        steps
    }

    fn step(&mut self, node: &Node, level: Level) -> Option<Step> {
        if node.entries().is_none() {
            let message = format!("a step must be a mapping, but this is {}", node.describe());
            self.report.error(&node.span, message, "write it like `{id: hello, run: echo hello}`");
            return None;
        }
        let (keys, added) = StepKeys::sort(node, &self.dialect.actions, &mut self.report);
        let id = keys.id.require("this step", &node.span, &mut self.report);
        let mut step = Step {
            id: id.map(|id| id.0).unwrap_or_default(),
            span: node.span.clone(),
            place: self.place(&keys.env, &keys.cwd),
            stdin: self.stdin(&keys),
            when: self.condition(&keys),
            approval: self.approval(&keys.approval),
            timeout: keys.timeout_ms.get(&mut self.report).map(|timeout| timeout.0),
            retry: self.retry(&keys.retry).unwrap_or_default(),
            on_error: keys.on_error.get(&mut self.report).unwrap_or_default(),
            idempotent: keys.idempotent.get_or_ignore(&mut self.report).unwrap_or_default(),
            action: Action::PassThrough,
        };
        step.action = self.action(&step, &keys, &added, level);
        self.check_combination(&step, &keys, level);
        Some(step)
    }

    /// Reports the keys that do not go with the step's action or place.
    fn check_combination(&mut self, step: &Step, keys: &StepKeys, level: Level) {
        let (gated, report) = (step.approval.is_some(), &mut self.report);
        let (approval, stdin) = (keys.approval.key_span(), keys.stdin.key_span());
        let apart = "give the approval a step of its own";
        match &step.action {
            _ if gated && level != Level::Top => {
                let fix = "ask in a step before or after, or in a child workflow";
                report.error(&approval, "a branch or a loop body cannot ask for approval", fix);
            }
            Action::ForEach(_) if gated => report.error(&approval, "a loop cannot have `approval`", apart),
            Action::Input(_) if gated => {
                report.error(&approval, "an `input` step cannot have `approval`", apart);
            }
            _ if gated && step.on_error != OnError::Stop => {
                let message = "`on_error` does nothing here: a failed gate step fails the flow";
                report.warn(&keys.on_error.key_span(), message, apart);
            }
            _ => {}
        }
        match &step.action {
            _ if step.stdin.is_none() => {}
            Action::ForEach(_) => {
                report.error(&stdin, "a loop cannot have `stdin`", "give `stdin` to a step of its body");
            }
            Action::Child(_) if !gated => {
                report.warn(&stdin, "a child workflow does not read `stdin`", "pass it in `workflow_args`");
            }
            Action::Parallel(_) if !gated => {
                report.warn(&stdin, "a group does not read `stdin`", "give `stdin` to each branch");
            }
            _ => {}
        }
    }

    fn stdin(&mut self, keys: &StepKeys) -> Option<Stdin> {
        let entry = keys.stdin.filled()?;
        let stdin = Stdin::new(entry.value.to_value());
        if let Stdin::Step(reference) = &stdin {
            self.require_result(reference, &place_of(entry));
        }
        match &stdin {
            Stdin::Step(reference) if !self.results.contains_key(&reference.step) => {}
            Stdin::Literal(_) => {
                self.advise_all(Language::Literal("a list or mapping under `stdin`"), &entry.value);
            }
            _ => self.advise_all(Language::Template, &entry.value),
        }
        Some(stdin)
    }

    fn condition(&mut self, keys: &StepKeys) -> Option<Condition> {
        if let (Some(_), Some(ignored)) = (keys.when.filled(), keys.condition.filled()) {
            self.report.warn(
                &ignored.key_span,
                "`condition` is ignored beside `when`",
                "join them with `&&`",
            );
        }
        let entry = keys.when.filled().or(keys.condition.filled())?;
        let (span, example) = (place_of(entry), "write it like `when: $review.approved && $count.json > 0`");
        let parsed = match &entry.value.kind {
            Kind::Bool(holds) => return Some(Condition::constant(*holds)),
            Kind::Text(text) => Condition::parse(text).map_err(|error| {
                let rest = text.get(error.offset..).and_then(|rest| rest.lines().next());
                (error.to_string(), rest.unwrap_or_default())
            }),
            _ => Err((format!("it is {}", entry.value.describe()), "")),
        };
        match parsed {
            Ok(condition) => {
                condition.steps().for_each(|reference| self.require_result(reference, &span));
                self.advise_on_condition(&condition, &span);
                Some(condition)
            }
            Err((error, rest)) => {
                let (message, fix) = split_fix(&error, example);
                self.report.add_at(rest, Problem::error(&span, format!("invalid condition: {message}"), fix));
                None
            }
        }
    }

    fn retry(&mut self, field: &Field<Mapping<RetryKeys>>) -> Option<Retry> {
        let (report, default) = (&mut self.report, Retry::default());
        let keys = field.get(report)?.keys(report);
        Some(Retry {
            attempts: keys.max.get(report).map_or(default.attempts, |max| max.0),
            exponential: keys.backoff.get(report) == Some(Backoff::Exponential),
            delay: keys.delay_ms.get(report).map_or(default.delay, |delay| delay.0),
            max_delay: keys.max_delay_ms.get(report).map_or(default.max_delay, |delay| delay.0),
            jitter: keys.jitter.get(report).unwrap_or(default.jitter),
        })
    }
}
