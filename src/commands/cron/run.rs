//! `cron run`, and seeing queued runs on when no daemon does.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::json;
use taskflow_core::id::short;
use taskflow_core::{Period, Tx};
use taskflow_cron::{Job, RunState, runs};
use taskflow_delivery::Status;
use taskflow_runtime::jobs::{Begun, RunView, Slots};
use taskflow_runtime::{Backend, plain};

use super::lookup;
use super::runs::outcome;
use crate::terminal::progress::Progress;
use crate::terminal::signals::Signals;
use crate::terminal::{self, Mode};

/// Run a job now, which leaves its schedule as it is. With no daemon, it runs here
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow cron run 'Market brief' --wait")]
pub struct Args {
    /// The job's id or name
    job: String,
    /// Run only the slot that is due, if there is one
    #[arg(long)]
    due: bool,
    /// Return when the run ends or needs a person, and exit 0 only if it succeeded and its result arrived
    #[arg(long)]
    wait: bool,
    /// How long to wait for the daemon
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    wait_timeout: Period,
    /// How often to look
    #[arg(long, value_name = "DURATION", default_value = "50ms")]
    poll_interval: Period,
}

pub async fn run(backend: &dyn Backend, args: Args, json: bool) -> Result<ExitCode> {
    let job = lookup(backend, args.job.clone()).await?;
    let (slots, reason) = if args.due { (Slots::Due, "not-due") } else { (Slots::Now, "already-running") };
    let queued = backend.run_job(&job.id, slots).await?;
    let ran_here = work_off(backend, &job, json).await?;
    let Some(&run_id) = queued.last() else {
        if json {
            terminal::print_json(&json!({"ok": true, "ran": false, "reason": reason}))?;
        } else {
            terminal::note(format_args!(
                "{} was not started: it is {}.",
                job.spec.name,
                reason.replace('-', " ")
            ));
        }
        return Ok(u8::from(args.wait).into());
    };
    let mut reply = json!({"ok": true, "enqueued": true, "runId": run_id.to_string()});
    if !args.wait && !ran_here {
        if json {
            terminal::print_json(&reply)?;
        } else {
            terminal::note(format_args!("Queued. Follow it with `taskflow cron runs {}`.", short(&job.id)));
        }
        return Ok(ExitCode::SUCCESS);
    }

    let patience = if ran_here { Period::default() } else { args.wait_timeout };
    let view = wait(backend, run_id, patience, args.poll_interval).await?;
    if json {
        reply["completed"] = view.run.state.has_ended().into();
        (reply["status"], reply["completionStatus"]) = (view.status().into(), view.completion().into());
        reply["run"] = view.to_json();
        terminal::print_json(&reply)?;
    } else {
        report(&view)?;
    }
    let is_excused = !args.wait && !view.run.state.has_ended() && view.run.state != RunState::Blocked;
    Ok(u8::from(view.completion() != "succeeded" && !is_excused).into())
}

fn report(view: &RunView) -> Result<()> {
    let work = view.run.work_id.as_deref().map(short).unwrap_or_default();
    let detail = match view.run.state {
        RunState::AtGate => "see `taskflow approvals`".to_owned(),
        RunState::Blocked => format!("{}; see `taskflow flow show {work}`", outcome(view)),
        _ => outcome(view),
    };
    let line = format!("{}: {detail}", view.run.state);
    Ok(terminal::print(terminal::inert(line.trim_end_matches([':', ' '])))?)
}

/// The run, once nothing more happens to it by itself or `patience` is spent.
pub async fn wait(backend: &dyn Backend, run_id: i64, patience: Period, interval: Period) -> Result<RunView> {
    let clock = &backend.engine().clock;
    let give_up = patience.after(clock.now());
    let mut told = None;
    loop {
        let read = move |tx: &Tx| runs::get(tx, run_id)?.map(|run| RunView::of(tx, run)).transpose();
        let view = backend.records().await?.read(read).await?.context("the run is no longer on record")?;
        let is_sending = view.delivery.as_ref().is_some_and(|receipt| receipt.status == Status::Pending);
        let is_going = matches!(view.run.state, RunState::Queued | RunState::Running | RunState::Waiting);
        if !is_going && !is_sending || clock.now() >= give_up {
            return Ok(view);
        }
        if view.run.state == RunState::Waiting && view.run.reason != told {
            told = view.run.reason;
            told.iter().map(|setback| terminal::inert(setback)).for_each(terminal::note);
        }
        clock.sleep_until(interval.after(clock.now()).min(give_up)).await;
    }
}

/// Does the job's queued runs here, one after another, unless a daemon is there. Says whether it did any.
pub async fn work_off(backend: &dyn Backend, job: &Job, json: bool) -> Result<bool> {
    let mut did_any = false;
    while let Some(begun) = backend.take_queued_run(&job.id).await? {
        let mut signals = Signals::listen()?;
        let progress = Arc::new(Progress::new(Mode::for_json(json), true));
        let mut work = Box::pin(see_on(backend, &begun, Arc::clone(&progress)));
        tokio::select! {
            done = &mut work => done?,
            _ = signals.next() => {
                // The work does its own stopping, so it must be kept going meanwhile.
                let _ = tokio::join!(Box::pin(stop(backend, &begun)), work);
                progress.finish();
                bail!("interrupted; the run was cancelled");
            }
        }
        progress.finish();
        did_any = true;
    }
    Ok(did_any)
}

async fn see_on(backend: &dyn Backend, begun: &Begun, progress: Arc<Progress>) -> Result<()> {
    match begun {
        Begun::Flow(flow_id) => drop(backend.follow(flow_id, progress).await?),
        Begun::Task(task) => drop(plain::run(backend.engine().clone(), (**task).clone()).await?),
        Begun::Over => backend.engine().flush_outbox().await,
    }
    Ok(())
}

async fn stop(backend: &dyn Backend, begun: &Begun) -> Result<()> {
    match begun {
        Begun::Flow(flow_id) => drop(backend.cancel(flow_id).await?),
        Begun::Task(task) => drop(plain::cancel(backend.engine(), &task.task_id).await?),
        Begun::Over => {}
    }
    Ok(())
}
