//! Doing one piece of the step machine's work. There is a module for each kind of action.

mod collect;
mod deliver;
mod job;
mod llm;
mod models;
pub(crate) mod pipeline;
pub mod preflight;
mod provenance;
mod shell;
mod summarize;

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use taskflow_core::tasks::{Ending, NewTask, Runtime, TaskStatus};
use taskflow_core::{Failure, FailureKind, Masker, Period};
use taskflow_lobster::machine::{Answer, Key, Outcome, Report, Work};
use taskflow_lobster::workflow::Action;
use taskflow_lobster::{document, js};
use tokio_util::sync::CancellationToken;

pub(crate) use self::collect::Turnout;
pub use self::job::Job;
use self::job::Remarks;
pub(crate) use self::llm::Llm;
pub use self::models::Metered;
pub(crate) use self::shell::{forget, stop_orphan};
pub(crate) use self::summarize::Summarize;
use crate::backend::{Happening, Observer};
use crate::{Engine, Facts, supervisor};

const LONGEST_TITLE: usize = 500;

/// What a driver knows about a piece of work, apart from the work itself.
#[derive(Clone)]
pub struct Assignment {
    pub engine: Engine,
    pub facts: Arc<Facts>,
    pub observer: Arc<dyn Observer>,
    pub masker: Masker,
    pub key: Key,
    pub task_id: String,
    /// Set if a process that has since died had begun this work: the machine's boot id at the time.
    pub recovering: Option<String>,
    /// Cancelled when the work is no longer wanted, or has run out of time.
    pub stop: CancellationToken,
}

async fn act(job: &Job) -> Result<Outcome, Failure> {
    match &job.work.step.action {
        Action::Shell(command) => shell::perform(job, command).await,
        Action::Pipeline(_) if job.recovering.is_some() => Ok(Outcome::Interrupted),
        Action::Pipeline(pipeline) => Box::pin(pipeline::perform(job, pipeline)).await,
        Action::Added(added) => {
            let outcome = job.stop.run_until_cancelled(Box::pin(act_added(job, added.key))).await;
            outcome.unwrap_or_else(|| Err(Failure::permanent("it was stopped")))
        }
        _ => Err(Failure::fatal("this step has no work to perform")),
    }
}

async fn act_added(job: &Job, action: &str) -> Result<Outcome, Failure> {
    match action {
        preflight::KEY => preflight::perform(job).await,
        "collect" => collect::perform(job).await,
        "provenance" => provenance::perform(job).await,
        "summarize" => summarize::perform(job).await,
        "llm" => llm::perform(job).await,
        "deliver" => deliver::perform(job).await,
        _ => Err(Failure::fatal(format_args!("`{action}` is not an action that this version knows"))),
    }
}

impl Assignment {
    /// Returns once nothing of the work is running any more.
    pub async fn perform(mut self, work: Work) -> (Report, Ending) {
        let (step, kind, began) = (work.path().to_owned(), kind_of(&work), Instant::now());
        self.observer.observe(Happening::Started { step: step.clone(), kind });
        let (outcome, remarks) = match Job::new(self.clone(), work) {
            Ok(job) => {
                // The step's own `env` may have given a secret its value.
                self.masker.clone_from(&job.masker);
                (within_limit(&job).await, job.into_remarks())
            }
            Err(failure) => (Err(failure), Remarks::default()),
        };
        let outcome = outcome.unwrap_or_else(|failure| {
            Outcome::Failed(Failure::new(failure.kind, self.masker.mask(&failure.message)))
        });
        let (ending, elapsed) = (self.ending(&outcome, &remarks), began.elapsed());
        let (status, summary) = (ending.status, ending.summary.clone());
        self.observer.observe(Happening::Finished { step, kind, status, elapsed, summary });
        let elapsed_ms = u64::try_from(elapsed.as_millis()).unwrap_or(u64::MAX);
        let note = (!remarks.note.is_empty()).then(|| remarks.note.into());
        (Report { outcome, elapsed_ms, spend: remarks.spend, note }, ending)
    }

    fn ending(&self, outcome: &Outcome, remarks: &Remarks) -> Ending {
        let ending = match outcome {
            Outcome::Failed(Failure { kind: FailureKind::TimedOut, message }) => {
                Ending::with_error(TaskStatus::TimedOut, message)
            }
            Outcome::Failed(_) if self.stop.is_cancelled() => Ending::new(TaskStatus::Cancelled),
            Outcome::Failed(failure) => Ending::with_error(TaskStatus::Failed, &failure.message),
            Outcome::Interrupted => Ending::with_error(TaskStatus::Lost, "it was interrupted"),
            _ => Ending::new(TaskStatus::Succeeded),
        };
        let mut detail = (!remarks.detail.is_empty()).then(|| remarks.detail.clone().into());
        if let Some(detail) = &mut detail {
            self.masker.mask_json(detail);
        }
        let mask = |text: &Option<String>| text.as_deref().map(|text| self.masker.mask(text));
        Ending {
            summary: mask(&remarks.summary),
            log: mask(&remarks.log),
            detail,
            delivery: remarks.delivery,
            ..ending
        }
    }
}

/// A shell step's time limit is the supervisor's to keep, since the step may outlive this process.
async fn within_limit(job: &Job) -> Result<Outcome, Failure> {
    // A fault in a library must fail one step, and not leave its flow waiting for ever.
    let caught = AssertUnwindSafe(act(job)).catch_unwind();
    let mut work =
        std::pin::pin!(caught.map(|outcome| outcome.unwrap_or_else(|_| Err(Failure::fatal("it panicked")))));
    let Some(limit) = job.work.timeout.filter(|_| !is_adoptable(&job.work)) else { return work.await };
    tokio::select! {
        outcome = &mut work => return outcome,
        () = job.engine.clock.sleep(limit) => job.stop.cancel(),
    }
    work.await.map_err(|failure| {
        let kind = if failure.kind == FailureKind::Dispatched { failure.kind } else { FailureKind::TimedOut };
        Failure::new(kind, format_args!("timed out after {}", Period(limit)))
    })
}

/// Reads a child workflow that was not known when its flow started.
pub fn load(path: &Path) -> Answer {
    Answer::Loaded(document::read(path).map(|source| source.text).map_err(|error| error.cause.to_string()))
}

/// Whether the work carries on when taskflow dies, for whoever recovers the flow to adopt.
pub fn is_adoptable(work: &Work) -> bool {
    matches!(work.step.action, Action::Shell(_))
}

fn kind_of(work: &Work) -> &'static str {
    match &work.step.action {
        Action::Added(added) => added.key,
        Action::Pipeline(_) => "pipeline",
        _ => "shell",
    }
}

/// The record of `work`, to commit before it starts.
pub fn task_for(key: &str, work: &Work, masker: &Masker) -> NewTask {
    let written = match &work.step.action {
        Action::Shell(command) => command.source().trim(),
        Action::Pipeline(pipeline) => pipeline.source().trim(),
        _ => "",
    };
    let title = if written.is_empty() { kind_of(work).into() } else { masker.mask(written) };
    NewTask {
        label: Some(work.path().to_owned()),
        run_id: Some(key.to_owned()),
        task_kind: Some(kind_of(work).into()),
        execution_owner: Some(supervisor::boot_id().into()),
        ..NewTask::running(Runtime::Cli, js::prefix(&title, LONGEST_TITLE))
    }
}
