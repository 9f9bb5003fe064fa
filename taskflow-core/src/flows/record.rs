//! A flow, in memory, as JSON and as a row.

use jiff::Timestamp;
use jiff::fmt::serde::timestamp::millisecond;
use rusqlite::{Row, params};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::table::{Columns, Table, named_enum};
use crate::store::sql::{Json, Millis};
use crate::{StoreError, Tx};

named_enum! {
    pub enum FlowStatus {
        Queued,
        Running,
        /// Parked on a person, a time or an event.
        Waiting,
        /// A step ended without a usable result. The flow can go on once that is dealt with.
        Blocked,
        Succeeded,
        Failed,
        Cancelled,
        /// Whatever ran it is gone, and its outcome is unknown.
        Lost,
    }
}

impl FlowStatus {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled | Self::Lost)
    }
}

named_enum! {
    pub enum SyncMode {
        /// A controller moves it.
        Managed,
        /// It follows one detached task.
        TaskMirrored,
    }
}

named_enum! {
    /// What the requester is told.
    #[derive(Default)]
    pub enum NotifyPolicy {
        #[default]
        DoneOnly,
        StateChanges,
        Silent,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Flow {
    pub flow_id: String,
    pub sync_mode: SyncMode,
    pub owner_key: String,
    /// Where the request came from, and so where its outcome should go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub requester_origin: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller_id: Option<String>,
    /// Starts at 0, and each write to the flow adds 1.
    pub revision: i64,
    pub status: FlowStatus,
    pub notify_policy: NotifyPolicy,
    pub goal: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub current_step: Option<String>,
    /// The task that blocked or failed the flow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_task_id: Option<String>,
    /// Why the flow is blocked, or why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_summary: Option<String>,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub cancel_requested_at: Option<Timestamp>,
    #[serde(with = "millisecond::required")]
    #[schemars(with = "i64")]
    pub created_at: Timestamp,
    #[serde(with = "millisecond::required")]
    #[schemars(with = "i64")]
    pub updated_at: Timestamp,
    #[serde(with = "millisecond::optional", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i64>")]
    pub ended_at: Option<Timestamp>,
    /// What the flow waits for: any JSON. Audits read `until` in it, and `flow show` reads `kind`,
    /// `prompt`, `approvalId` and `event` too.
    #[serde(rename = "waitJson", skip_serializing_if = "Option::is_none")]
    pub wait: Option<Value>,
    /// Whatever the controller needs in order to go on.
    #[serde(rename = "stateJson", skip_serializing_if = "Option::is_none")]
    pub state: Option<Value>,
}

pub(crate) const TABLE: Table = Table { name: "flow_runs", id: "flow_id" };

/// In the order of [`Flow`]'s fields.
pub(crate) const COLUMNS: &str = "flow_id, sync_mode, owner_key, requester_origin_json, controller_id, revision, \
    status, notify_policy, goal, current_step, blocked_task_id, blocked_summary, cancel_requested_at, \
    created_at, updated_at, ended_at, wait_json, state_json";

impl Flow {
    /// When the wait ends at the latest: its `until`, in epoch milliseconds or RFC 3339.
    pub fn wait_ends(&self) -> Option<Timestamp> {
        match self.wait.as_ref()?.get("until")? {
            Value::String(time) => time.parse().ok(),
            millis => Timestamp::from_millisecond(millis.as_i64()?).ok(),
        }
    }

    pub(crate) fn read(row: &Row) -> rusqlite::Result<Self> {
        let mut row = Columns::of(row);
        Ok(Self {
            flow_id: row.take()?,
            sync_mode: row.take()?,
            owner_key: row.take()?,
            requester_origin: row.json()?,
            controller_id: row.take()?,
            revision: row.take()?,
            status: row.take()?,
            notify_policy: row.take()?,
            goal: row.take()?,
            current_step: row.take()?,
            blocked_task_id: row.take()?,
            blocked_summary: row.take()?,
            cancel_requested_at: row.optional_time()?,
            created_at: row.time()?,
            updated_at: row.time()?,
            ended_at: row.optional_time()?,
            wait: row.json()?,
            state: row.json()?,
        })
    }

    pub(crate) fn insert(&self, tx: &Tx) -> Result<(), StoreError> {
        let values = params![
            TABLE.next_seq(tx, self.created_at)?,
            self.flow_id,
            self.sync_mode,
            self.owner_key,
            self.requester_origin.as_ref().map(Json),
            self.controller_id,
            self.revision,
            self.status,
            self.notify_policy,
            self.goal,
            self.current_step,
            self.blocked_task_id,
            self.blocked_summary,
            self.cancel_requested_at.map(Millis),
            Millis(self.created_at),
            Millis(self.updated_at),
            self.ended_at.map(Millis),
            self.wait.as_ref().map(Json),
            self.state.as_ref().map(Json),
        ];
        let sql =
            format!("INSERT INTO flow_runs (seq, {COLUMNS}) VALUES (?{})", ", ?".repeat(values.len() - 1));
        tx.run(&sql, values).map(drop)
    }

    /// Writes what can change. Setting `status` rewrites its index, so that waits until it differs from `was`.
    pub(super) fn save(&self, tx: &Tx, was: FlowStatus) -> Result<(), StoreError> {
        tx.run(
            "UPDATE flow_runs SET revision = ?, current_step = ?, blocked_task_id = ?, blocked_summary = ?,
                 cancel_requested_at = ?, updated_at = ?, ended_at = ?, wait_json = ?, state_json = ?
             WHERE flow_id = ?",
            params![
                self.revision,
                self.current_step,
                self.blocked_task_id,
                self.blocked_summary,
                self.cancel_requested_at.map(Millis),
                Millis(self.updated_at),
                self.ended_at.map(Millis),
                self.wait.as_ref().map(Json),
                self.state.as_ref().map(Json),
                self.flow_id,
            ],
        )?;
        if self.status != was {
            tx.run("UPDATE flow_runs SET status = ? WHERE flow_id = ?", params![self.status, self.flow_id])?;
        }
        Ok(())
    }
}
