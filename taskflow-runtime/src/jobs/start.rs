//! Giving a run that has started its flow or its task, in the transaction that started it.

use jiff::Timestamp;
use taskflow_core::tasks::Task;
use taskflow_core::{Env, Period, Tx};
use taskflow_cron::{Job, Payload, Run, RunState, Start};
use taskflow_delivery::alerts::{Alert, Kind};

use super::{alerts, slot, task, workflow};
use crate::{Engine, Error};

/// The process that starts a run, by its name.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Starter<'a> {
    Daemon(&'a str),
    /// A command that has found no daemon.
    Foreground(&'a str),
}

/// What is left to do for a run, once its start has been committed.
#[derive(Debug, Clone, PartialEq)]
pub enum Begun {
    /// Drive this flow.
    Flow(String),
    /// Run this plain task.
    Task(Box<Task>),
    /// Flush the outbox: it was a reminder, or it could not start.
    Over,
}

/// A job that cannot start fails its own run, and holds up no other.
pub(crate) fn begin(tx: &Tx, engine: &Engine, start: &Start, starter: Starter) -> Result<Begun, Error> {
    let begun = match &start.job.spec.payload {
        Payload::Workflow(payload) => workflow::begin(tx, engine, start, payload, starter),
        Payload::Command(command) => task::begin_command(tx, engine, start, command, starter),
        Payload::Message(message) => task::begin_message(tx, engine, start, message, starter),
        Payload::Reminder { text } => task::remind(tx, engine, start, text),
    };
    match begun {
        Err(error) if !matches!(error, Error::Store(_)) => {
            let cause = format!("it could not start: {error}");
            slot::conclude(tx, engine, &start.run, RunState::Error, Some(&cause), None)?;
            alerts::raise(tx, engine, &start.job, Alert::new(Kind::Failed, cause)).map(|()| Begun::Over)
        }
        begun => begun,
    }
}

/// What every command of a run is told.
pub(super) fn environment(tx: &Tx, Start { job, run }: &Start) -> Env {
    let Run { slot, trigger, .. } = run;
    let local = slot.to_zoned_datetime(job.spec.schedule.timing.zone());
    Env::from_iter([
        ("TASKFLOW_JOB", job.spec.name.clone()),
        ("TASKFLOW_JOB_ID", job.id.clone()),
        ("TASKFLOW_TRIGGER", trigger.to_string()),
        ("TASKFLOW_SLOT", slot.to_string()),
        ("TASKFLOW_SLOT_DATE", local.date().to_string()),
        ("TASKFLOW_STARTED_AT", format!("{:.3}", tx.now())),
    ])
}

/// The configured waits, as far as they end before the job's next slot. A person who is watching hears of a
/// failure at once.
pub(super) fn backoff(engine: &Engine, job: &Job, now: Timestamp, starter: Starter) -> Vec<Period> {
    if let Starter::Foreground(_) = starter {
        return Vec::new();
    }
    let next_slot = job.next_start().unwrap_or(Timestamp::MAX);
    let within_slot = |retry_at: &mut Timestamp, wait: &Period| {
        *retry_at = wait.after(*retry_at);
        (*retry_at < next_slot).then_some(*wait)
    };
    engine.config.schedule.backoff.iter().scan(now, within_slot).collect()
}
