//! A job whose payload is a command, a message or a reminder. Each run is a plain task, with no flow.

use taskflow_connectors::channels::Content;
use taskflow_core::tasks::{self, Ending, NewTask, Runtime, Task, TaskStatus};
use taskflow_core::{Period, Tx};
use taskflow_cron::{Command, DeliveryMode, Job, Message, RunState, Start, runs};
use taskflow_delivery::alerts::{Alert, Kind};
use taskflow_lobster::js;
use taskflow_session::summaries;

use super::start::{self, Begun, Starter};
use super::{alerts, announce, session, slot};
use crate::plain::{self, Assignment, Turn, Work};
use crate::{Engine, Error, memory, messaging};

const LONGEST_TITLE: usize = 500;

pub(super) fn begin_command(
    tx: &Tx,
    engine: &Engine,
    start: &Start,
    command: &Command,
    starter: Starter,
) -> Result<Begun, Error> {
    let mut env = start::environment(tx, start);
    env.set(memory::VARIABLE, memory::as_json(tx, &session(&start.job.spec)?, &[])?);
    env.extend(command.env.clone());
    let work = Work::Command(plain::Command {
        argv: command.argv.clone(),
        cwd: command.cwd.clone(),
        env,
        input: command.input.clone(),
        longest_silence: command.no_output_timeout_seconds.map(Period::seconds),
    });
    record(tx, engine, start, work, starter)
}

pub(super) fn begin_message(
    tx: &Tx,
    engine: &Engine,
    start: &Start,
    Message { message, models, agent }: &Message,
    starter: Starter,
) -> Result<Begun, Error> {
    let (Start { job, run }, session) = (start, session(&start.job.spec)?);
    let Some(agent) = agent else {
        let zone = job.spec.schedule.timing.zone().iana_name().map(Into::into);
        let turn = Turn { message: message.clone(), models: models.clone(), session, zone };
        return record(tx, engine, start, Work::Turn(turn), starter);
    };
    let key = session.id().map_or_else(|| format!("cron:{}:run:{}", job.id, run.id), ToString::to_string);
    let mut argv = vec![
        "openclaw".to_owned(),
        "agent".to_owned(),
        format!("--agent={agent}"),
        format!("--session-key=agent:{agent}:{key}"),
        format!("--timeout={}", job.spec.schedule.policy.timeout.0.as_secs()),
        format!("--message={message}"),
    ];
    argv.extend(models.first().map(|model| format!("--model={model}")));
    let command = Command { argv, cwd: engine.home.path().to_owned(), ..Command::default() };
    begin_command(tx, engine, start, &command, starter)
}

/// A reminder has no work to do, so its task ends as it begins.
pub(super) fn remind(tx: &Tx, engine: &Engine, start: &Start, text: &str) -> Result<Begun, Error> {
    let new = NewTask { task_kind: Some("reminder".into()), ..new_task(engine, start) };
    let task = tasks::create(tx, new)?;
    runs::attach(tx, start.run.id, &task.task_id)?;
    plain::end(tx, engine, &task.task_id, Ending::succeeded(text), text).map(|_| Begun::Over)
}

fn record(tx: &Tx, engine: &Engine, start: &Start, work: Work, starter: Starter) -> Result<Begun, Error> {
    let (Starter::Daemon(me) | Starter::Foreground(me)) = starter;
    let timeout = Some(start.job.spec.schedule.policy.timeout);
    let assignment =
        Assignment { work, timeout, backoff: start::backoff(engine, &start.job, tx.now(), starter) };
    let task = plain::record(tx, new_task(engine, start), &assignment, me)?;
    runs::attach(tx, start.run.id, &task.task_id)?;
    Ok(Begun::Task(Box::new(task)))
}

fn new_task(engine: &Engine, Start { job, run }: &Start) -> NewTask {
    let what = engine.masker(&[], &engine.env).mask(&job.spec.payload.to_string());
    NewTask {
        label: Some(job.spec.name.clone()),
        source_id: Some(job.id.clone()),
        run_id: Some(format!("cron:{}:{}", job.id, run.id)),
        ..NewTask::running(Runtime::Cron, js::prefix(&what, LONGEST_TITLE))
    }
}

/// Records the outcome of the run that `task` did the work of, if there is one. `output` is masked.
pub(crate) fn ended(tx: &Tx, engine: &Engine, task: &Task, output: &str) -> Result<(), Error> {
    let Some(run) = runs::of_work(tx, &task.task_id)? else { return Ok(()) };
    let (state, reason) = match task.status {
        TaskStatus::Succeeded => (RunState::Ok, None),
        TaskStatus::Cancelled => (RunState::Cancelled, Some(slot::why_cancelled(&run))),
        status => (RunState::Error, Some(task.error.as_deref().unwrap_or(status.into()))),
    };
    let summary = task.terminal_summary.as_deref();
    let Some(job) = slot::conclude(tx, engine, &run, state, reason, summary)? else { return Ok(()) };
    match (state, reason) {
        (RunState::Error, Some(cause)) => {
            alerts::raise(tx, engine, &job, Alert::new(Kind::Failed, cause).about(&task.task_id))
        }
        (RunState::Ok, _) => {
            remember(tx, &job, task)?;
            announce::post(tx, engine, &job, &run, DeliveryMode::Announce, || {
                Ok(Content::from_output(output))
            })?;
            Ok(messaging::succeeded(tx, engine, &alerts::watch(tx, engine, &job)?, None)?)
        }
        _ => Ok(()),
    }
}

/// A model's turn adds to its session by itself.
fn remember(tx: &Tx, job: &Job, task: &Task) -> Result<(), Error> {
    if let (Some(session), Some(summary)) = (session(&job.spec)?.id(), &task.terminal_summary)
        && !matches!(Assignment::of(task), Some(Assignment { work: Work::Turn(_), .. }))
    {
        summaries::add(tx, session, &task.task_id, summary)?;
    }
    Ok(())
}
