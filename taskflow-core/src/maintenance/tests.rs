use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::flows::tests::{Ledger, detached, flow, step};
use crate::flows::{Change, Controller, FlowStatus, NewFlow};
use crate::tasks::{NewTask, TaskSummary};
use crate::{Store, SystemClock};

fn sweep_after(ledger: &Ledger, minutes: u64) {
    ledger.clock.advance(Duration::from_mins(minutes));
    ledger.with(|tx| Abandoned::find(tx, "workflows", |owner| owner == "alive")?.end(tx)).unwrap();
}

fn statuses(ledger: &Ledger, task: &Task) -> (TaskStatus, FlowStatus) {
    let task = task.clone();
    ledger.with(move |tx| {
        let flow = flows::get(tx, &task.parent_flow_id.unwrap()).unwrap();
        (tasks::get(tx, &task.task_id).unwrap().status, flow.status)
    })
}

#[test]
fn a_task_is_lost_with_its_process_and_only_then() {
    let ledger = Ledger::new();
    let [alive, dead] = ledger.with(|tx| {
        ["alive", "dead"].map(|owner| {
            tasks::create(tx, NewTask { execution_owner: Some(owner.into()), running: true, ..detached() })
                .unwrap()
        })
    });
    sweep_after(&ledger, 0);
    assert_eq!(statuses(&ledger, &dead), (TaskStatus::Lost, FlowStatus::Lost));
    sweep_after(&ledger, 100 * 60);
    assert_eq!(statuses(&ledger, &alive), (TaskStatus::Running, FlowStatus::Running));
}

#[test]
fn an_outside_controller_has_five_minutes_to_honour_a_cancel() {
    let ledger = Ledger::new();
    let task = ledger.with(|tx| {
        flow(tx, "a");
        let task = flows::run_task(tx, "a", step()).unwrap();
        flows::cancel(tx, "a").unwrap();
        task
    });
    sweep_after(&ledger, 4);
    assert_eq!(statuses(&ledger, &task), (TaskStatus::Running, FlowStatus::Queued));
    sweep_after(&ledger, 1);
    assert_eq!(statuses(&ledger, &task), (TaskStatus::Cancelled, FlowStatus::Cancelled));
}

#[test]
fn a_silent_task_is_lost_unless_its_flow_is_recovered_elsewhere() {
    let ledger = Ledger::new();
    let [outside, own] = ledger.with(|tx| {
        ["reports", "workflows"].map(|controller| {
            let flow = flows::create(tx, NewFlow::new(controller, "goal")).unwrap();
            flows::run_task(tx, &flow.flow_id, step()).unwrap()
        })
    });
    sweep_after(&ledger, 24 * 60);
    assert_eq!(
        (statuses(&ledger, &outside).0, statuses(&ledger, &own).0),
        (TaskStatus::Lost, TaskStatus::Running)
    );
}

#[test]
fn only_what_ended_long_ago_is_pruned() {
    let ledger = Ledger::new();
    ledger.with(|tx| {
        for id in ["old", "blocked", "ends-late", "busy-child"] {
            flow(tx, id);
        }
        let children = [flows::run_task(tx, "old", step()), flows::run_task(tx, "blocked", step())];
        for task in children.into_iter().chain([tasks::create(tx, step())]) {
            tasks::finish(tx, &task.unwrap().task_id, Ending::succeeded("done")).unwrap();
        }
        flows::run_task(tx, "busy-child", step()).unwrap();
        for (id, change) in
            [("old", Change::finish()), ("busy-child", Change::fail()), ("blocked", Change::block())]
        {
            flows::update(tx, id, 0, change).unwrap();
        }
    });
    ledger.clock.advance(Duration::from_hours(8 * 24));
    ledger.with(|tx| {
        flows::update(tx, "ends-late", 0, Change::finish()).unwrap();
        assert_eq!(Expired::find(tx, Period::days(9), 10).unwrap(), Expired::default());
        let expired = Expired::find(tx, Period::days(7), 10).unwrap();
        assert_eq!((&expired.flows, expired.task_count(tx).unwrap()), (&vec!["old".to_owned()], 2));
        expired.delete(tx).unwrap();
        assert_eq!((flows::find(tx, "old").unwrap(), TaskSummary::of_all(tx).unwrap().total), (None, 2));
    });
}

#[tokio::test]
async fn a_copy_holds_what_is_still_in_the_log_and_a_checkpoint_empties_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let store = Store::open(&path("state.sqlite"), &[flows::SCHEMA], Arc::new(SystemClock)).unwrap();
    let flow = store.write(|tx| flows::create(tx, NewFlow::new("reports", "goal"))).await.unwrap();

    copy_database(&store, &path("it's a copy")).await.unwrap();
    assert_eq!(Controller::open(&path("it's a copy")).unwrap().lookup("reports").await.unwrap(), flow);

    let log_size = || path("state.sqlite-wal").metadata().unwrap().len();
    assert_ne!(log_size(), 0);
    checkpoint(&store, Checkpoint::Truncate).await.unwrap();
    assert_eq!(log_size(), 0);
}
