//! Where in a flow a step stands, and the environment and directory that follow from that.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use taskflow_core::{Env, Failure};

use super::{Answer, Conclusion, Start};
use crate::expr::{Args, EvalError, Scope};
use crate::js;
use crate::workflow::{Action, Step, Workflow};

/// Linux refuses to start a program with a longer variable.
const LONGEST_VARIABLE: usize = 128 * 1024 - 1;

/// One workflow file being run: the flow's own, or a child.
#[derive(Debug)]
pub(super) struct Frame {
    pub workflow: Arc<Workflow>,
    pub file: PathBuf,
    pub caller: Option<Arc<Frame>>,
    /// What the calling step had.
    pub env: Env,
    pub cwd: PathBuf,
    /// The run's own directory, which a relative `cwd` starts from.
    pub base: PathBuf,
}

impl Frame {
    /// This frame and those that called it, innermost first.
    pub fn stack(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(Some(self), |frame| frame.caller.as_deref())
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.base)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Site {
    pub frame: Arc<Frame>,
    /// Like `each/3/fetch`. Empty at the top of a flow.
    pub path: String,
    /// The enclosing loop or group, if any, and then the step itself.
    steps: Vec<Arc<Step>>,
}

impl Site {
    pub fn root(start: &Start, workflow: Arc<Workflow>) -> Self {
        let frame = Frame {
            workflow,
            file: start.source.path.clone(),
            caller: None,
            env: start.env.clone(),
            cwd: start.cwd.clone(),
            base: start.cwd.clone(),
        };
        Self { frame: Arc::new(frame), path: String::new(), steps: Vec::new() }
    }

    pub fn step(&self, step: &Arc<Step>) -> Self {
        let mut site = self.below(&step.id.replace('%', "%25").replace('/', "%2F").replace('#', "%23"));
        site.steps.push(Arc::clone(step));
        site
    }

    pub fn item(&self, index: usize) -> Self {
        self.below(&index.to_string())
    }

    pub fn child(&self, frame: Frame) -> Self {
        Self { frame: Arc::new(frame), path: self.path.clone(), steps: Vec::new() }
    }

    fn below(&self, name: &str) -> Self {
        let path = if self.path.is_empty() { name.to_owned() } else { format!("{}/{name}", self.path) };
        Self { frame: Arc::clone(&self.frame), path, steps: self.steps.clone() }
    }

    /// Whether this step, or the loop or group around it, is declared safe to repeat.
    pub fn is_idempotent(&self) -> bool {
        self.steps.iter().any(|step| step.idempotent)
    }

    pub fn fail(&self, failure: Failure) -> Conclusion {
        Conclusion::Failed { step: self.path.clone(), failure }
    }

    pub fn mismatch(&self, answer: &Answer) -> Conclusion {
        self.fail(Failure::fatal(format_args!(
            "the flow's journal has an answer of the wrong kind: {answer:?}"
        )))
    }

    /// The environment and working directory here, with inner settings over outer ones.
    pub fn surroundings(&self, scope: &Scope) -> Result<(Env, PathBuf), EvalError> {
        let mut env = self.frame.env.clone();
        // One huge arg must not stop every step from starting, only a step that asks for its variable.
        let fits = |name: &str, value: &str| name.len() + 1 + value.len() <= LONGEST_VARIABLE;
        env.extend(
            arg_variables(scope.args()).filter(|(name, value)| fits(name, value) || self.mentions(name)),
        );

        let places =
            std::iter::once(&self.frame.workflow.place).chain(self.steps.iter().map(|step| &step.place));
        let mut cwd = self.frame.cwd.clone();
        for place in places {
            for (name, value) in &place.env {
                env.set(name, value.render(scope)?);
            }
            if let Some(directory) = &place.cwd {
                cwd = self.frame.base.join(directory.render(&Scope::new(scope.args().clone()))?);
            }
        }
        Ok((env, cwd))
    }

    fn mentions(&self, variable: &str) -> bool {
        let action = self.steps.last().map(|step| &step.action);
        matches!(action, Some(Action::Shell(command)) if command.source().contains(variable))
    }
}

/// `LOBSTER_ARGS_JSON`, and a `LOBSTER_ARG_<NAME>` for each arg.
fn arg_variables(args: &Args) -> impl Iterator<Item = (String, String)> {
    let all = Value::Object(args.iter().map(|(name, arg)| (name.clone(), arg.value.clone())).collect());
    let each = args.iter().filter_map(|(name, arg)| {
        let words: Vec<_> = name
            .split(|letter: char| !letter.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        (!words.is_empty()).then(|| (format!("LOBSTER_ARG_{}", words.join("_").to_uppercase()), arg.text()))
    });
    std::iter::once(("LOBSTER_ARGS_JSON".to_owned(), js::compact(&all))).chain(each)
}
