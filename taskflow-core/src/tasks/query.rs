//! Finding tasks.

use rusqlite::{Params, params};

use super::record::{COLUMNS, TABLE};
use super::{Runtime, Task, TaskStatus};
use crate::flows::{FlowError, Page, Window};
use crate::{StoreError, Tx};

#[derive(Debug, Clone, Copy, Default)]
pub struct TaskFilter {
    pub status: Option<TaskStatus>,
    pub runtime: Option<Runtime>,
    /// Only those whose result did not reach the requester.
    pub blocked: bool,
}

fn select(tx: &Tx, rest: &str, values: impl Params) -> Result<Vec<Task>, StoreError> {
    tx.all(&format!("SELECT {COLUMNS} FROM task_runs {rest}"), values, Task::read)
}

pub fn find(tx: &Tx, task_id: &str) -> Result<Option<Task>, StoreError> {
    Ok(select(tx, "WHERE task_id = ?", [task_id])?.pop())
}

pub fn get(tx: &Tx, task_id: &str) -> Result<Task, FlowError> {
    find(tx, task_id)?.ok_or_else(|| FlowError::TaskNotFound(task_id.to_owned()))
}

/// The task that a person means by an id or the start of one, or else the newest with that run id,
/// session key or owner key.
pub fn lookup(tx: &Tx, token: &str) -> Result<Task, FlowError> {
    let token = token.trim();
    if let Some(task) = find(tx, token)? {
        return Ok(task);
    }
    if let Some(task_id) = TABLE.complete(tx, token)? {
        return get(tx, &task_id);
    }
    let by_key = "WHERE ?1 != '' AND ?1 IN (run_id, child_session_key, owner_key) ORDER BY seq DESC LIMIT 1";
    select(tx, by_key, [token])?.pop().ok_or_else(|| FlowError::TaskNotFound(token.to_owned()))
}

/// The flow's tasks, oldest first.
pub fn of_flow(tx: &Tx, flow_id: &str) -> Result<Vec<Task>, StoreError> {
    select(tx, "WHERE parent_flow_id = ? ORDER BY seq", [flow_id])
}

pub fn newest_in(tx: &Tx, flow_id: &str) -> Result<Option<Task>, StoreError> {
    Ok(select(tx, "WHERE parent_flow_id = ? ORDER BY seq DESC LIMIT 1", [flow_id])?.pop())
}

/// The flow's newest task with this run id.
pub fn with_run_id(tx: &Tx, flow_id: &str, run_id: &str) -> Result<Option<Task>, StoreError> {
    Ok(select(tx, "WHERE parent_flow_id = ? AND run_id = ? ORDER BY seq DESC LIMIT 1", [flow_id, run_id])?
        .pop())
}

/// Every queued or running task, oldest first.
pub fn active(tx: &Tx) -> Result<Vec<Task>, StoreError> {
    select(tx, "INDEXED BY task_runs_active WHERE ended_at IS NULL ORDER BY seq", [])
}

/// The flow's queued and running tasks, oldest first.
pub fn active_in(tx: &Tx, flow_id: &str) -> Result<Vec<Task>, StoreError> {
    select(
        tx,
        "INDEXED BY task_runs_active WHERE ended_at IS NULL AND parent_flow_id = ? ORDER BY seq",
        [flow_id],
    )
}

pub fn any_active(tx: &Tx, flow_id: &str) -> Result<bool, StoreError> {
    let sql =
        "SELECT 1 FROM task_runs INDEXED BY task_runs_active WHERE ended_at IS NULL AND parent_flow_id = ?";
    Ok(tx.one(sql, [flow_id], |_| Ok(()))?.is_some())
}

/// What the task printed, once it has ended.
pub fn log(tx: &Tx, task_id: &str) -> Result<Option<String>, StoreError> {
    Ok(tx.one("SELECT log FROM task_runs WHERE task_id = ?", [task_id], |row| row.get(0))?.flatten())
}

pub fn list(tx: &Tx, filter: &TaskFilter, window: Window) -> Result<Page<Task>, StoreError> {
    // SQLite uses a partial index only for a query that repeats its condition.
    let narrowed = match (filter.status, filter.runtime) {
        (Some(status), _) if !status.is_final() => "INDEXED BY task_runs_active WHERE ended_at IS NULL",
        (_, Some(runtime)) if runtime != Runtime::Cli => "WHERE runtime != 'cli' AND runtime = ?2",
        _ if filter.blocked => "WHERE runtime != 'cli' AND runtime IN ('subagent', 'acp')",
        (None | Some(TaskStatus::Succeeded), _) => "WHERE true",
        (Some(_), _) => "WHERE ended_at IS NOT NULL AND status != 'succeeded' AND status = ?1",
    };
    let rest = format!(
        "{narrowed} AND (?1 IS NULL OR status = ?1) AND (?2 IS NULL OR runtime = ?2)
         AND (NOT ?3 OR terminal_outcome = 'blocked') ORDER BY seq DESC LIMIT ?4 OFFSET ?5"
    );
    let values = params![filter.status, filter.runtime, filter.blocked, window.rows(), window.offset];
    Ok(window.page(select(tx, &rest, values)?))
}
