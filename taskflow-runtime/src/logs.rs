//! What a task has printed, with secrets masked.

use std::io::ErrorKind;

use taskflow_core::Tx;
use taskflow_core::tasks::{self, Task};

use crate::{Error, Home};

/// The log so far. A task that was slow or said much has a file, and any other has its log on record.
pub fn read(tx: &Tx, home: &Home, task: &Task) -> Result<String, Error> {
    let path = home.log(folder_of(task), &task.task_id);
    match std::fs::read(&path) {
        Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok(tasks::log(tx, &task.task_id)?.unwrap_or_default())
        }
        Err(error) => Err(Error::io("read", &path)(error)),
    }
}

/// The id that a task's outputs and log are filed under.
pub(crate) fn folder_of(task: &Task) -> &str {
    task.parent_flow_id.as_deref().unwrap_or(&task.task_id)
}
