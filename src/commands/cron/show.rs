//! One job, for people and for programs.

use anyhow::Result;
use taskflow_connectors::channels::Destination;
use taskflow_core::id::short;
use taskflow_cron::{DeliveryMode, Job, Payload, Policy};
use taskflow_runtime::jobs::{JobView, shown};
use taskflow_runtime::{Backend, Engine};

use super::runs::outcome;
use crate::terminal::{self, table, time};

const TIMES_SHOWN: usize = 3;

pub async fn view(backend: &dyn Backend, job: Job) -> Result<JobView> {
    Ok(backend.records().await?.read(|tx| JobView::of(tx, job, 1)).await?)
}

/// Like [`print`], with what may keep the job from doing as its author meant.
pub async fn print_changed(backend: &dyn Backend, job: Job, json: bool) -> Result<()> {
    print(backend, job.clone(), json).await?;
    warn(backend.engine(), &job);
    Ok(())
}

pub async fn print(backend: &dyn Backend, job: Job, json: bool) -> Result<()> {
    let view = view(backend, job).await?;
    if json {
        return Ok(terminal::print_json(&view.to_json())?);
    }
    let (JobView { job, open, history, .. }, now) = (&view, backend.engine().clock.now());
    let (spec, timing) = (&job.spec, &job.spec.schedule.timing);
    let (delay, zone) = (spec.schedule.policy.delay(&job.id), timing.zone());
    let starts = timing.slots_after(delay.before(now)).take(TIMES_SHOWN).map(|slot| delay.after(slot));
    let next =
        starts.map(|start| format!("{} ({})", time::in_zone(start, &zone), time::relative(start, now)));
    let (kind, setting) = match &spec.payload {
        Payload::Workflow(workflow) => ("Workflow", ("Instruction", workflow.message.clone())),
        Payload::Command(command) => ("Command", ("Folder", Some(command.cwd.display().to_string()))),
        Payload::Message(turn) if turn.agent.is_some() => ("Message", ("Agent", turn.agent.clone())),
        Payload::Message(turn) => ("Message", ("Models", Some(turn.models.join(", ")))),
        Payload::Reminder { .. } => ("Reminder", ("", None)),
    };
    let delivery = spec.delivery.as_ref().map(|delivery| match delivery.mode {
        DeliveryMode::Announce => format!("its result, to {}", shown(&delivery.destination)),
        DeliveryMode::Webhook => format!("a record of each run, to {}", shown(&delivery.destination)),
    });
    let under_way = open
        .iter()
        .map(|run| format!("{} {}", run.state, run.work_id.as_deref().map(short).unwrap_or_default()));
    let last = history.first().map(|last| {
        format!("{} {}: {}", last.run.state, time::relative(last.run.slot, now), table::brief(&outcome(last)))
    });
    Ok(table::fields([
        ("Job", Some(format!("{} ({})", spec.display_name.as_ref().unwrap_or(&spec.name), short(&job.id)))),
        ("About", spec.description.clone()),
        ("Schedule", Some(timing.to_string())),
        ("Next", Some(if job.enabled { lines(next) } else { "never: it is disabled".into() })),
        ("Rules", Some(rules(&spec.schedule.policy))),
        (kind, Some(spec.payload.to_string())),
        setting,
        ("Session", view.session().map(Into::into)),
        ("Sends", delivery),
        ("Alerts", Some(lines(spec.on_failure.iter().map(|to| shown(to))))),
        ("Under way", Some(lines(under_way))),
        ("Last", last.map(|last| last.trim_end_matches([':', ' ']).into())),
        ("Problem", job.problem.clone()),
    ])?)
}

pub fn warn(engine: &Engine, job: &Job) {
    let spec = &job.spec;
    let mut warnings = Vec::from_iter(spec.schedule.timing.warning());
    let channels = engine.channels(&engine.env, engine.home.path());
    let stored = spec.delivery.iter().map(|delivery| &delivery.destination).chain(&spec.on_failure);
    for to in stored.filter_map(|to| to.parse::<Destination>().ok()) {
        let unusable = channels.open(&to).err();
        warnings.extend(
            unusable.map(|problem| format!("{to} will work only if the daemon can open it: {problem}")),
        );
    }
    if matches!(spec.payload, Payload::Reminder { .. }) && spec.delivery.is_none() {
        warnings
            .push("the reminder goes only to its session and the job's history; send it with --to".into());
    }
    if job.enabled && !engine.daemon_is_up() {
        warnings.push("no daemon is running; the job fires only while `taskflow serve` does".into());
    }
    for warning in warnings {
        terminal::note(format_args!("warning: {warning}"));
    }
}

fn rules(Policy { catch_up, catch_up_window, overlap, stagger, timeout }: &Policy) -> String {
    let stagger = if stagger.0.is_zero() { String::new() } else { format!(", stagger {stagger}") };
    format!("catch up {catch_up} within {catch_up_window}, overlap {overlap}, timeout {timeout}{stagger}")
}

fn lines(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join("\n")
}
