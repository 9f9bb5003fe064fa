//! What an action is given, and what it can say besides its outcome.

use std::fmt::Display;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use taskflow_connectors::models::Usage;
use taskflow_core::tasks::DeliveryStatus;
use taskflow_core::{Blobs, Env, Failure, SecretRef, Spend};
use taskflow_lobster::expr::Output;
use taskflow_lobster::machine::{Outcome, Work};
use taskflow_lobster::workflow::Action;

use super::Assignment;
use crate::backend::Happening;
use crate::launch::SECRETS_VARIABLE;
use crate::messaging::DEGRADED;
use crate::supervisor::{Process, byte_limit};

pub struct Job {
    assignment: Assignment,
    /// Its scope can read stored outputs.
    pub work: Work,
    pub env: Env,
    pub cwd: PathBuf,
    pub blobs: Blobs,
    remarks: Mutex<Remarks>,
}

/// Kept whether or not the work succeeds.
#[derive(Default)]
pub(super) struct Remarks {
    pub spend: Spend,
    pub usage: Usage,
    pub note: Map<String, Value>,
    pub detail: Map<String, Value>,
    pub summary: Option<String>,
    pub log: Option<String>,
    pub delivery: Option<DeliveryStatus>,
}

impl Deref for Job {
    type Target = Assignment;

    fn deref(&self) -> &Assignment {
        &self.assignment
    }
}

impl Job {
    pub(super) fn new(mut assignment: Assignment, mut work: Work) -> Result<Self, Failure> {
        let blobs = assignment.engine.home.blobs(&assignment.facts.flow_id);
        work.scope = work.scope.with_blobs(blobs.clone());
        let (own, cwd) = work.surroundings()?;
        let mut env = assignment.engine.env.clone();
        env.set("TASKFLOW_FLOW_ID", &assignment.facts.flow_id);
        if !assignment.facts.secrets.is_empty() {
            env.set(SECRETS_VARIABLE, serde_json::to_string(&assignment.facts.secrets).unwrap_or_default());
        }
        env.extend(own.overrides().clone());
        byte_limit(&env, Process::LIMIT_VARIABLE)?;
        for (name, value) in own.overrides() {
            if assignment.facts.secrets.contains(&SecretRef::Env(name.clone())) {
                assignment.masker.add(value);
            }
        }
        Ok(Self { assignment, work, env, cwd, blobs, remarks: Mutex::default() })
    }

    /// The body of an added action, with its references filled in.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let Action::Added(added) = &self.work.step.action else {
            return Err(Failure::fatal("it has no settings"));
        };
        let body = added.body.render(&self.work.scope)?;
        serde_json::from_value(body).map_err(|problem| Failure::permanent(problem).within(added.key))
    }

    /// The step's `stdin`, with `null` for none.
    pub fn stdin<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        let value = self.work.stdin()?.value(&self.work.scope)?.unwrap_or_default();
        serde_json::from_value(value).map_err(|problem| Failure::permanent(problem).within("stdin"))
    }

    /// Success, with `value` as the step's `.json`.
    pub fn done(&self, value: &impl Serialize) -> Result<Outcome, Failure> {
        Ok(Outcome::Done(Output::of(value, &self.blobs)?))
    }

    /// Counts towards `cost_limit`.
    pub fn spend(&self, spend: Spend) {
        self.remarks().spend += spend;
    }

    /// Adds a field to this step's [`Note`](taskflow_lobster::machine::Note), for later steps and the flow's end.
    pub fn note(&self, name: &str, value: &impl Serialize) {
        self.remarks().note.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
    }

    /// The values that earlier steps noted under `name`, oldest first.
    pub fn noted<T: DeserializeOwned>(&self, name: &str) -> impl Iterator<Item = T> {
        self.work.notes.iter().filter_map(move |note| T::deserialize(note.value.get(name)?).ok())
    }

    /// Adds a field to the task's `detail`, for people.
    pub fn detail(&self, name: &str, value: &impl Serialize) {
        self.remarks().detail.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
    }

    /// Adds a list to the task's `detail`, unless it is empty.
    pub fn list(&self, name: &str, entries: &[impl Serialize]) {
        if !entries.is_empty() {
            self.detail(name, &entries);
        }
    }

    /// A few words on what was done, such as `12 items from 3 sources`.
    pub fn summary(&self, summary: impl Display) {
        self.remarks().summary = Some(summary.to_string());
    }

    /// What `tasks logs` prints.
    pub fn log(&self, log: String) {
        self.remarks().log = Some(log).filter(|log| !log.is_empty());
    }

    pub fn delivery(&self, status: DeliveryStatus) {
        self.remarks().delivery = Some(status);
    }

    pub fn warn(&self, warning: impl Display) {
        self.observer.observe(Happening::Warned(self.masker.mask(&warning.to_string())));
    }

    /// Warns that the step is doing without something. A run that succeeds so still raises an alert.
    pub fn degrade(&self, cause: impl Display) {
        self.warn(&cause);
        let mut remarks = self.remarks();
        if let Value::Array(causes) = remarks.note.entry(DEGRADED).or_insert_with(|| Value::Array(Vec::new()))
        {
            causes.push(self.masker.mask(&cause.to_string()).into());
        }
    }

    /// Writes to the standard output of whoever is watching. In tool mode it goes into `output`.
    pub fn print(&self, text: String) {
        self.observer.observe(Happening::Printed(text));
    }

    pub(super) fn remarks(&self) -> MutexGuard<'_, Remarks> {
        self.remarks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn into_remarks(self) -> Remarks {
        self.remarks.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}
