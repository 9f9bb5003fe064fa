//! The SQLite store: one connection on its own thread, where concurrent writes share a commit.

mod error;
mod open;
pub mod sql;
mod worker;

use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, mpsc};

use jiff::Timestamp;
use rusqlite::Connection;
use tokio::sync::oneshot;

pub use self::error::StoreError;
use self::worker::{Call, Job};
use crate::Clock;

/// A layer's tables. Migration `n` is the SQL that takes them from version `n` to `n + 1`.
#[derive(Debug, Clone, Copy)]
pub struct Schema {
    pub layer: &'static str,
    pub migrations: &'static [&'static str],
}

/// An open transaction, which every layer's queries can join.
pub struct Tx<'a> {
    connection: &'a Connection,
    now: Timestamp,
}

impl Tx<'_> {
    /// The time to record for whatever this transaction does.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The same transaction, for recording what happened at another time.
    pub fn at(&self, time: Timestamp) -> Self {
        Self { connection: self.connection, now: time }
    }
}

impl Deref for Tx<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection
    }
}

/// A handle to the database. Clones share the connection.
#[derive(Debug, Clone)]
pub struct Store {
    jobs: mpsc::Sender<Job>,
    clock: Arc<dyn Clock>,
}

impl Store {
    /// Opens or creates the database at `path`, and brings the tables of `schemas` up to date.
    pub fn open(path: &Path, schemas: &[Schema], clock: Arc<dyn Clock>) -> Result<Self, StoreError> {
        let connection = open::connect(path, schemas)
            .map_err(|cause| StoreError::Open { path: path.to_owned(), cause: Box::new(cause) })?;
        Ok(Self { jobs: worker::spawn(connection, Arc::clone(&clock))?, clock })
    }

    /// A database that lasts as long as this handle.
    pub fn in_memory(schemas: &[Schema], clock: Arc<dyn Clock>) -> Result<Self, StoreError> {
        Self::open(Path::new(":memory:"), schemas, clock)
    }

    pub fn clock(&self) -> &Arc<dyn Clock> {
        &self.clock
    }

    /// Runs `change` atomically. It is on disk when this returns `Ok`, and undone when this returns `Err`.
    pub async fn write<T, E>(&self, change: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.submit(Job::Write, change).await
    }

    /// Runs `query` on one consistent view, without holding up other processes' writes.
    pub async fn read<T, E>(&self, query: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.submit(Job::Read, query).await
    }

    /// Runs what SQLite refuses inside a transaction, such as a checkpoint or `VACUUM INTO`.
    pub async fn administer<T, E>(
        &self,
        command: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        self.submit(Job::Bare, command).await
    }

    async fn submit<T, E>(
        &self,
        kind: fn(Box<dyn worker::Work>) -> Job,
        run: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        let call = Call { run: Some(run), result: None, reply };
        self.jobs.send(kind(Box::new(call))).map_err(|_| StoreError::Closed)?;
        answer.await.map_err(|_| StoreError::Closed)?
    }
}

#[cfg(test)]
mod tests;
