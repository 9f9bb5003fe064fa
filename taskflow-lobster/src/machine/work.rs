//! Work that the driver performs: a shell command, a pipeline or an added action.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Env, Failure, FailureKind, Spend};

use super::run::{Flow, Run};
use super::site::Site;
use super::{Answer, Approved, Conclusion, GateRequest, Need, Note, Question};
use crate::expr::{Datum, EvalError, Output, Scope};
use crate::workflow::{Action, Step, Workflow};

#[derive(Debug, Clone)]
pub struct Work {
    pub step: Arc<Step>,
    /// Give it the flow's blobs before rendering anything with it.
    pub scope: Scope,
    /// The performer enforces this, and reports only once the work's processes are dead.
    pub timeout: Option<Duration>,
    /// From the [`Outcome::Ask`] or [`Outcome::Again`] that this continues.
    pub memo: Option<Value>,
    /// The answer to an [`Outcome::Ask`] for input.
    pub response: Option<Value>,
    /// Dollars left under the tightest `cost_limit` that stops the flow, if there is one.
    pub budget_usd: Option<f64>,
    /// The gates approved so far in this flow.
    pub approvals: Arc<Vec<Approved>>,
    /// What earlier steps noted.
    pub notes: Arc<Vec<Note>>,
    site: Site,
}

impl Work {
    /// The step's place in the flow, like `each/3/fetch`.
    pub fn path(&self) -> &str {
        &self.site.path
    }

    /// The workflow that the step is in, which may be a child.
    pub fn workflow(&self) -> &Arc<Workflow> {
        &self.site.frame.workflow
    }

    /// The folder of that workflow's file.
    pub fn folder(&self) -> &Path {
        self.site.frame.folder()
    }

    /// The directory that the run was started in.
    pub fn base(&self) -> &Path {
        &self.site.frame.base
    }

    /// The step's environment and working directory.
    pub fn surroundings(&self) -> Result<(Env, PathBuf), EvalError> {
        self.site.surroundings(&self.scope)
    }

    /// The same for another step of its workflow, given after the loop or group that it is in.
    pub fn surroundings_of(&self, nest: &[&Arc<Step>]) -> Result<(Env, PathBuf), EvalError> {
        nest.iter().fold(self.site.clone(), |site, step| site.step(step)).surroundings(&self.scope)
    }

    pub fn stdin(&self) -> Result<Datum, EvalError> {
        self.step.stdin.as_ref().map_or(Ok(Datum::Absent), |stdin| stdin.resolve(&self.scope))
    }

    fn is_repeatable(&self) -> bool {
        match &self.step.action {
            _ if self.site.is_idempotent() => true,
            Action::Pipeline(pipeline) => pipeline.is_repeatable(),
            action => matches!(action, Action::Added(_)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    #[serde(default)]
    pub elapsed_ms: u64,
    #[serde(default, skip_serializing_if = "Spend::is_nothing")]
    pub spend: Spend,
    /// Becomes a [`Note`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<Value>,
}

impl From<Outcome> for Report {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, elapsed_ms: 0, spend: Spend::default(), note: None }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done(Output),
    Failed(Failure),
    /// Ends the flow quietly and well.
    NothingNew,
    /// Pause at a gate, then perform the work again with `memo`.
    Ask {
        question: Box<Question>,
        /// What waits at the gate.
        content: Datum,
        memo: Value,
    },
    /// Park until `not_before`, then perform the work again with `memo`.
    Again {
        not_before: Timestamp,
        memo: Value,
    },
    /// The work was started and died unobserved, so nobody knows how far it got.
    Interrupted,
}

impl Run {
    pub(super) async fn perform(&self, site: &Site, step: &Arc<Step>, scope: &Scope) -> Flow<Output> {
        let (mut memo, mut response) = (None, None);
        loop {
            let work =
                Work { memo: memo.clone(), response: response.clone(), ..self.work(site, step, scope)? };
            let repeatable = work.is_repeatable();
            match self.report(site, step, work).await? {
                Outcome::Done(output) => return Ok(output),
                Outcome::Failed(failure) => {
                    if failure.kind == FailureKind::TimedOut {
                        self.time_left(site)?;
                    }
                    return Err(site.fail(failure));
                }
                Outcome::NothingNew => return Err(Conclusion::NothingNew),
                Outcome::Ask { question, content, memo: next } => {
                    response = self
                        .decide(site, GateRequest { content, ..(*question).into() })
                        .await?
                        .into_response();
                    memo = Some(next);
                }
                Outcome::Again { not_before, memo: next } => {
                    self.mailbox.ask(&site.path, "again", Need::Sleep(not_before)).await;
                    memo = Some(next);
                }
                Outcome::Interrupted if repeatable => {}
                Outcome::Interrupted => {
                    return Err(site.fail(Failure::blocked(
                        "it was interrupted, and nobody knows how far it got; a step that is safe to run \
                         again can say `idempotent: true`",
                    )));
                }
            }
        }
    }

    fn work(&self, site: &Site, step: &Arc<Step>, scope: &Scope) -> Flow<Work> {
        let timeout = step.timeout.into_iter().chain(self.time_left(site)?).min();
        let progress = self.ledger();
        let limits =
            site.frame.stack().filter_map(|frame| frame.workflow.cost_limit).filter(|limit| limit.stop);
        Ok(Work {
            step: Arc::clone(step),
            scope: scope.clone(),
            timeout,
            memo: None,
            response: None,
            budget_usd: limits.map(|limit| limit.max_usd - progress.spent.usd).reduce(f64::min),
            approvals: Arc::clone(&progress.approvals),
            notes: Arc::clone(&progress.notes),
            site: site.clone(),
        })
    }

    /// What is left of the run's own time limit. None left ends the flow.
    fn time_left(&self, site: &Site) -> Flow<Option<Duration>> {
        let Some(limit) = self.start.timeout else { return Ok(None) };
        match limit.0.saturating_sub(self.mailbox.worked()) {
            Duration::ZERO => {
                Err(site.fail(Failure::fatal(format_args!("the run timed out after {limit} of work"))))
            }
            left => Ok(Some(left)),
        }
    }

    async fn report(&self, site: &Site, step: &Step, work: Work) -> Flow<Outcome> {
        let report = match self.mailbox.ask(&site.path, "work", Need::Perform(Box::new(work))).await {
            Answer::Performed(report) => report,
            other => return Err(site.mismatch(&other)),
        };
        let mut progress = self.ledger();
        progress.spent += report.spend;
        if let Some(value) = report.note {
            let action = if let Action::Added(added) = &step.action { added.key } else { "pipeline" };
            Arc::make_mut(&mut progress.notes).push(Note {
                step: site.path.clone(),
                action: action.into(),
                value,
            });
        }
        Ok(report.outcome)
    }
}
