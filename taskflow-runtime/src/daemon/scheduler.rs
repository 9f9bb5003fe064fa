//! The service that claims each slot as it falls due, and starts the runs that there is room for.

use std::time::Duration;

use jiff::Timestamp;
use taskflow_core::tasks::Task;
use taskflow_core::{Period, Tx};
use taskflow_cron::{claim, next_wake, start_queued};

use crate::jobs::slot;
use crate::jobs::start::{self, Begun, Starter};
use crate::{Engine, Error, plain};

/// Between tries after a fault such as a full disk.
const PAUSE: Period = Period::seconds(5);
/// Between looks for a clock that was set back, and in case a wake-up died with its sender.
const PATROL: Duration = Duration::from_secs(30);
/// Few enough that the first of a crowd of jobs starts without waiting for the last to be claimed.
const JOBS_PER_TURN: u32 = 50;

pub(super) async fn serve(engine: Engine) {
    let (mut wakeups, awake_since) = (engine.wakeups(), engine.clock.now());
    while !engine.closing.is_cancelled() {
        let alarm = turn(&engine, awake_since).await.unwrap_or_else(|error| {
            tracing::error!("cannot start scheduled runs: {error}; trying again in {PAUSE}");
            Some(PAUSE.after(engine.clock.now()))
        });
        tokio::select! {
            _ = wakeups.changed() => {}
            () = engine.clock.sleep_until(alarm.unwrap_or(Timestamp::MAX)) => {}
            () = tokio::time::sleep(PATROL) => {}
            () = engine.closing.cancelled() => {}
        }
    }
}

/// A slot is claimed, and its flow or task recorded, in one commit. Says when there is next something to claim.
async fn turn(engine: &Engine, awake_since: Timestamp) -> Result<Option<Timestamp>, Error> {
    let (here, me) = (engine.clone(), engine.process_name().await?);
    let decide = move |tx: &Tx| {
        for (job, notice) in claim(tx, awake_since, JOBS_PER_TURN)? {
            slot::heed(tx, &here, &job, notice)?;
        }
        let starts = start_queued(tx, here.config.schedule.concurrency.get())?;
        let begun = starts.iter().map(|start| start::begin(tx, &here, start, Starter::Daemon(&me)));
        Ok::<_, Error>((begun.collect::<Result<Vec<_>, _>>()?, next_wake(tx)?))
    };
    let (begun, alarm) = engine.store.write(decide).await?;
    for begun in begun {
        match begun {
            Begun::Task(task) => drop(tokio::spawn(run_task(engine.clone(), *task))),
            // For the services that drive flows and send letters.
            Begun::Flow(_) | Begun::Over => engine.bells.ring(""),
        }
    }
    Ok(alarm)
}

/// It is not waited for at shutdown: the next daemon adopts its command.
async fn run_task(engine: Engine, task: Task) {
    let task_id = task.task_id.clone();
    if let Err(error) = plain::run(engine, task).await {
        tracing::error!(task = task_id, "{error}");
    }
}
