//! Upkeep of the records: ending what nothing will end, pruning what is old, and caring for the file.

mod file;

use std::collections::HashSet;

use jiff::Timestamp;
use rusqlite::params;

pub use self::file::{Checkpoint, allow_long_log, checkpoint, copy_database};
use crate::flows::table::first_seq;
use crate::flows::{self, FlowError};
use crate::store::sql::Millis;
use crate::tasks::{self, Ending, Task, TaskStatus};
use crate::{Period, StoreError, Tx};

/// How long a controller has to stop its tasks after a cancel.
pub const CANCEL_PATIENCE: Period = Period::seconds(5 * 60);

/// How long a task whose process is unknown may stay silent.
pub const LONGEST_SILENCE: Period = Period::hours(24);

/// Work that nobody is going to end. Finding it changes nothing.
#[derive(Debug, Default)]
pub struct Abandoned {
    /// Each task, and how it is to end.
    pub tasks: Vec<(Task, Ending)>,
    /// The flows whose cancel can be settled once those tasks have ended.
    pub cancels: Vec<String>,
}

impl Abandoned {
    /// Leaves alone the flows of `own_controller`, which recovers them itself. `is_alive` says whether
    /// an execution owner still runs.
    pub fn find(tx: &Tx, own_controller: &str, is_alive: impl Fn(&str) -> bool) -> Result<Self, FlowError> {
        let (mut abandoned, mut busy) = (Self::default(), HashSet::new());
        for task in tasks::active(tx)? {
            let flow = task.parent_flow_id.as_deref().map(|flow_id| flows::get(tx, flow_id)).transpose()?;
            let flow = flow.filter(|flow| !flow.status.is_final());
            if flow.as_ref().is_some_and(|flow| flow.controller_id.as_deref() == Some(own_controller)) {
                continue;
            }
            let cancelled = task.cancel_requested_at.or(flow.and_then(|flow| flow.cancel_requested_at));
            match verdict(&task, task.execution_owner.as_deref().map(&is_alive), cancelled, tx.now()) {
                Some(ending) => abandoned.tasks.push((task, ending)),
                None => busy.extend(task.parent_flow_id),
            }
        }
        let sql = "SELECT flow_id FROM flow_runs WHERE status IN ('queued', 'running', 'waiting', 'blocked')
                   AND cancel_requested_at IS NOT NULL AND controller_id IS NOT ?";
        abandoned.cancels = tx.all(sql, [own_controller], |row| row.get(0))?;
        abandoned.cancels.retain(|flow_id| !busy.contains(flow_id));
        Ok(abandoned)
    }

    /// Call it in the transaction that found them.
    pub fn end(&self, tx: &Tx) -> Result<(), FlowError> {
        for (task, ending) in &self.tasks {
            tasks::finish(tx, &task.task_id, ending.clone())?;
        }
        self.cancels.iter().try_for_each(|flow_id| flows::settle_cancel(tx, flow_id).map(drop))
    }
}

/// `alive` is `None` where the task names no process, as with an outside controller's.
fn verdict(task: &Task, alive: Option<bool>, cancelled: Option<Timestamp>, now: Timestamp) -> Option<Ending> {
    let (status, error) = match (alive, cancelled) {
        (Some(false), Some(_)) => {
            (TaskStatus::Cancelled, "its process was gone when it was cancelled".into())
        }
        (Some(false), None) => (TaskStatus::Lost, "its process died before it recorded an outcome".into()),
        (None, Some(asked)) if CANCEL_PATIENCE.after(asked) <= now => {
            (TaskStatus::Cancelled, format!("its controller did not stop it within {CANCEL_PATIENCE}"))
        }
        (None, None) if LONGEST_SILENCE.after(task.last_event_at) <= now => {
            (TaskStatus::Lost, format!("its controller reported nothing for {LONGEST_SILENCE}"))
        }
        _ => return None,
    };
    Some(Ending::with_error(status, error))
}

/// Finished work that is past keeping.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Expired {
    /// Their tasks go with them.
    pub flows: Vec<String>,
    /// Tasks that have no flow.
    pub lone_tasks: Vec<String>,
}

impl Expired {
    /// Up to `limit` flows and as many lone tasks that ended more than `keep` ago, oldest first.
    /// A flow that still has an active task is not among them.
    pub fn find(tx: &Tx, keep: Period, limit: u32) -> Result<Self, StoreError> {
        let cutoff = keep.before(tx.now());
        let ids = |sql| tx.all(sql, params![first_seq(cutoff), Millis(cutoff), limit], |row| row.get(0));
        Ok(Self {
            flows: ids("SELECT flow_id FROM flow_runs WHERE seq < ? AND ended_at < ? AND NOT EXISTS (
                            SELECT 1 FROM task_runs INDEXED BY task_runs_active
                            WHERE parent_flow_id = flow_id AND task_runs.ended_at IS NULL)
                        ORDER BY seq LIMIT ?")?,
            lone_tasks: ids("SELECT task_id FROM task_runs WHERE seq < ? AND ended_at < ?
                             AND +parent_flow_id IS NULL ORDER BY seq LIMIT ?")?,
        })
    }

    /// All the tasks that would go.
    pub fn task_count(&self, tx: &Tx) -> Result<usize, StoreError> {
        let sql = "SELECT count(*) FROM task_runs WHERE parent_flow_id = ?";
        self.flows.iter().try_fold(self.lone_tasks.len(), |sum, flow_id| {
            Ok(sum + tx.one(sql, [flow_id], |row| row.get::<_, u32>(0))?.unwrap_or(0) as usize)
        })
    }

    pub fn delete(&self, tx: &Tx) -> Result<(), StoreError> {
        for flow_id in &self.flows {
            tx.run("DELETE FROM flow_runs WHERE flow_id = ?", [flow_id])?;
        }
        for task_id in &self.lone_tasks {
            tx.run("DELETE FROM task_runs WHERE task_id = ?", [task_id])?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
