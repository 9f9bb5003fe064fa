//! The state of one run, which all its concurrent branches share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::{Either, select};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Failure, FailureKind, Period, Spend};

use super::mailbox::Mailbox;
use super::query::{Query, Subject};
use super::site::Site;
use super::{Answer, Approved, Compiler, Conclusion, Need, Start};
use crate::expr::{EvalError, Scope, StepResult};
use crate::workflow::Workflow;

/// What a run has finished, and so never repeats.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    /// By each step's place in the flow.
    pub finished: BTreeMap<String, StepResult>,
    /// The steps that a person chose to skip. A gate on one is still asked.
    pub waived: BTreeSet<String>,
    pub approvals: Arc<Vec<Approved>>,
    pub notes: Arc<Vec<Note>>,
    pub spent: Spend,
}

/// Something that an added action tells later steps and the driver, apart from its output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub step: String,
    /// The action's key, such as `collect`.
    pub action: String,
    pub value: Value,
}

/// The result of a part of a run, or the conclusion that cut it short.
pub(super) type Flow<T> = Result<T, Conclusion>;

pub(super) struct Run {
    pub start: Start,
    pub compiler: Compiler,
    pub mailbox: Mailbox,
    progress: Mutex<Progress>,
}

impl Run {
    pub fn new(mut start: Start, compiler: Compiler) -> Self {
        let progress = Mutex::new(std::mem::take(&mut start.reuse));
        Self { mailbox: Mailbox::new(start.at), start, compiler, progress }
    }

    pub async fn conclude(&self, workflow: Arc<Workflow>) -> Conclusion {
        let site = Site::root(&self.start, workflow);
        self.workflow(&site, self.start.args.clone())
            .await
            .map_or_else(|cut_short| cut_short, Conclusion::Succeeded)
    }

    pub fn progress(&self) -> Progress {
        self.ledger().clone()
    }

    pub fn ledger(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Computes `subject` here if it can, and has the driver do it if it involves a stored output.
    pub async fn evaluate<T: DeserializeOwned>(
        &self,
        site: &Site,
        scope: &Scope,
        subject: Subject,
    ) -> Flow<T> {
        let query = Query { scope: scope.clone(), subject };
        let answer = match query.compute() {
            Err(EvalError::Stored) => {
                let purpose = query.subject.purpose();
                match self.mailbox.ask(&site.path, purpose, Need::Evaluate(Box::new(query))).await {
                    Answer::Evaluated(answer) => answer,
                    other => return Err(site.mismatch(&other)),
                }
            }
            answer => answer.map_err(|error| error.to_string()),
        };
        let typed = answer.and_then(|value| serde_json::from_value(value).map_err(|error| error.to_string()));
        typed.map_err(|message| site.fail(Failure::permanent(message)))
    }

    pub async fn sleep(&self, site: &Site, purpose: &str, duration: Duration) {
        if !duration.is_zero() {
            self.mailbox
                .ask(&site.path, purpose, Need::Sleep(Period(duration).after(self.mailbox.now())))
                .await;
        }
    }

    /// Runs `work`, and abandons it if `limit` passes first.
    pub async fn within<T>(
        &self,
        site: &Site,
        limit: Option<Duration>,
        work: impl Future<Output = Flow<T>>,
    ) -> Flow<T> {
        let Some(limit) = limit.map(Period) else { return work.await };
        let deadline =
            self.mailbox.ask(&site.path, "deadline", Need::Deadline(limit.after(self.mailbox.now())));
        match select(Box::pin(work), Box::pin(deadline)).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => {
                Err(site.fail(Failure::new(FailureKind::TimedOut, format_args!("timed out after {limit}"))))
            }
        }
    }
}
