//! Brings in the flows and tasks of an OpenClaw state folder, which is only ever read.

mod snapshot;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use rusqlite::Row;
use serde::Serialize;

pub use self::snapshot::Snapshot;
use crate::flows::{self, Flow};
use crate::tasks::{self, Task};
use crate::{StoreError, Tx};

/// The current database, within the state folder.
pub const DATABASE: &str = "state/openclaw.sqlite";

/// Newest first, since the first record with an id is the one that is kept.
const DATABASES: [&str; 3] = [DATABASE, "flows/registry.sqlite", "tasks/runs.sqlite"];

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("{} has none of {}; name OpenClaw's state folder, usually ~/.openclaw", .0.display(), DATABASES.join(", "))]
    NotAStateFolder(PathBuf),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: String },
    #[error("{} keeps changing while it is read; stop OpenClaw and try again", .0.display())]
    Busy(PathBuf),
}

impl ImportError {
    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self::Unreadable { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// What became of the records of one kind.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    pub imported: usize,
    /// Here already, just as they are there.
    pub unchanged: usize,
    pub left_out: Vec<LeftOut>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    pub id: String,
    pub reason: String,
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Report {
    pub flows: Tally,
    pub tasks: Tally,
}

/// The records of a state folder, read and ready to store.
#[derive(Debug, Default)]
pub struct History {
    flows: Vec<Result<Flow, LeftOut>>,
    tasks: Vec<Result<Task, LeftOut>>,
}

impl History {
    pub fn read(folder: &Path) -> Result<Self, ImportError> {
        let paths: Vec<_> =
            DATABASES.iter().map(|name| folder.join(name)).filter(|path| path.exists()).collect();
        if paths.is_empty() {
            return Err(ImportError::NotAStateFolder(folder.to_owned()));
        }
        let mut history = Self::default();
        for path in paths {
            history.add(&Snapshot::take(&path)?).map_err(|cause| ImportError::unreadable(&path, cause))?;
        }
        Ok(history)
    }

    fn add(&mut self, copy: &Snapshot) -> rusqlite::Result<()> {
        let flow_columns = format!("{}, shape, owner_session_key", flows::record::COLUMNS);
        self.flows.extend(records(copy, "flow_runs", &flow_columns, include_str!("flows.sql"), Flow::read)?);
        self.tasks.extend(records(
            copy,
            "task_runs",
            tasks::record::COLUMNS,
            include_str!("tasks.sql"),
            Task::read,
        )?);
        Ok(())
    }

    /// Adds the records that are new. One that is here already is never overwritten.
    pub fn store(self, tx: &Tx) -> Result<Report, StoreError> {
        let mut report = Report::default();
        for flow in self.flows {
            match flow {
                Ok(flow) => {
                    let ours = flows::find(tx, &flow.flow_id)?;
                    report.flows.add(&flow.flow_id, &flow, ours, || flow.insert(tx))?;
                }
                Err(left_out) => report.flows.left_out.push(left_out),
            }
        }
        for task in self.tasks {
            match task {
                Ok(mut task) => {
                    // OpenClaw prunes flows and tasks apart, so a task can outlive its flow.
                    let parent = task.parent_flow_id.take().map(|flow_id| flows::find(tx, &flow_id));
                    task.parent_flow_id = parent.transpose()?.flatten().map(|flow| flow.flow_id);
                    report
                        .tasks
                        .add(&task.task_id, &task, tasks::find(tx, &task.task_id)?, || task.insert(tx))?;
                }
                Err(left_out) => report.tasks.left_out.push(left_out),
            }
        }
        Ok(report)
    }
}

impl Tally {
    fn add<T: PartialEq>(
        &mut self,
        id: &str,
        theirs: &T,
        ours: Option<T>,
        insert: impl FnOnce() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        match ours {
            None => insert().map(|()| self.imported += 1)?,
            Some(ours) if ours == *theirs => self.unchanged += 1,
            Some(_) => {
                let reason = "a different record with this id is here already, and was kept".into();
                self.left_out.push(LeftOut { id: id.to_owned(), reason });
            }
        }
        Ok(())
    }
}

/// Reads `table` as if it were ours: columns that it lacks are added, and `adapt` fills them in.
fn records<T>(
    copy: &Snapshot,
    table: &str,
    columns: &str,
    adapt: &str,
    read: fn(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<Result<T, LeftOut>>> {
    if !copy.table_exists(None::<&str>, table)? {
        return Ok(Vec::new());
    }
    copy.execute_batch(&format!(
        "DROP TABLE IF EXISTS imported; CREATE TABLE imported AS SELECT * FROM {table}"
    ))?;
    for column in columns.split(", ") {
        if !copy.column_exists(None::<&str>, "imported", column)? {
            copy.execute_batch(&format!("ALTER TABLE imported ADD COLUMN {column}"))?;
        }
    }
    copy.execute_batch(adapt)?;
    let mut query = copy.prepare(&format!("SELECT {columns} FROM imported ORDER BY created_at, rowid"))?;
    let rows = query.query_map([], |row| {
        Ok(read(row)
            .map_err(|cause| LeftOut { id: row.get(0).unwrap_or_default(), reason: fault(row, &cause) }))
    })?;
    rows.collect()
}

fn fault(row: &Row, cause: &rusqlite::Error) -> String {
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType};
    match cause {
        FromSqlConversionFailure(index, ..) | InvalidColumnType(index, ..) => {
            format!(
                "its {} is missing or not understood",
                row.as_ref().column_name(*index).unwrap_or("record")
            )
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests;
