//! The service that keeps the state folder in order.

use taskflow_core::maintenance::{self, Checkpoint};
use tokio::sync::mpsc;
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};

use crate::{Engine, Error, upkeep};

#[derive(Debug, Clone, Copy)]
enum Chore {
    Sweep,
    Prune,
    Checkpoint,
}

/// Each is also done at the start. The times have seconds, are in UTC, and avoid those that briefings favour.
const ROTA: [(Chore, &str); 3] = [
    (Chore::Sweep, "20 * * * * *"),
    (Chore::Prune, "40 23 * * * *"),
    (Chore::Checkpoint, "40 2-59/5 * * * *"),
];

pub(super) async fn serve(engine: Engine) {
    if let Some(Err(error)) = engine.closing.run_until_cancelled(keep_up(&engine)).await {
        tracing::error!("cannot schedule maintenance: {error}");
    }
}

/// Chores are done one at a time, however long one takes.
async fn keep_up(engine: &Engine) -> Result<(), JobSchedulerError> {
    let (queue, mut due) = mpsc::channel(ROTA.len());
    let scheduler = JobScheduler::new().await?;
    for (chore, times) in ROTA {
        let queue = queue.clone();
        let remind = move || {
            // With a full queue, the chore waits for its next time.
            let _ = queue.try_send(chore);
        };
        remind();
        scheduler.add(Job::new(times, move |_, _| remind())?).await?;
    }
    scheduler.start().await?;
    while let Some(chore) = due.recv().await {
        if let Err(error) = chore.carry_out(engine).await {
            tracing::error!(?chore, "maintenance failed: {error}");
        }
    }
    Ok(())
}

impl Chore {
    async fn carry_out(self, engine: &Engine) -> Result<(), Error> {
        match self {
            // A copy says nothing of which processes are alive.
            Self::Sweep if engine.is_remote() => Ok(()),
            Self::Sweep => upkeep::sweep(engine).await,
            Self::Prune => upkeep::prune(engine).await,
            Self::Checkpoint => Ok(maintenance::checkpoint(&engine.store, Checkpoint::Passive).await?),
        }
    }
}

/// Leaves all of the state in the database file. For when nothing here writes to it any more.
pub(super) async fn fold_log(engine: &Engine) {
    if let Err(error) = maintenance::checkpoint(&engine.store, Checkpoint::Truncate).await {
        tracing::warn!("cannot empty the write-ahead log: {error}");
    }
}
