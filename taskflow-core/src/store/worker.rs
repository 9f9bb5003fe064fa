//! The thread that owns the connection.

use std::sync::{Arc, mpsc};

use rusqlite::Connection;
use tokio::sync::oneshot;

use super::{StoreError, Tx};
use crate::Clock;

/// Bounds how long one commit keeps other processes and the first caller waiting.
const MOST_WRITES_PER_COMMIT: usize = 256;

pub(super) enum Job {
    Write(Box<dyn Work>),
    Read(Box<dyn Work>),
    Bare(Box<dyn Work>),
}

/// A caller's closure, with its types erased.
pub(super) trait Work: Send {
    /// Runs the closure and says whether it succeeded.
    fn run(&mut self, tx: &Tx) -> bool;
    /// Answers the caller, now that the fate of the transaction is known.
    fn answer(self: Box<Self>, transaction: Result<(), StoreError>);
}

pub(super) struct Call<F, T, E> {
    pub run: Option<F>,
    pub result: Option<Result<T, E>>,
    pub reply: oneshot::Sender<Result<T, E>>,
}

impl<F, T, E> Work for Call<F, T, E>
where
    F: FnOnce(&Tx) -> Result<T, E> + Send,
    T: Send,
    E: From<StoreError> + Send,
{
    fn run(&mut self, tx: &Tx) -> bool {
        self.result = self.run.take().map(|run| run(tx));
        matches!(self.result, Some(Ok(_)))
    }

    fn answer(self: Box<Self>, transaction: Result<(), StoreError>) {
        let answer = match (self.result, transaction) {
            (Some(Err(own)), _) => Err(own),
            (Some(Ok(value)), Ok(())) => Ok(value),
            (_, transaction) => Err(transaction.err().unwrap_or(StoreError::Closed).into()),
        };
        // The caller may have stopped waiting.
        let _ = self.reply.send(answer);
    }
}

pub(super) fn spawn(connection: Connection, clock: Arc<dyn Clock>) -> Result<mpsc::Sender<Job>, StoreError> {
    let (jobs, queue) = mpsc::channel();
    let worker = Worker { connection, clock };
    let thread = std::thread::Builder::new().name("store".into());
    thread.spawn(move || worker.serve(&queue)).map_err(|_| StoreError::Closed)?;
    Ok(jobs)
}

struct Worker {
    connection: Connection,
    clock: Arc<dyn Clock>,
}

impl Worker {
    fn serve(&self, queue: &mpsc::Receiver<Job>) {
        while let Ok(first) = queue.recv() {
            let mut writes = Vec::new();
            for job in std::iter::once(first).chain(queue.try_iter()).take(MOST_WRITES_PER_COMMIT) {
                match job {
                    Job::Write(work) => writes.push(work),
                    Job::Read(work) => self.transact("BEGIN", vec![work]),
                    Job::Bare(mut work) => {
                        work.run(&self.tx());
                        work.answer(Ok(()));
                    }
                }
            }
            if !writes.is_empty() {
                self.transact("BEGIN IMMEDIATE", writes);
            }
        }
    }

    fn transact(&self, begin: &str, mut batch: Vec<Box<dyn Work>>) {
        let outcome = self.run_all(begin, &mut batch);
        if !self.connection.is_autocommit() {
            // The first error is the one to report.
            let _ = self.execute("ROLLBACK");
        }
        for work in batch {
            work.answer(outcome.clone());
        }
    }

    /// Each closure has a savepoint, so that one's failure does not undo its neighbours.
    fn run_all(&self, begin: &str, batch: &mut [Box<dyn Work>]) -> Result<(), StoreError> {
        self.execute(begin)?;
        if let [only] = batch {
            return self.execute(if only.run(&self.tx()) { "COMMIT" } else { "ROLLBACK" });
        }
        for work in batch {
            self.execute("SAVEPOINT work")?;
            if !work.run(&self.tx()) {
                self.execute("ROLLBACK TO work")?;
            }
            self.execute("RELEASE work")?;
        }
        self.execute("COMMIT")
    }

    fn execute(&self, sql: &str) -> Result<(), StoreError> {
        self.connection.prepare_cached(sql)?.execute([])?;
        Ok(())
    }

    fn tx(&self) -> Tx<'_> {
        Tx { connection: &self.connection, now: self.clock.now() }
    }
}
