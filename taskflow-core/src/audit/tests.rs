use std::time::Duration;

use serde_json::json;

use super::*;
use crate::Period;
use crate::flows::tests::{Ledger, detached, flow, step};
use crate::flows::{self, Change};
use crate::tasks::{self, DeliveryStatus, Ending, NewTask, TaskStatus};

/// Each finding as `id severity code`, after the clock has moved on by `minutes`.
fn found_after(ledger: &Ledger, minutes: u64) -> Vec<String> {
    ledger.clock.advance(Duration::from_mins(minutes));
    let findings = ledger.with(|tx| audit(tx, Period::days(7))).unwrap();
    findings
        .iter()
        .map(|finding| format!("{} {} {}", finding.token, finding.severity, finding.code))
        .collect()
}

fn named(task_id: &str, task: NewTask) -> NewTask {
    NewTask { task_id: task_id.into(), ..task }
}

#[test]
fn tasks_go_stale_at_their_thresholds() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        tasks::create(tx, named("q", NewTask { running: false, ..step() })).unwrap();
        tasks::create(tx, named("r", step())).unwrap();
    });
    assert_eq!(found_after(&ledger, 9), [""; 0]);
    assert_eq!(found_after(&ledger, 1), ["q warn stale_queued"]);
    assert_eq!(found_after(&ledger, 20), ["r error stale_running", "q warn stale_queued"]);
}

#[test]
fn a_childs_progress_keeps_its_flow_fresh() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        for id in ["busy", "empty"] {
            flow(tx, id);
            flows::update(tx, id, 0, Change::resume()).unwrap();
        }
        flows::run_task(tx, "busy", named("t", step())).unwrap();
    });
    ledger.clock.advance(Duration::from_mins(20));
    ledger.with(|tx| tasks::report_progress(tx, "t", "3 of 9".into())).unwrap();
    assert_eq!(found_after(&ledger, 20), ["empty error stale_running", "empty error missing_linked_tasks"]);
}

#[test]
fn a_wait_with_a_known_end_is_stale_only_after_that_end() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        let until = Period::hours(24).after(tx.now()).as_millisecond();
        for (id, wait) in [("open", json!({"kind": "approval"})), ("timed", json!({"until": until}))] {
            flow(tx, id);
            flows::run_task(tx, id, step()).unwrap();
            flows::update(tx, id, 0, Change::wait().waiting_for(wait)).unwrap();
        }
    });
    assert_eq!(found_after(&ledger, 24 * 60), ["open warn stale_waiting"]);
    assert_eq!(found_after(&ledger, 30), ["open warn stale_waiting", "timed warn stale_waiting"]);
}

#[test]
fn blocks_and_cancels_that_nobody_attends_to_are_found() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        for (id, change) in [("b", Change::block().by_task("gone")), ("c", Change::request_cancel())] {
            flow(tx, id);
            flows::update(tx, id, 0, change).unwrap();
        }
    });
    assert_eq!(found_after(&ledger, 0), ["b warn blocked_task_missing"]);
    assert_eq!(
        found_after(&ledger, 30),
        ["b warn stale_blocked", "b warn blocked_task_missing", "c warn cancel_stuck"]
    );
}

#[test]
fn lost_and_undelivered_tasks_are_found_and_counted() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        tasks::create(tx, named("t", detached())).unwrap();
        let ending = Ending { delivery: Some(DeliveryStatus::Failed), ..Ending::new(TaskStatus::Lost) };
        tasks::finish(tx, "t", ending).unwrap();
    });
    assert_eq!(found_after(&ledger, 0), ["t warn lost", "t warn delivery_failed"]);
    assert_eq!(found_after(&ledger, 8 * 24 * 60), ["t error lost", "t warn delivery_failed"]);

    let summary = json!(Summary::of(&ledger.with(|tx| audit(tx, Period::days(7))).unwrap()));
    assert_eq!(summary["combined"], json!({"total": 2, "warnings": 1, "errors": 1}));
    assert_eq!(
        (&summary["byCode"]["lost"], &summary["taskFlows"]["byCode"]["cancel_stuck"]),
        (&json!(1), &json!(0))
    );
}

#[test]
fn damaged_rows_are_findings_and_not_errors() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        flow(tx, "garbled");
        flow(tx, "backwards");
        flows::update(tx, "backwards", 0, Change::finish()).unwrap();
        tx.execute_batch(
            "UPDATE flow_runs SET state_json = '{' WHERE flow_id = 'garbled';
             UPDATE flow_runs SET ended_at = 1 WHERE flow_id = 'backwards'",
        )
        .unwrap();
    });
    assert_eq!(
        found_after(&ledger, 0),
        ["garbled error restore_failed", "backwards warn inconsistent_timestamps"]
    );
}
