//! What counts as a finding.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::Severity::{Error, Warn};
use super::{Code, Finding, Kind, Severity, sort};
use crate::flows::{self, Flow, FlowStatus, NotifyPolicy, SyncMode};
use crate::maintenance::CANCEL_PATIENCE;
use crate::store::sql::Millis;
use crate::tasks::{self, DeliveryStatus, Task, TaskStatus};
use crate::{Period, StoreError, Tx};

const STALE_QUEUED: Period = Period::seconds(10 * 60);
const STALE: Period = Period::seconds(30 * 60);

type Verdict = (Severity, Code, String);

/// Everything that looks wrong, worst first. `keep` is how long finished work is kept.
pub fn audit(tx: &Tx, keep: Period) -> Result<Vec<Finding>, StoreError> {
    let (mut findings, mut parked) = (Vec::new(), HashSet::new());
    for (flow_id, flow) in suspect_flows(tx)? {
        match flow {
            Ok(flow) => {
                parked.extend((flow.status == FlowStatus::Waiting).then_some(flow_id));
                findings.extend(examine_flow(tx, &flow)?);
            }
            Err(cause) => findings.push(unreadable(&flow_id, &cause)),
        }
    }
    for task in suspect_tasks(tx)? {
        // The step that a flow waits in is judged with the flow.
        let waits = task.parent_flow_id.as_ref().is_some_and(|flow_id| parked.contains(flow_id));
        findings.extend(examine_task(&task, tx.now(), waits && !task.runtime.is_detached(), keep));
    }
    sort(&mut findings);
    Ok(findings)
}

fn suspect_flows(tx: &Tx) -> Result<Vec<(String, rusqlite::Result<Flow>)>, StoreError> {
    let sql = format!(
        "SELECT {} FROM flow_runs WHERE ended_at IS NULL OR updated_at < created_at OR ended_at < created_at",
        flows::record::COLUMNS
    );
    tx.all(&sql, [], |row| Ok((row.get(0)?, Flow::read(row))))
}

fn suspect_tasks(tx: &Tx) -> Result<Vec<Task>, StoreError> {
    let sql = format!(
        "SELECT {} FROM task_runs WHERE ended_at IS NULL OR status = 'lost' OR delivery_status = 'failed'
             OR started_at < created_at OR ended_at < coalesce(started_at, created_at)",
        tasks::record::COLUMNS
    );
    tx.all(&sql, [], Task::read)
}

fn examine_task(task: &Task, now: Timestamp, waits: bool, keep: Period) -> Vec<Finding> {
    let quiet = since(task.last_event_at, now);
    let mut verdicts: Vec<Verdict> = Vec::new();
    match task.status {
        TaskStatus::Queued if !waits && quiet >= STALE_QUEUED => {
            verdicts.push((Warn, Code::StaleQueued, format!("not started after {quiet}")));
        }
        TaskStatus::Running if !waits && quiet >= STALE => {
            verdicts.push((Error, Code::StaleRunning, format!("no sign of progress for {quiet}")));
        }
        TaskStatus::Lost => {
            let cause = task.error.clone().unwrap_or_else(|| "its process is gone".into());
            verdicts.push((if quiet > keep { Error } else { Warn }, Code::Lost, cause));
        }
        _ => {}
    }
    if task.delivery_status == DeliveryStatus::Failed && task.notify_policy != NotifyPolicy::Silent {
        let detail = "its outcome was not delivered; use `tasks retry` or `tasks dismiss`";
        verdicts.push((Warn, Code::DeliveryFailed, detail.into()));
    }
    verdicts.extend(out_of_order([Some(task.created_at), task.started_at, task.ended_at]));
    let about = |verdict| finding(Kind::Task, verdict, &task.task_id, task.status.into(), quiet);
    verdicts.into_iter().map(|verdict| Finding { task: Some(task.clone()), ..about(verdict) }).collect()
}

fn examine_flow(tx: &Tx, flow: &Flow) -> Result<Vec<Finding>, StoreError> {
    let sql = "SELECT max(last_event_at) FROM task_runs WHERE parent_flow_id = ?";
    let last_task_event: Option<Millis> = tx.one(sql, [&flow.flow_id], |row| row.get(0))?.flatten();
    let last_event = last_task_event.map_or(flow.updated_at, |Millis(time)| time.max(flow.updated_at));
    let quiet = since(last_event, tx.now());

    let mut verdicts = Vec::from_iter(staleness(flow, quiet, tx.now()));
    if !verdicts.is_empty() && last_task_event.is_none() && !says_why_it_stands(flow) {
        let severity = if flow.status == FlowStatus::Running { Error } else { Warn };
        verdicts.push((severity, Code::MissingLinkedTasks, "it has no tasks and waits for nothing".into()));
    }
    if let Some(asked) = flow.cancel_requested_at.map(|time| since(time, tx.now()))
        && asked >= CANCEL_PATIENCE
        && !flow.status.is_final()
    {
        let detail = format!("a cancel was requested {asked} ago; `tasks maintenance --apply` settles it");
        verdicts.push((Warn, Code::CancelStuck, detail));
    }
    if let Some(task_id) = flow.blocked_task_id.as_deref().filter(|_| flow.status == FlowStatus::Blocked)
        && tasks::find(tx, task_id)?.is_none()
    {
        verdicts.push((
            Warn,
            Code::BlockedTaskMissing,
            format!("blocked by task {task_id}, which is not on record"),
        ));
    }
    verdicts.extend(out_of_order([Some(flow.created_at), flow.ended_at.map(|end| end.min(flow.updated_at))]));
    let about = |verdict| finding(Kind::TaskFlow, verdict, &flow.flow_id, flow.status.into(), quiet);
    Ok(verdicts.into_iter().map(|verdict| Finding { flow: Some(flow.clone()), ..about(verdict) }).collect())
}

fn staleness(flow: &Flow, quiet: Period, now: Timestamp) -> Option<Verdict> {
    let end_is_in_sight = flow.wait_ends().is_some_and(|end| since(end, now) < STALE);
    match flow.status {
        _ if quiet < STALE => None,
        FlowStatus::Running => Some((Error, Code::StaleRunning, format!("no sign of progress for {quiet}"))),
        FlowStatus::Waiting if !end_is_in_sight => {
            Some((Warn, Code::StaleWaiting, format!("waiting for {quiet}")))
        }
        FlowStatus::Blocked => Some((Warn, Code::StaleBlocked, format!("blocked for {quiet}"))),
        _ => None,
    }
}

fn says_why_it_stands(flow: &Flow) -> bool {
    flow.sync_mode == SyncMode::TaskMirrored
        || !matches!(flow.wait, None | Some(Value::Null))
        || flow.blocked_summary.is_some()
        || flow.blocked_task_id.is_some()
}

fn out_of_order<const N: usize>(times: [Option<Timestamp>; N]) -> Option<Verdict> {
    let in_order = times.into_iter().flatten().is_sorted();
    (!in_order).then(|| (Warn, Code::InconsistentTimestamps, "its times are out of order".into()))
}

fn unreadable(flow_id: &str, cause: &rusqlite::Error) -> Finding {
    let verdict = (Error, Code::RestoreFailed, format!("its record cannot be read: {cause}"));
    finding(Kind::TaskFlow, verdict, flow_id, "unknown", Period::default())
}

fn finding(kind: Kind, (severity, code, detail): Verdict, id: &str, status: &str, age: Period) -> Finding {
    let age_ms = age.0.as_secs() * 1000;
    Finding {
        kind,
        severity,
        code,
        detail,
        age_ms,
        status: status.into(),
        token: id.into(),
        task: None,
        flow: None,
    }
}

/// Whole seconds, and zero for a time that is yet to come.
fn since(time: Timestamp, now: Timestamp) -> Period {
    Period::seconds(Duration::try_from(now.duration_since(time)).unwrap_or_default().as_secs())
}
