//! Plain tasks: one command, model turn or agent prompt, with no workflow around it.
//!
//! `tasks spawn` and scheduled jobs both [`record`] one and then have some process [`run`] it. Any process
//! can [`cancel`] it, and take it up if its runner dies.

mod agent;
mod assignment;
mod attempt;
mod command;
mod errand;
mod runner;
mod turn;

use std::time::Duration;

use serde_json::json;
use taskflow_connectors::channels::Content;
use taskflow_core::Tx;
use taskflow_core::flows::FlowError;
use taskflow_core::tasks::{self, DeliveryStatus, Ending, NewTask, Task, TaskStatus};
use taskflow_delivery::{outbox, updates};
use taskflow_session::summaries;

pub use self::assignment::{Assignment, Command, Permission, Prompt, Turn, Work};
pub use self::errand::{Errand, take_over};
pub use self::runner::run;
pub(crate) use self::runner::{Restart, recover};
use crate::{Engine, Error, jobs, presence, supervisor};

/// How often, and how many times, `cancel` looks whether the task has stopped.
const CANCEL_POLLS: (Duration, u32) = (Duration::from_millis(10), 500);

/// Records a task for the process named `runner` to run, or to pass on.
pub fn record(tx: &Tx, new: NewTask, assignment: &Assignment, runner: &str) -> Result<Task, Error> {
    let new = NewTask {
        task_kind: new.task_kind.or_else(|| Some(assignment.work.kind().into())),
        execution_owner: Some(runner.into()),
        detail: Some(json!({"assignment": assignment, "boot": supervisor::boot_id()})),
        ..new
    };
    Ok(tasks::create(tx, new)?)
}

/// Ends a task that no workflow drives, together with all that follows from that. `output` is masked.
pub(crate) fn end(
    tx: &Tx,
    engine: &Engine,
    task_id: &str,
    ending: Ending,
    output: &str,
) -> Result<Task, Error> {
    let task = tasks::finish_and_settle(tx, task_id, ending)?;
    let remembered = remember(tx, &task, output)?;
    if let Some(letter) = updates::of_task(&task, Content::from_output(output)) {
        outbox::enqueue(tx, &letter.within(engine.config.delivery.for_result(false)))?;
    } else if task.delivery_status == DeliveryStatus::Pending {
        let delivery = if remembered { DeliveryStatus::SessionQueued } else { DeliveryStatus::NotApplicable };
        tasks::set_delivery(tx, task_id, delivery)?;
    }
    jobs::task::ended(tx, engine, &task, output)?;
    Ok(tasks::get(tx, task_id)?)
}

/// Adds a model's answer to its session, and says whether there was one.
fn remember(tx: &Tx, task: &Task, answer: &str) -> Result<bool, Error> {
    if let Some(Assignment { work: Work::Turn(turn), .. }) = Assignment::of(task)
        && let Some(session) = turn.session.id().filter(|_| task.status == TaskStatus::Succeeded)
    {
        summaries::add(tx, session, &task.task_id, answer)?;
        return Ok(true);
    }
    Ok(false)
}

/// Stops the task wherever it runs. It is returned once that is done, or takes too long.
///
/// An outside controller's task is only marked, for that controller to stop.
pub async fn cancel(engine: &Engine, task_id: &str) -> Result<Task, Error> {
    let id = task_id.to_owned();
    let mut task = engine.store.write(move |tx| tasks::request_cancel(tx, &id)).await?;
    let (Some(runner), Some(_)) = (task.execution_owner.clone(), Assignment::of(&task)) else {
        return Ok(task);
    };
    presence::wake(&engine.home, &runner, task_id);
    for _ in 0..CANCEL_POLLS.1 {
        if is_orphan(engine, &task) {
            recover(engine.clone(), task.task_id.clone(), Restart::Never).await?;
        }
        task = engine.store.read(move |tx| tasks::get(tx, &task.task_id)).await?;
        if task.status.is_final() {
            break;
        }
        tokio::time::sleep(CANCEL_POLLS.0).await;
    }
    Ok(task)
}

/// Stops the plain task of a flow that is being cancelled, or the delivery of its result.
pub(crate) async fn cancel_within(engine: &Engine, flow_id: &str) -> Result<(), Error> {
    let flow_id = flow_id.to_owned();
    let still_active = move |tx: &Tx| {
        let plain = tasks::of_flow(tx, &flow_id)?.into_iter().filter(|task| Assignment::of(task).is_some());
        let (ended, active): (Vec<_>, _) = plain.partition(|task| task.status.is_final());
        for task in ended.iter().filter(|task| task.status != TaskStatus::Cancelled) {
            outbox::abandon(tx, &outbox::of_work(tx, &task.task_id)?)?;
        }
        Ok::<_, Error>(active)
    };
    for task in engine.store.write(still_active).await? {
        match cancel(engine, &task.task_id).await {
            // It ended by itself meanwhile.
            Ok(_) | Err(Error::Flow(FlowError::TaskTransition { .. })) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Has this process see out a plain task whose runner has died, in the background.
pub fn adopt_if_orphaned(engine: &Engine, task: &Task) {
    if Assignment::of(task).is_some() && is_orphan(engine, task) {
        tokio::spawn(recover(engine.clone(), task.task_id.clone(), Restart::Never));
    }
}

fn is_orphan(engine: &Engine, task: &Task) -> bool {
    let has_died = |runner: &String| !presence::is_alive(&engine.home, runner);
    !task.status.is_final() && task.execution_owner.as_ref().is_some_and(has_died)
}
