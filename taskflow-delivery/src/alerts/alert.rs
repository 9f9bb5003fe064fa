use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use taskflow_connectors::channels::{Notice, Recipient};
use taskflow_core::{digest, id};

use crate::Limits;

/// A longer cause keeps half of this many characters from each end.
const LONGEST_CAUSE: usize = 1000;
/// The words after which a number tells one cause from another.
const BEFORE_A_CODE: [&str; 6] = ["code", "status", "answered", "exit", "signal", "http"];

/// Something that can fail and recover, and who is told.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watch {
    /// The same from run to run, such as a job's id or a workflow's path.
    pub subject: String,
    /// What people call it.
    pub name: String,
    pub to: Vec<Recipient>,
    /// Where relative paths start.
    pub folder: PathBuf,
    pub limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Failed,
    Blocked,
    PreflightFailed,
    Missed,
    DeliveryFailed,
    GateExpired,
    /// It succeeded without one of its sources, or with a fallback model.
    Degraded,
    /// The job is in a state that someone must mend, such as having a broken file.
    Attention,
}

/// What went wrong. Mask secrets first: all of it is stored and sent as it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub kind: Kind,
    pub step: Option<String>,
    pub cause: String,
    /// What to do next: labelled commands.
    pub actions: Vec<(String, String)>,
    /// The flow or task.
    pub work_id: Option<String>,
}

impl Alert {
    pub fn new(kind: Kind, cause: impl AsRef<str>) -> Self {
        Self { kind, step: None, cause: abridge(cause.as_ref().trim()), actions: Vec::new(), work_id: None }
    }

    pub fn at_step(self, step: impl Into<String>) -> Self {
        Self { step: Some(step.into()), ..self }
    }

    pub fn about(self, work_id: impl Into<String>) -> Self {
        Self { work_id: Some(work_id.into()), ..self }
    }

    /// Adds a next action.
    pub fn next(mut self, label: &str, command: impl Into<String>) -> Self {
        self.actions.push((label.to_owned(), command.into()));
        self
    }

    /// Adds the two ways out of a delivery in trouble.
    pub fn retry_or_dismiss(self, work_id: &str, needs_force: bool) -> Self {
        let id = id::short(work_id);
        let (label, flag) = if needs_force { ("Send it anyway", " --force") } else { ("Try again", "") };
        self.next(label, format!("taskflow tasks retry {id}{flag}"))
            .next("Let it go", format!("taskflow tasks dismiss {id}"))
    }

    /// The same for alerts that differ only in times, counts and ids.
    pub(super) fn fingerprint(&self) -> String {
        let cause = self.cause.to_lowercase();
        let words = || cause.split(|c: char| c.is_whitespace() || "()[]{}\"'`,".contains(c));
        let lasting = std::iter::once("").chain(words()).zip(words()).filter_map(|(before, word)| {
            let varies = word.contains(|c: char| c.is_ascii_digit());
            (!varies || BEFORE_A_CODE.contains(&before.trim_end_matches(':'))).then_some(word)
        });
        // Loop items have their index in their path.
        let step =
            self.step.iter().flat_map(|step| step.split('/')).filter(|part| part.parse::<u64>().is_err());
        digest(json!([self.kind, step.collect::<Vec<_>>(), lasting.collect::<Vec<_>>()]).to_string())
    }

    pub(super) fn notice(&self, name: &str) -> Notice {
        let what = match self.kind {
            Kind::Failed => "failed",
            Kind::Blocked => "is blocked",
            Kind::PreflightFailed => "failed its preflight checks",
            Kind::Missed => "missed a scheduled run",
            Kind::DeliveryFailed => "has a delivery in trouble",
            Kind::GateExpired => "was not approved in time",
            Kind::Degraded => "is degraded",
            Kind::Attention => "needs attention",
        };
        let step = self.step.iter().map(|step| ("Step".to_owned(), step.clone()));
        let next: Vec<_> = self.actions.iter().map(|(_, command)| command).collect();
        let fields = [
            ("job", json!(name)),
            ("reason", json!(self.kind)),
            ("step", json!(self.step)),
            ("cause", json!(self.cause)),
            ("next", json!(next)),
            ("id", json!(self.work_id)),
        ];
        Notice {
            kind: "alert".to_owned(),
            title: format!("{name} {what}"),
            facts: step.chain([("Cause".to_owned(), self.cause.clone())]).collect(),
            actions: self.actions.clone(),
            fields: fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>(),
            attached: None,
        }
    }
}

/// The start says what failed, and a program's last words say why.
fn abridge(cause: &str) -> String {
    let count = cause.chars().count();
    if count <= LONGEST_CAUSE {
        return cause.to_owned();
    }
    let (head, tail) = (cause.chars().take(LONGEST_CAUSE / 2), cause.chars().skip(count - LONGEST_CAUSE / 2));
    head.chain(" … ".chars()).chain(tail).collect()
}
