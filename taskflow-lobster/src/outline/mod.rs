//! A workflow as text for people: its graph, and the plan that a dry run prints.

mod graph;
mod plan;
#[cfg(test)]
mod tests;

pub use self::graph::{GraphFormat, graph};
pub use self::plan::plan;
use crate::expr::{Scope, Template};
use crate::js;
use crate::workflow::{Action, Step, Wait};

/// The key that makes a step what it is.
fn kind(step: &Step) -> &'static str {
    match &step.action {
        Action::PassThrough if step.approval.is_some() => "approval",
        Action::PassThrough => "step",
        Action::Shell(_) => "run",
        Action::Pipeline(_) => "pipeline",
        Action::Added(added) => added.key,
        Action::Child(_) => "workflow",
        Action::Parallel(_) => "parallel",
        Action::ForEach(_) => "for_each",
        Action::Input(_) => "input",
        Action::Wait(_) => "wait",
    }
}

/// What a step does, with the args in `scope` filled in.
fn details(step: &Step, scope: &Scope) -> String {
    let value = match &step.action {
        Action::PassThrough if step.approval.is_some() => return "approval gate".into(),
        Action::PassThrough => return String::new(),
        Action::Input(_) => return "input request".into(),
        Action::Parallel(group) => {
            return format!("parallel ({})", if group.first_success_wins { "any" } else { "all" });
        }
        Action::Shell(command) => fill(command.template(), scope),
        Action::Pipeline(pipeline) => fill(pipeline.template(), scope),
        Action::Added(added) => js::text_of(&added.body.render(scope).unwrap_or_default()),
        Action::Child(child) => fill(&child.path, scope),
        Action::ForEach(each) => each.items.to_string(),
        Action::Wait(Wait::For(period)) => format!("for {}", fill(period, scope)),
        Action::Wait(Wait::Until(time)) => format!("until {}", fill(time, scope)),
        Action::Wait(Wait::Event { name, .. }) => format!("event {}", fill(name, scope)),
    };
    format!("{}: {value}", kind(step))
}

/// No step has run, so references to steps stay as they are written.
fn fill(template: &Template, scope: &Scope) -> String {
    template.render(scope).unwrap_or_else(|_| template.source().to_owned())
}
