//! Gates that are open, and the record of how each was closed.

mod summary;
mod verdict;

use jiff::Timestamp;
use rusqlite::{Params, Row, params};
use serde::{Deserialize, Serialize};
use taskflow_core::flows::{Page, Window};
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::{StoreError, Tx, id};
use taskflow_lobster::machine::{Answer, Decision, GateRequest, Key, Question};

pub use self::summary::GateSummary;
pub use self::verdict::{GateError, GateRef, Intent, Verdict};
use crate::{Facts, inbox};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    /// Eight hex digits, for people to type.
    pub approval_id: String,
    /// The resume token, which only whoever ran the flow is given.
    pub token: String,
    pub flow_id: String,
    pub key: Key,
    pub workflow: String,
    pub step: String,
    pub opened_at: Timestamp,
    /// Without a `ruling`, the flow ended or moved on before anyone answered.
    pub closed_at: Option<Timestamp>,
    pub ruling: Option<Ruling>,
    pub request: GateRequest,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ruling {
    pub decision: Decision,
    /// Nobody, if the gate expired.
    pub by: Option<String>,
    pub comment: Option<String>,
}

impl Ruling {
    pub const EXPIRED: Self = Self { decision: Decision::Expired, by: None, comment: None };
}

impl Gate {
    pub fn prompt(&self) -> &str {
        self.request.question.prompt()
    }

    /// `approval` or `input`.
    pub fn kind(&self) -> &'static str {
        kind_of(&self.request.question)
    }

    /// Of the content that the approver was shown.
    pub fn digest(&self) -> Option<&str> {
        self.request.digests.first().map(String::as_str)
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.closed_at.is_none() && self.request.expires_at.is_some_and(|expiry| expiry <= now)
    }

    /// `pending`, `approved`, `answered`, `rejected`, `expired` or `withdrawn`.
    pub fn status(&self) -> &'static str {
        match self.ruling.as_ref().map(|ruling| &ruling.decision) {
            None if self.closed_at.is_none() => "pending",
            None => "withdrawn",
            Some(Decision::Approved { .. }) => "approved",
            Some(Decision::Answered(_)) => "answered",
            Some(Decision::Rejected) => "rejected",
            Some(Decision::Expired) => "expired",
        }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let (
            approval_id,
            token,
            flow_id,
            key,
            workflow,
            step,
            Millis(opened_at),
            closed_at,
            ruling,
            Json(request),
        ) = row.try_into()?;
        let closed_at = Option::map(closed_at, |Millis(time)| time);
        let ruling = Option::map(ruling, |Json(ruling)| ruling);
        Ok(Self { approval_id, token, flow_id, key, workflow, step, opened_at, closed_at, ruling, request })
    }
}

pub(crate) fn kind_of(question: &Question) -> &'static str {
    match question {
        Question::Approval { .. } => "approval",
        Question::Input { .. } => "input",
    }
}

const COLUMNS: &str =
    "approval_id, token, flow_id, key, workflow, step, opened_at, closed_at, ruling_json, request_json";

const IS_OPEN: &str = "closed_at IS NULL AND (expires_at IS NULL OR expires_at > ?1)";

fn select(tx: &Tx, rest: &str, values: impl Params) -> Result<Vec<Gate>, StoreError> {
    tx.all(&format!("SELECT {COLUMNS} FROM gates {rest}"), values, Gate::read)
}

pub fn find(tx: &Tx, gate: &GateRef) -> Result<Option<Gate>, StoreError> {
    let mut found = match gate {
        GateRef::Id(approval_id) => select(tx, "WHERE approval_id = ?", [approval_id.trim().to_lowercase()])?,
        GateRef::Token(token) => select(tx, "WHERE token = ?", [token])?,
    };
    Ok(found.pop())
}

pub(crate) fn with_key(tx: &Tx, flow_id: &str, key: &str) -> Result<Option<Gate>, StoreError> {
    Ok(select(tx, "WHERE flow_id = ? AND key = ?", [flow_id, key])?.pop())
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// Someone can still answer. These are listed oldest first.
    Open,
    /// These are listed with the last to close first.
    Closed,
}

pub fn list(tx: &Tx, standing: Standing, window: Window) -> Result<Page<Gate>, StoreError> {
    let matching = match standing {
        Standing::Open => format!("WHERE {IS_OPEN} ORDER BY seq"),
        Standing::Closed => "WHERE closed_at IS NOT NULL ORDER BY closed_at DESC".into(),
    };
    let values = (Millis(tx.now()), window.rows(), window.offset);
    Ok(window.page(select(tx, &format!("{matching} LIMIT ?2 OFFSET ?3"), values)?))
}

pub fn count_open(tx: &Tx) -> Result<u32, StoreError> {
    let sql = format!("SELECT count(*) FROM gates WHERE {IS_OPEN}");
    Ok(tx.one(&sql, [Millis(tx.now())], |row| row.get(0))?.unwrap_or(0))
}

/// Open or not, oldest first.
pub fn of_flow(tx: &Tx, flow_id: &str) -> Result<Vec<Gate>, StoreError> {
    select(tx, "WHERE flow_id = ? ORDER BY seq", [flow_id])
}

/// Forgets the gates closed before `cutoff` whose flows are gone, and counts them.
pub fn prune(tx: &Tx, cutoff: Timestamp) -> Result<usize, StoreError> {
    let sql = "DELETE FROM gates WHERE closed_at < ? AND flow_id NOT IN (SELECT flow_id FROM flow_runs)";
    tx.run(sql, [Millis(cutoff)])
}

/// The new gate, or `None` if the flow has had one with this key.
pub(crate) fn open(
    tx: &Tx,
    facts: &Facts,
    key: &str,
    step: &str,
    request: &GateRequest,
) -> Result<Option<Gate>, StoreError> {
    if with_key(tx, &facts.flow_id, key)?.is_some() {
        return Ok(None);
    }
    let sql = format!(
        "INSERT INTO gates ({COLUMNS}, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL, ?, ?)
         ON CONFLICT (approval_id) DO NOTHING"
    );
    // Ids are short enough to collide now and then.
    loop {
        let (approval_id, token, now) = (id::new(), id::token(), Millis(tx.now()));
        let values = params![
            id::short(&approval_id),
            token,
            facts.flow_id,
            key,
            facts.name,
            step,
            now,
            Json(request),
            request.expires_at.map(Millis)
        ];
        if tx.run(&sql, values)? == 1 {
            return with_key(tx, &facts.flow_id, key);
        }
    }
}

/// Gives a new gate the handles that it has elsewhere. If another gate has that id, it keeps its own id.
pub(crate) fn rename(tx: &Tx, gate: &mut Gate, approval_id: &str, token: &str) -> Result<(), StoreError> {
    tx.run("UPDATE gates SET token = ? WHERE token = ?", [token, &gate.token])?;
    token.clone_into(&mut gate.token);
    if tx.run("UPDATE OR IGNORE gates SET approval_id = ? WHERE token = ?", [approval_id, token])? == 1 {
        approval_id.clone_into(&mut gate.approval_id);
    }
    Ok(())
}

/// Closes a gate and posts the decision to its flow. Of several that race, only the first has any effect.
pub(crate) fn rule(tx: &Tx, flow_id: &str, key: &str, ruling: &Ruling) -> Result<(), StoreError> {
    if close(tx, flow_id, Some(key), Some(ruling))? == 1 {
        inbox::post(tx, flow_id, key, &Answer::Decided(ruling.decision.clone()))?;
    }
    Ok(())
}

/// Closes one of the flow's gates unanswered, or all of them.
pub(crate) fn withdraw(tx: &Tx, flow_id: &str, key: Option<&str>) -> Result<(), StoreError> {
    close(tx, flow_id, key, None).map(drop)
}

fn close(tx: &Tx, flow_id: &str, key: Option<&str>, ruling: Option<&Ruling>) -> Result<usize, StoreError> {
    let sql = "UPDATE gates SET closed_at = ?1, ruling_json = ?2
               WHERE flow_id = ?3 AND (?4 IS NULL OR key = ?4) AND +closed_at IS NULL";
    tx.run(sql, params![Millis(tx.now()), ruling.map(Json), flow_id, key])
}
