//! Finds flows and tasks that need a person's attention. Codes and JSON are OpenClaw's.

mod rules;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

pub use self::rules::audit;
use crate::flows::Flow;
use crate::flows::table::named_enum;
use crate::tasks::Task;

named_enum! {
    pub enum Severity {
        Error,
        Warn,
    }
}

named_enum! {
    pub enum Code {
        StaleQueued,
        StaleRunning,
        Lost,
        DeliveryFailed,
        /// Never found: retention is counted from a task's end, so there is no stamp to miss.
        MissingCleanup,
        RestoreFailed,
        StaleWaiting,
        StaleBlocked,
        CancelStuck,
        MissingLinkedTasks,
        BlockedTaskMissing,
        InconsistentTimestamps,
    }
}

named_enum! {
    pub enum Kind {
        Task,
        TaskFlow,
    }
}

impl Kind {
    fn codes(self) -> &'static [Code] {
        match self {
            Self::Task => &[
                Code::StaleQueued,
                Code::StaleRunning,
                Code::Lost,
                Code::DeliveryFailed,
                Code::MissingCleanup,
                Code::InconsistentTimestamps,
            ],
            Self::TaskFlow => &[
                Code::RestoreFailed,
                Code::StaleRunning,
                Code::StaleWaiting,
                Code::StaleBlocked,
                Code::CancelStuck,
                Code::MissingLinkedTasks,
                Code::BlockedTaskMissing,
                Code::InconsistentTimestamps,
            ],
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub code: Code,
    pub detail: String,
    /// How long ago anything last happened to it.
    pub age_ms: u64,
    pub status: String,
    /// The id of the flow or task.
    pub token: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow: Option<Flow>,
}

/// Errors first, and the oldest first within each severity.
fn sort(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| (finding.severity, Reverse(finding.age_ms)));
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    #[serde(flatten)]
    pub tasks: Tally,
    pub task_flows: Tally,
    pub combined: Totals,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    #[serde(flatten)]
    pub totals: Totals,
    pub by_code: BTreeMap<Code, usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub total: usize,
    pub warnings: usize,
    pub errors: usize,
}

impl Summary {
    pub fn of(findings: &[Finding]) -> Self {
        let tally = |kind: Kind| {
            let of_kind = || findings.iter().filter(|finding| finding.kind == kind);
            let count = |&code| (code, of_kind().filter(|finding| finding.code == code).count());
            Tally { totals: Totals::of(of_kind()), by_code: kind.codes().iter().map(count).collect() }
        };
        Self {
            tasks: tally(Kind::Task),
            task_flows: tally(Kind::TaskFlow),
            combined: Totals::of(findings.iter()),
        }
    }
}

impl Totals {
    fn of<'a>(findings: impl Iterator<Item = &'a Finding> + Clone) -> Self {
        let errors = findings.clone().filter(|finding| finding.severity == Severity::Error).count();
        let total = findings.count();
        Self { total, warnings: total - errors, errors }
    }
}

#[cfg(test)]
mod tests;
