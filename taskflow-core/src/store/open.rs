//! Opening the database and migrating its tables.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use super::{Schema, StoreError};

const LOCK_PATIENCE: Duration = Duration::from_secs(10);
/// A process that finds the database closed reads the whole WAL before it can do anything.
const SHORT_WAL_PAGES: u32 = 160;

pub(super) fn connect(path: &Path, schemas: &[Schema]) -> Result<Connection, StoreError> {
    let mut connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(256);
    // Commits are durable in the WAL; folding it in at every exit would cost each command two more syncs.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    enter_wal_mode(&connection)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL;
         PRAGMA foreign_keys = ON;
         PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 8388608;",
    )?;
    connection.pragma_update(None, "wal_autocheckpoint", SHORT_WAL_PAGES)?;
    if !outdated(&connection, schemas)?.is_empty() {
        migrate(&mut connection, schemas)?;
    }
    Ok(connection)
}

/// SQLite does not wait for the lock that this needs, so processes that create the file together take turns.
fn enter_wal_mode(connection: &Connection) -> Result<(), StoreError> {
    let started = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL").map_err(StoreError::from) {
            Err(StoreError::Locked) if started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(2));
            }
            outcome => return outcome,
        }
    }
}

/// The schemas that have migrations left to run, each with its stored version.
fn outdated(connection: &Connection, schemas: &[Schema]) -> Result<Vec<(Schema, usize)>, StoreError> {
    let mut versions = HashMap::<String, u32>::new();
    if connection.table_exists(None::<&str>, "schema_versions")? {
        let mut query = connection.prepare("SELECT layer, version FROM schema_versions")?;
        versions = query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    }
    let mut behind = Vec::new();
    for &schema in schemas {
        let found = versions.get(schema.layer).map_or(0, |&version| version as usize);
        let known = schema.migrations.len();
        if found > known {
            return Err(StoreError::TooNew { layer: schema.layer, found, known });
        }
        behind.extend((found < known).then_some((schema, found)));
    }
    Ok(behind)
}

fn migrate(connection: &mut Connection, schemas: &[Schema]) -> Result<(), StoreError> {
    let tx = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    tx.execute_batch(
        "CREATE TABLE IF NOT EXISTS schema_versions (layer TEXT PRIMARY KEY, version INTEGER NOT NULL)
         STRICT, WITHOUT ROWID",
    )?;
    // Asked again under the lock, since another process may have just done it.
    for (schema, stored) in outdated(&tx, schemas)? {
        for migration in schema.migrations.iter().skip(stored) {
            tx.execute_batch(migration)?;
            tx.execute(
                "INSERT INTO schema_versions VALUES (?1, 1) ON CONFLICT DO UPDATE SET version = version + 1",
                [schema.layer],
            )?;
        }
    }
    Ok(tx.commit()?)
}
