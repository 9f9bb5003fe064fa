//! A task, in memory, as JSON and as a row.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond;
use rusqlite::{Row, params};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{DeliveryStatus, Runtime, ScopeKind, TaskStatus, TerminalOutcome};
use crate::flows::NotifyPolicy;
use crate::flows::table::{Columns, Table};
use crate::store::sql::{Json, Millis};
use crate::{StoreError, Tx};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub task_id: String,
    pub runtime: Runtime,
    /// The sort of work, such as `shell` or `summarize`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_kind: Option<String>,
    /// What started it, such as a job's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester_session_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester_origin: Option<Value>,
    pub owner_key: String,
    pub scope_kind: ScopeKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child_session_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_flow_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    /// The controller's own name for this piece of work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Names the process that does the work. Only whoever set it knows how to find that process.
    #[serde(serialize_with = "owner_object", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub execution_owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// What is to be done.
    pub task: String,
    pub status: TaskStatus,
    pub delivery_status: DeliveryStatus,
    pub notify_policy: NotifyPolicy,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub cancel_requested_at: Option<Timestamp>,
    #[serde(with = "millisecond::required")]
    #[schemars(with = "i64")]
    pub created_at: Timestamp,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub started_at: Option<Timestamp>,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub ended_at: Option<Timestamp>,
    #[serde(with = "millisecond::required")]
    #[schemars(with = "i64")]
    pub last_event_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terminal_outcome: Option<TerminalOutcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Value>,
}

/// OpenClaw's `executionOwner` is an object.
fn owner_object<S: Serializer>(name: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    json!({"process": name}).serialize(serializer)
}

pub(crate) const TABLE: Table = Table { name: "task_runs", id: "task_id" };

/// In the order of [`Task`]'s fields.
pub(crate) const COLUMNS: &str = "task_id, runtime, task_kind, source_id, requester_session_key, \
    requester_origin_json, owner_key, scope_kind, child_session_key, parent_flow_id, agent_id, run_id, \
    execution_owner, label, task, status, delivery_status, notify_policy, cancel_requested_at, created_at, \
    started_at, ended_at, last_event_at, error, progress_summary, terminal_summary, terminal_outcome, detail_json";

impl Task {
    /// The label, or else what is to be done.
    pub fn title(&self) -> &str {
        self.label.as_deref().unwrap_or(&self.task)
    }

    /// Its error, or else the latest that it said of itself.
    pub fn news(&self) -> Option<&str> {
        self.error.as_deref().or(self.terminal_summary.as_deref()).or(self.progress_summary.as_deref())
    }

    /// How long it ran, once it has ended.
    pub fn duration(&self) -> Option<Duration> {
        self.ended_at?.duration_since(self.started_at?).try_into().ok()
    }

    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        let mut row = Columns::of(row);
        Ok(Self {
            task_id: row.take()?,
            runtime: row.take()?,
            task_kind: row.take()?,
            source_id: row.take()?,
            requester_session_key: row.take()?,
            requester_origin: row.json()?,
            owner_key: row.take()?,
            scope_kind: row.take()?,
            child_session_key: row.take()?,
            parent_flow_id: row.take()?,
            agent_id: row.take()?,
            run_id: row.take()?,
            execution_owner: row.take()?,
            label: row.take()?,
            task: row.take()?,
            status: row.take()?,
            delivery_status: row.take()?,
            notify_policy: row.take()?,
            cancel_requested_at: row.optional_time()?,
            created_at: row.time()?,
            started_at: row.optional_time()?,
            ended_at: row.optional_time()?,
            last_event_at: row.time()?,
            error: row.take()?,
            progress_summary: row.take()?,
            terminal_summary: row.take()?,
            terminal_outcome: row.take()?,
            detail: row.json()?,
        })
    }

    pub(crate) fn insert(&self, tx: &Tx) -> Result<(), StoreError> {
        let values = params![
            TABLE.next_seq(tx, self.created_at)?,
            self.task_id,
            self.runtime,
            self.task_kind,
            self.source_id,
            self.requester_session_key,
            self.requester_origin.as_ref().map(Json),
            self.owner_key,
            self.scope_kind,
            self.child_session_key,
            self.parent_flow_id,
            self.agent_id,
            self.run_id,
            self.execution_owner,
            self.label,
            self.task,
            self.status,
            self.delivery_status,
            self.notify_policy,
            self.cancel_requested_at.map(Millis),
            Millis(self.created_at),
            self.started_at.map(Millis),
            self.ended_at.map(Millis),
            Millis(self.last_event_at),
            self.error,
            self.progress_summary,
            self.terminal_summary,
            self.terminal_outcome,
            self.detail.as_ref().map(Json),
        ];
        let sql =
            format!("INSERT INTO task_runs (seq, {COLUMNS}) VALUES (?{})", ", ?".repeat(values.len() - 1));
        tx.run(&sql, values).map(drop)
    }

    /// Writes what can change, and the log if there is a new one.
    pub(super) fn save(&self, tx: &Tx, log: Option<&str>) -> Result<(), StoreError> {
        let sql =
            "UPDATE task_runs SET execution_owner = ?, status = ?, delivery_status = ?, notify_policy = ?,
                       cancel_requested_at = ?, started_at = ?, ended_at = ?, last_event_at = ?, error = ?,
                       progress_summary = ?, terminal_summary = ?, terminal_outcome = ?, detail_json = ?,
                       log = coalesce(?, log)
                   WHERE task_id = ?";
        let values = params![
            self.execution_owner,
            self.status,
            self.delivery_status,
            self.notify_policy,
            self.cancel_requested_at.map(Millis),
            self.started_at.map(Millis),
            self.ended_at.map(Millis),
            Millis(self.last_event_at),
            self.error,
            self.progress_summary,
            self.terminal_summary,
            self.terminal_outcome,
            self.detail.as_ref().map(Json),
            log,
            self.task_id,
        ];
        tx.run(sql, values).map(drop)
    }
}
