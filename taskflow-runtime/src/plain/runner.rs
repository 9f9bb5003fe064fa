//! Seeing one plain task through to its end.

use std::convert::Infallible;

use taskflow_core::tasks::{self, Runtime, Task};
use taskflow_core::{Period, Tx, id};
use taskflow_delivery::{outbox, updates};
use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, Outcome};
use super::{Assignment, Work, agent, command, turn};
use crate::{Engine, Error};

/// Between looks for a cancel that came with no wake-up, as one from an outside controller does.
const PATROL: Period = Period::seconds(5);

/// Runs a task that this process has recorded as running.
pub async fn run(engine: Engine, task: Task) -> Result<Task, Error> {
    Runner::new(engine, task, Start::Fresh)?.finish().await
}

/// Whether a task whose runner died may be done from the start, where that is safe.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Restart {
    Never,
    /// For the daemon, which has the environment that a scheduled job expects.
    ScheduledJobs,
}

/// Takes up a task whose runner has died, unless it has ended or another process was quicker.
pub(crate) async fn recover(engine: Engine, task_id: String, restart: Restart) -> Result<(), Error> {
    let (me, here) = (engine.process_name().await?, engine.clone());
    let claim = move |tx: &Tx| {
        let is_orphan = super::is_orphan(&here, &tasks::get(tx, &task_id)?);
        is_orphan.then(|| tasks::start(tx, &task_id, Some(me))).transpose()
    };
    let Some(task) = engine.store.write(claim).await? else { return Ok(()) };
    let may_restart = restart == Restart::ScheduledJobs && task.runtime == Runtime::Cron;
    Runner::new(engine, task, Start::Inherited { may_restart })?.finish().await.map(drop)
}

#[derive(Clone, Copy)]
enum Start {
    Fresh,
    Inherited { may_restart: bool },
}

/// A task that is on record as running in this process.
pub(super) struct Runner {
    attempt: Attempt,
    assignment: Assignment,
    start: Start,
}

impl Runner {
    /// Takes over a queued task from the process that recorded it.
    pub async fn start(engine: Engine, task_id: String) -> Result<Self, Error> {
        let (me, limits) = (engine.process_name().await?, engine.config.delivery.for_notice());
        let claim = move |tx: &Tx| {
            if tasks::get(tx, &task_id)?.started_at.is_some() {
                return Err(Error::refused(format_args!(
                    "task {} has already been started",
                    id::short(&task_id)
                )));
            }
            let task = tasks::start(tx, &task_id, Some(me))?;
            let letter = updates::of_task(&task, None).map(|letter| letter.within(limits));
            letter.iter().try_for_each(|letter| outbox::enqueue(tx, letter))?;
            Ok((task, letter.is_some()))
        };
        let (task, has_news) = engine.store.write(claim).await?;
        if has_news {
            let engine = engine.clone();
            tokio::spawn(async move { engine.flush_outbox().await });
        }
        Self::new(engine, task, Start::Fresh)
    }

    fn new(engine: Engine, task: Task, start: Start) -> Result<Self, Error> {
        let not_plain =
            || Error::refused(format_args!("task {} is not taskflow's to run", id::short(&task.task_id)));
        let assignment = Assignment::of(&task).ok_or_else(not_plain)?;
        let (masker, stop) = (engine.masker(&[], &engine.env), CancellationToken::new());
        if task.cancel_requested_at.is_some() {
            stop.cancel();
        }
        Ok(Self {
            attempt: Attempt { engine, task, masker, stop, timeout: assignment.timeout },
            assignment,
            start,
        })
    }

    /// Does the work, records how it ended, and tells whoever is to be told.
    pub async fn finish(self) -> Result<Task, Error> {
        let outcome = tokio::select! {
            outcome = self.persevere() => outcome,
            never = self.watch_for_cancel() => match never {},
        };
        let (ending, output) = self.attempt.ending(outcome);
        let Attempt { engine, task, .. } = self.attempt;
        let (here, task_id) = (engine.clone(), task.task_id.clone());
        let ended = engine.store.write(move |tx| super::end(tx, &here, &task_id, ending, &output)).await?;
        engine.supervisor.settle(&task.task_id);
        engine.flush_outbox().await;
        Ok(ended)
    }

    async fn persevere(&self) -> Outcome {
        let Attempt { engine, stop, .. } = &self.attempt;
        if let Start::Inherited { may_restart } = self.start
            && let Some(outcome) = self.inherit(may_restart).await
        {
            return outcome;
        }
        let mut pauses = self.assignment.backoff.iter();
        loop {
            let outcome = match &self.assignment.work {
                Work::Command(work) => command::run(&self.attempt, work).await,
                Work::Turn(work) => turn::run(&self.attempt, work).await,
                Work::Prompt(work) => Box::pin(agent::run(&self.attempt, work)).await,
            };
            let Some(pause) = pauses.next().filter(|_| outcome.is_worth_repeating()) else { return outcome };
            if stop.run_until_cancelled(engine.clock.sleep(pause.0)).await.is_none() {
                return outcome;
            }
        }
    }

    /// What came of a dead runner's work. `None` if it is to be done again.
    async fn inherit(&self, may_restart: bool) -> Option<Outcome> {
        let known = match self.assignment.work {
            Work::Command(_) => command::adopt(&self.attempt).await,
            Work::Turn(_) => None,
            Work::Prompt(_) => Some(Outcome::lost()),
        };
        known.or_else(|| (!may_restart).then(Outcome::lost))
    }

    async fn watch_for_cancel(&self) -> Infallible {
        let Attempt { engine, task, stop, .. } = &self.attempt;
        let bell = engine.bells.hang(&task.task_id).await;
        loop {
            let task_id = task.task_id.clone();
            if matches!(engine.store.read(move |tx| tasks::should_stop(tx, &task_id)).await, Ok(true)) {
                stop.cancel();
            }
            tokio::select! {
                () = bell.rung() => {}
                () = engine.clock.sleep(PATROL.0) => {}
            }
        }
    }
}
