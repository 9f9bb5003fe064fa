//! Child workflows.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Env, Failure};

use super::query::Subject;
use super::run::{Flow, Run};
use super::site::{Frame, Site};
use super::{Answer, Compiler, Need};
use crate::expr::{Arg, Args, EvalError, Origin, Output, Piece, Scope, Template};
use crate::workflow::{Action, Child, Source, Step, Workflow};

const DEEPEST: usize = 16;

/// A `workflow` step with its templates filled in.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Call {
    file: PathBuf,
    args: Args,
    env: Env,
    cwd: PathBuf,
}

impl Call {
    pub fn new(site: &Site, child: &Child, scope: &Scope) -> Result<Self, EvalError> {
        let file = resolve(site.frame.folder(), &child.path.render(scope)?);
        let args = child.args.iter().map(|(name, value)| Ok((name.clone(), pass(value, scope)?)));
        let (env, cwd) = site.surroundings(scope)?;
        Ok(Self { file, args: args.collect::<Result<_, EvalError>>()?, env, cwd })
    }
}

/// An arg is trusted as little as its least trusted part, so data does not become code by being passed on.
fn pass(value: &Value, scope: &Scope) -> Result<Arg, EvalError> {
    let Value::String(text) = value else { return Ok(Arg { value: value.clone(), origin: Origin::Author }) };
    let pieces = Template::new(text).pieces(scope)?;
    let origin = pieces.iter().map(Piece::origin).max().unwrap_or(Origin::Author);
    Ok(Arg { value: pieces.iter().map(Piece::text).collect::<String>().into(), origin })
}

impl Run {
    pub(super) async fn child(&self, site: &Site, child: &Child, scope: &Scope) -> Flow<Output> {
        let subject = Subject::Call(site.clone(), child.clone());
        let Call { file, args, env, cwd } = self.evaluate(site, scope, subject).await?;
        let refuse = |problem: &str| site.fail(Failure::permanent(problem).within(file.display()));
        if site.frame.stack().any(|frame| frame.file == file) {
            return Err(refuse("this workflow is already running further up; remove the cycle"));
        }
        if site.frame.stack().count() > DEEPEST {
            return Err(refuse(&format!("child workflows nest more than {DEEPEST} deep")));
        }
        let text = self.text_of(site, &file).await?.map_err(|problem| refuse(&problem))?;
        let workflow =
            (self.compiler)(&Source { path: file.clone(), text }).map_err(|problem| refuse(&problem))?;
        let args = workflow.bind_as_child(args).map_err(|problem| refuse(&problem.to_string()))?;

        let (caller, base) = (Some(Arc::clone(&site.frame)), site.frame.base.clone());
        let frame = Frame { workflow: Arc::new(workflow), file, caller, env, cwd, base };
        let output = self.workflow(&site.child(frame), args).await?;
        self.evaluate(site, scope, Subject::ChildOutput(output)).await
    }

    async fn text_of(&self, site: &Site, file: &Path) -> Flow<Result<Arc<str>, String>> {
        if let Some(text) = self.start.children.get(file) {
            return Ok(Ok(Arc::clone(text)));
        }
        match self.mailbox.ask(&site.path, "load", Need::Load(file.to_owned())).await {
            Answer::Loaded(text) => Ok(text),
            other => Err(site.mismatch(&other)),
        }
    }
}

/// The text of every descendant of the workflow in `file` that has a fixed path and that `read` can read.
pub fn known_children(
    file: &Path,
    workflow: &Workflow,
    compiler: &Compiler,
    read: &dyn Fn(&Path) -> Option<Arc<str>>,
) -> BTreeMap<PathBuf, Arc<str>> {
    let mut known = BTreeMap::new();
    let mut unread = fixed_paths(file, workflow);
    while let Some(path) = unread.pop() {
        if !known.contains_key(&path)
            && let Some(text) = read(&path)
        {
            let source = Source { path, text };
            unread.extend(compiler(&source).iter().flat_map(|child| fixed_paths(&source.path, child)));
            known.insert(source.path, source.text);
        }
    }
    known
}

fn fixed_paths(file: &Path, workflow: &Workflow) -> Vec<PathBuf> {
    workflow.all_steps().filter_map(|step| fixed_child(file, step)).collect()
}

/// The workflow that a step of `file` calls, unless its path is computed.
pub fn fixed_child(file: &Path, step: &Step) -> Option<PathBuf> {
    let Action::Child(Child { path, .. }) = &step.action else { return None };
    path.references().next().is_none().then(|| resolve(file.parent().unwrap_or(file), path.source()))
}

/// `path` from `folder`, without `.` or `..`, so that one file has one name.
fn resolve(folder: &Path, path: &str) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            Component::ParentDir if resolved.pop() => {}
            part => resolved.push(part),
        }
    }
    resolved
}
