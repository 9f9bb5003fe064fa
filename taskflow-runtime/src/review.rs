//! Everything that can be said against a workflow without running it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use taskflow_lobster::document::{self, Parsed, Problem, ReadError};
use taskflow_lobster::expr::Scope;
use taskflow_lobster::machine::fixed_child;
use taskflow_lobster::workflow::{Action, Added, Step, Workflow};

use crate::definition::DIALECT;

/// Reviews each file once, however many others call it.
#[derive(Default)]
pub struct Review {
    /// By absolute path, each caller before its children.
    files: IndexMap<PathBuf, Parsed>,
}

impl Review {
    /// Reviews the workflow at `path`, and every descendant that has a fixed path.
    pub fn add(&mut self, path: &Path) -> Result<(), ReadError> {
        let path = std::path::absolute(path).map_err(|cause| ReadError { path: path.into(), cause })?;
        let mut next = self.files.len();
        self.read(&path)?;
        while let Some((file, parsed)) = self.files.get_index(next) {
            let (file, workflow) = (file.clone(), parsed.workflow.clone().unwrap_or_default());
            for step in workflow.all_steps() {
                let problem = match fixed_child(&file, step) {
                    Some(child) => self.doubt_call(&file, step, &child),
                    None => doubt_action(step, file != path || workflow.added("session").is_some()),
                };
                if let Some(problem) = problem {
                    self.files[next].add(problem);
                }
            }
            next += 1;
        }
        Ok(())
    }

    pub fn files(&self) -> impl Iterator<Item = &Parsed> {
        self.files.values()
    }

    fn read(&mut self, path: &Path) -> Result<(), ReadError> {
        if !self.files.contains_key(path) {
            self.files.insert(path.into(), document::review(&document::read(path)?, &DIALECT));
        }
        Ok(())
    }

    /// Only ever a warning, since an earlier step may write the child, or a condition skip the call.
    fn doubt_call(&mut self, caller: &Path, step: &Step, child: &Path) -> Option<Problem> {
        let (message, fix) = if let Err(error) = self.read(child) {
            (error.to_string(), "give its path from this file's folder".into())
        } else if self.leads_to(child, caller) {
            ("this call leads back to this file, so it fails".into(), "remove the cycle".into())
        } else {
            let name = missing_arg(step, self.files[child].workflow.as_ref()?)?;
            (
                format!("the child requires the arg `{name}`"),
                format!("add `workflow_args: {{{name}: VALUE}}`"),
            )
        };
        Some(Problem::warning(&step.span, message, fix))
    }

    /// Whether `from` calls `goal`, through the files that have been read so far.
    fn leads_to(&self, from: &Path, goal: &Path) -> bool {
        let mut reached = indexmap::indexset! {from.to_owned()};
        let mut next = 0;
        while let Some(file) = reached.get_index(next).cloned() {
            let workflow = self.files.get(&file).and_then(|parsed| parsed.workflow.as_ref());
            let steps = workflow.into_iter().flat_map(Workflow::all_steps);
            reached.extend(steps.filter_map(|step| fixed_child(&file, step)));
            next += 1;
        }
        reached.contains(goal)
    }
}

fn missing_arg<'a>(step: &Step, child: &'a Workflow) -> Option<&'a String> {
    let Action::Child(call) = &step.action else { return None };
    let mut needed = child.args.iter().filter(|(_, spec)| spec.required && spec.default.is_none());
    needed.find(|(name, _)| !call.args.contains_key(*name)).map(|(name, _)| name)
}

/// A child has its caller's session.
fn doubt_action(step: &Step, may_have_session: bool) -> Option<Problem> {
    let Action::Added(Added { key, body, span }) = &step.action else { return None };
    let settings = body.render(&Scope::default()).unwrap_or_default();
    let (message, fix) = match *key {
        "provenance" | "summarize" | "deliver" if step.stdin.is_none() => {
            (format!("`{key}` works on the step's `stdin`, and it has none"), "add `stdin: $STEP.json`")
        }
        "provenance" if settings["new_only"] == true && !may_have_session => (
            "`new_only` has no session to remember by".into(),
            "add `session: session:NAME` at the top level",
        ),
        _ => return None,
    };
    Some(Problem::warning(span, message, fix))
}
