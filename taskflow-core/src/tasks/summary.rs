//! Counts of tasks.

use std::collections::BTreeMap;

use rusqlite::Params;
use schemars::JsonSchema;
use serde::Serialize;
use strum::VariantArray;

use super::{Runtime, TaskStatus};
use crate::{StoreError, Tx};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskSummary {
    pub total: u32,
    pub active: u32,
    pub terminal: u32,
    pub failures: u32,
    pub by_status: BTreeMap<TaskStatus, u32>,
    pub by_runtime: BTreeMap<Runtime, u32>,
}

impl TaskSummary {
    pub fn of_flow(tx: &Tx, flow_id: &str) -> Result<Self, StoreError> {
        Self::count(tx, "WHERE parent_flow_id = ?", [flow_id])
    }

    pub fn of_all(tx: &Tx) -> Result<Self, StoreError> {
        Self::count(tx, "", [])
    }

    fn count(tx: &Tx, matching: &str, values: impl Params) -> Result<Self, StoreError> {
        let sql = format!("SELECT status, runtime, count(*) FROM task_runs {matching} GROUP BY 1, 2");
        let groups: Vec<(TaskStatus, Runtime, u32)> = tx.all(&sql, values, |row| row.try_into())?;
        let sum = |counted: &dyn Fn(TaskStatus, Runtime) -> bool| {
            groups.iter().filter(|&&(status, runtime, _)| counted(status, runtime)).map(|group| group.2).sum()
        };
        Ok(Self {
            total: sum(&|_, _| true),
            active: sum(&|status, _| !status.is_final()),
            terminal: sum(&|status, _| status.is_final()),
            failures: sum(&|status, _| status.is_failure()),
            by_status: TaskStatus::VARIANTS
                .iter()
                .map(|&key| (key, sum(&|status, _| status == key)))
                .collect(),
            by_runtime: Runtime::VARIANTS
                .iter()
                .map(|&key| (key, sum(&|_, runtime| runtime == key)))
                .collect(),
        })
    }
}
