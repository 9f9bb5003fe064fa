//! All that a flow has done, in a form from which any process rebuilds its machine or its records.
//!
//! Running flows hold these types in their histories, so a new field needs a default.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_core::tasks::TaskStatus;
use taskflow_core::{Period, Tx};
use taskflow_lobster::machine::{Key, Start};
use taskflow_runtime::backend::{Halt, Happening};
use taskflow_runtime::definition::DIALECT;
use taskflow_runtime::gates::Gate;
use taskflow_runtime::remote::{self, Letter, Turn};
use taskflow_runtime::{Error, Facts};

use crate::rows::{self, Change};
use crate::shelf::Parcel;

/// What is fixed when a flow starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opening {
    pub facts: Facts,
    pub start: Start,
    pub lost_after: Period,
    pub has_store: bool,
}

/// A flow's state, as one run of its Temporal workflow hands it to the next.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Carried {
    pub opening: Arc<Opening>,
    pub entries: Vec<Arc<Entry>>,
    /// Those that are open.
    pub gates: BTreeMap<Key, Gate>,
    /// Answers from outside that no step has taken yet, each with its topic. Oldest first.
    pub inbox: Vec<(String, Letter)>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub at: Timestamp,
    /// Someone has asked for the flow to be cancelled.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cancel: bool,
    pub remarks: Remarks,
    pub turn: Turn,
}

/// What work leaves behind, besides its answer.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Remarks {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub said: Vec<Said>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub parcels: Vec<Parcel>,
    /// To the letters that the flow's own steps send.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mail: Vec<Change>,
}

/// A [`Happening`], for whoever follows the flow from another machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Said {
    Finished { step: String, kind: String, status: TaskStatus, elapsed: Duration, summary: Option<String> },
    Warned(String),
    Printed(String),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Wanted {
    pub opening: bool,
    /// The index of the first entry.
    pub from: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    pub opening: Option<Arc<Opening>>,
    pub entries: Vec<Arc<Entry>>,
    pub is_last: bool,
    pub phase: Phase,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Going,
    /// Until a person, an event or a time limit moves it.
    Parked,
    /// It has ended, and its slot, its session and its alerts have been seen to.
    Over,
}

impl Carried {
    pub fn new(opening: Opening, entries: Vec<Arc<Entry>>) -> Self {
        Self { opening: Arc::new(opening), entries, gates: BTreeMap::new(), inbox: Vec::new() }
    }
}

impl Entry {
    /// Updates the flow's records, and says where it halts, if it does.
    pub fn copy(&self, tx: &Tx, facts: &Facts) -> Result<Option<Halt>, Error> {
        let tx = tx.at(self.at);
        self.prepare(&tx, facts)?;
        remote::copy(&tx, facts, self.turn.clone())
    }

    /// Records what comes before the turn.
    pub fn prepare(&self, tx: &Tx, facts: &Facts) -> Result<(), Error> {
        rows::write(tx, &self.remarks.mail)?;
        if self.cancel { remote::request_cancel(tx, &facts.flow_id) } else { Ok(()) }
    }

    pub fn happenings(&self) -> impl Iterator<Item = Happening> {
        let said = self.remarks.said.iter().cloned().map(|said| match said {
            Said::Finished { step, kind, status, elapsed, summary } => {
                Happening::Finished { step, kind: known_kind(&kind), status, elapsed, summary }
            }
            Said::Warned(warning) => Happening::Warned(warning),
            Said::Printed(text) => Happening::Printed(text),
        });
        said.chain(self.turn.begun.iter().filter_map(|task| {
            Some(Happening::Started { step: task.label.clone()?, kind: known_kind(task.task_kind.as_ref()?) })
        }))
    }
}

impl Remarks {
    pub fn warning(warning: impl std::fmt::Display) -> Self {
        Self { said: vec![Said::Warned(warning.to_string())], ..Self::default() }
    }

    pub fn add(&mut self, Self { said, parcels, mail }: Self) {
        self.said.extend(said);
        self.parcels.extend(parcels);
        self.mail.extend(mail);
    }

    pub fn is_empty(&self) -> bool {
        self.said.is_empty() && self.parcels.is_empty() && self.mail.is_empty()
    }
}

fn known_kind(kind: &str) -> &'static str {
    let added = DIALECT.actions.iter().chain(&DIALECT.top_level).map(|key| key.name);
    added.chain(["pipeline"]).find(|known| *known == kind).unwrap_or("shell")
}
