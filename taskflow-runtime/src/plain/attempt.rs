//! What each kind of plain work is given, and what it gives back.

use std::path::PathBuf;

use serde_json::{Map, Value};
use taskflow_core::tasks::{Ending, Task, TaskStatus};
use taskflow_core::{Blobs, Failure, FailureKind, Masker, Period};
use taskflow_lobster::js;
use tokio_util::sync::CancellationToken;

use crate::{Engine, logs};

const LONGEST_SUMMARY: usize = 2000;

/// The most output that is passed on to a destination or a session.
pub(super) const LARGEST_OUTPUT: usize = 1 << 20;

pub(super) struct Attempt {
    pub engine: Engine,
    pub task: Task,
    pub masker: Masker,
    pub stop: CancellationToken,
    pub timeout: Option<Period>,
}

pub(super) struct Outcome {
    /// The output. A [`FailureKind::Blocked`] means that nobody knows how the work ended.
    pub result: Result<String, Failure>,
    /// Added to the task's `detail`.
    pub detail: Map<String, Value>,
}

impl Outcome {
    pub fn of(result: Result<String, Failure>) -> Self {
        Self { result, detail: Map::new() }
    }

    pub fn lost() -> Self {
        Self::of(Err(Failure::blocked("its process died before it recorded an outcome")))
    }

    pub fn with(mut self, name: &str, value: Value) -> Self {
        self.detail.insert(name.into(), value);
        self
    }

    pub fn is_worth_repeating(&self) -> bool {
        self.result.as_ref().is_err_and(Failure::is_transient)
    }
}

impl Attempt {
    pub fn log(&self) -> PathBuf {
        self.engine.home.log(logs::folder_of(&self.task), &self.task.task_id)
    }

    pub fn blobs(&self) -> Blobs {
        self.engine.home.blobs(logs::folder_of(&self.task))
    }

    /// Drops `work` if the task is cancelled or runs out of time.
    pub async fn within_limits(
        &self,
        work: impl Future<Output = Result<String, Failure>>,
    ) -> Result<String, Failure> {
        let limit = self.timeout.unwrap_or_default();
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(Failure::permanent("it was stopped")),
            result = work => result,
            () = self.engine.clock.sleep(limit.0), if self.timeout.is_some() => Err(timed_out(limit)),
        }
    }

    /// What to record, and the output, both masked.
    pub fn ending(&self, Outcome { result, detail }: Outcome) -> (Ending, String) {
        let output = self.masker.mask(result.as_deref().unwrap_or_default());
        let ending = match result {
            Ok(_) => {
                let summary =
                    Some(js::prefix(output.trim(), LONGEST_SUMMARY)).filter(|text| !text.is_empty());
                Ending { summary: summary.map(str::to_owned), ..Ending::new(TaskStatus::Succeeded) }
            }
            Err(_) if self.stop.is_cancelled() => Ending::new(TaskStatus::Cancelled),
            Err(Failure { kind, message }) => {
                let status = match kind {
                    FailureKind::TimedOut => TaskStatus::TimedOut,
                    FailureKind::Blocked => TaskStatus::Lost,
                    _ => TaskStatus::Failed,
                };
                Ending::with_error(status, self.masker.mask(&message))
            }
        };
        let earlier = self.task.detail.iter().filter_map(Value::as_object).flatten();
        let mut detail: Value =
            earlier.map(|(name, value)| (name.clone(), value.clone())).chain(detail).collect();
        self.masker.mask_json(&mut detail);
        let has_log_file = self.log().exists();
        let log = (!has_log_file && !output.is_empty()).then(|| output.clone());
        (Ending { detail: Some(detail), log, ..ending }, output)
    }
}

pub(super) fn timed_out(limit: Period) -> Failure {
    Failure::new(FailureKind::TimedOut, format_args!("timed out after {limit}"))
}

/// `problem`, and then what the program last said on its stderr.
pub(super) fn explained(problem: impl std::fmt::Display, stderr: &str) -> String {
    if stderr.trim().is_empty() { problem.to_string() } else { format!("{problem}: {}", stderr.trim()) }
}
