//! Every check's result, and the fix for each that failed.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use taskflow_core::{Failure, FailureKind, Masker};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Whether the run may go on.
    pub ok: bool,
    pub checks: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub target: String,
    pub status: Status,
    pub detail: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    /// It failed, and the run can do without it.
    Warning,
    Failed,
}

impl Report {
    /// What several steps rely on is listed once, at its gravest.
    pub(super) fn new(findings: impl Iterator<Item = Finding>) -> Self {
        let (mut checks, mut places) = (Vec::<Finding>::new(), HashMap::new());
        for finding in findings {
            let key = (finding.kind.clone(), finding.target.clone(), finding.detail.clone());
            let place = *places.entry(key).or_insert(checks.len());
            match checks.get_mut(place) {
                Some(listed) => listed.status = listed.status.max(finding.status),
                None => checks.push(finding),
            }
        }
        Self { ok: checks.iter().all(|finding| finding.status != Status::Failed), checks }
    }

    /// A service's error may quote the request, and with it a key.
    pub fn masked(mut self, masker: &Masker) -> Self {
        for Finding { target, detail, fix, .. } in &mut self.checks {
            [target, detail].into_iter().chain(fix).for_each(|text| *text = masker.mask(text));
        }
        self
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = &Finding> {
        self.checks.iter().filter(move |finding| finding.status == status)
    }

    /// One line, such as `4 passed, 1 warning, 2 failed`.
    pub fn summary(&self) -> String {
        let count = |status, one, many| match self.with_status(status).count() {
            0 => None,
            1 => Some(format!("1 {one}")),
            count => Some(format!("{count} {many}")),
        };
        let counts = [
            count(Status::Passed, "passed", "passed"),
            count(Status::Warning, "warning", "warnings"),
            count(Status::Failed, "failed", "failed"),
        ];
        counts
            .into_iter()
            .flatten()
            .reduce(|all, next| all + ", " + &next)
            .unwrap_or_else(|| "nothing to check".into())
    }

    /// Every failed check at once, if there is any.
    pub fn failure(&self) -> Option<Failure> {
        let lines: Vec<_> = self.with_status(Status::Failed).map(Finding::to_string).collect();
        let (failed, all, lines) = (lines.len(), self.checks.len(), lines.join("\n  "));
        (!self.ok).then(|| {
            Failure::new(FailureKind::Preflight, format_args!("{failed} of {all} checks failed:\n  {lines}"))
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}: {}", self.kind, self.target, self.detail)?;
        self.fix.iter().try_for_each(|fix| write!(out, "; {fix}"))
    }
}
