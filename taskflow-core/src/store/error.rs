use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::ErrorCode;

#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("cannot open {}: {cause}", path.display())]
    Open { path: PathBuf, cause: Box<StoreError> },
    #[error(
        "the disk that holds the state database is full; nothing committed is lost, so free some space and go on"
    )]
    DiskFull,
    #[error("the state database stayed locked; close the program that holds it, such as an sqlite3 shell")]
    Locked,
    #[error("the state database is damaged ({0}); it is left as it is, so restore a backup or move it aside")]
    Damaged(Arc<rusqlite::Error>),
    #[error(
        "a newer taskflow wrote the state database ({layer} tables at version {found}, this one knows {known}); \
         upgrade taskflow"
    )]
    TooNew { layer: &'static str, found: usize, known: usize },
    #[error(
        "the state database cannot be read or written ({0}); nothing committed is lost, so check the \
         permissions of its folder and the space on its disk"
    )]
    Inaccessible(Arc<rusqlite::Error>),
    #[error("the state database failed: {0}")]
    Sql(Arc<rusqlite::Error>),
    #[error("the state database's thread is not running")]
    Closed,
    /// From a store that stands in for records kept somewhere else.
    #[error("{0}")]
    Elsewhere(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Self::Locked,
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => Self::Damaged(error.into()),
            // A full disk shows as an I/O failure when it is the log's index that cannot grow.
            Some(ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::CannotOpen) => {
                Self::Inaccessible(error.into())
            }
            _ => Self::Sql(error.into()),
        }
    }
}
