use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::{Period, Store};

use super::{Scheduler, spec, time};
use crate::RunState::{AtGate, Cancelled, Error, Missed, Ok as Done, Queued, Running, Skipped, Waiting};
use crate::{Notice, SCHEMA, backfill, jobs, run_now, runs};

const START: &str = "2027-01-04T00:00:00Z";

fn hour(hours: u64) -> Timestamp {
    Period::hours(hours).after(time(START))
}

/// A scheduler with one hourly job, and that job's id.
async fn hourly(mut policy: Value) -> (Scheduler, String) {
    let scheduler = Scheduler::at(START);
    policy["every"] = "1h".into();
    let id = scheduler.add(policy).await;
    (scheduler, id)
}

#[tokio::test]
async fn a_timer_that_wakes_late_still_finds_its_slot() {
    let (scheduler, _) = hourly(json!({"catch_up": "none"})).await;
    assert_eq!(scheduler.drain(time("2027-01-04T00:59:59.999Z")).await, []);
    assert_eq!(scheduler.drain(time("2027-01-04T01:00:00.007Z")).await, [hour(1)]);
}

#[tokio::test]
async fn a_restart_does_not_repeat_the_last_slot() {
    let (mut scheduler, _) = hourly(json!({})).await;
    assert_eq!(scheduler.drain(hour(1)).await, [hour(1)]);
    scheduler.awake_since = time("2027-01-04T01:30Z");
    assert_eq!(scheduler.drain(scheduler.awake_since).await, []);
}

#[tokio::test]
async fn an_outage_is_one_record_and_the_policy_says_what_still_runs() {
    for (policy, ran, missed) in [
        (json!({}), vec![100], 99),
        (json!({"catch_up": "all", "catch_up_window": "3h"}), vec![98, 99, 100], 97),
        (json!({"catch_up": "none"}), vec![], 100),
        (json!({"catch_up_window": "1s"}), vec![], 100),
    ] {
        let (mut scheduler, id) = hourly(policy).await;
        scheduler.awake_since = Period::seconds(5).after(hour(100));
        assert_eq!(
            scheduler.drain(scheduler.awake_since).await,
            ran.into_iter().map(hour).collect::<Vec<_>>()
        );
        let outage = scheduler.history(&id).await.remove(0);
        assert_eq!(
            (outage.state, outage.slots, outage.slot, outage.last_slot),
            (Missed, missed, hour(1), hour(missed))
        );
        assert!(outage.reason.unwrap().contains("stopped or asleep"));
    }
}

#[tokio::test]
async fn overlap_decides_what_a_slot_does_beside_a_running_one() {
    for (overlap, second) in [("skip", Skipped), ("queue", Queued), ("replace", Queued), ("allow", Running)] {
        let (scheduler, id) = hourly(json!({"overlap": overlap})).await;
        let (first, _) = scheduler.tick(hour(1)).await;
        let (_, notices) = scheduler.tick(hour(2)).await;
        assert_eq!(scheduler.states(&id).await, [(Running, 1), (second, 1)], "{overlap}");
        assert_eq!(notices == [Notice::Cancel { work_id: first[0].id.to_string() }], overlap == "replace");
        scheduler.set_state(&first, Cancelled).await;
        assert_eq!(scheduler.drain(hour(2)).await.len(), usize::from(second == Queued));
    }
}

#[tokio::test]
async fn a_run_in_back_off_is_still_going() {
    for (overlap, second) in [("skip", Skipped), ("queue", Queued)] {
        let (scheduler, id) = hourly(json!({"overlap": overlap})).await;
        scheduler.set_state(&scheduler.tick(hour(1)).await.0, Waiting).await;
        scheduler.tick(hour(2)).await;
        assert_eq!(scheduler.states(&id).await, [(Waiting, 1), (second, 1)]);
    }
}

#[tokio::test]
async fn a_failed_run_releases_its_job() {
    let (scheduler, _) = hourly(json!({})).await;
    scheduler.set_state(&scheduler.tick(hour(1)).await.0, Error).await;
    assert_eq!(scheduler.drain(hour(2)).await, [hour(2)]);
}

#[tokio::test]
async fn gates_hold_up_no_slot_until_twenty_are_unanswered() {
    let (scheduler, id) = hourly(json!({})).await;
    for slot in 1..=20 {
        let (started, _) = scheduler.tick(hour(slot)).await;
        assert_eq!(started.len(), 1);
        scheduler.set_state(&started, AtGate).await;
    }
    assert_eq!(scheduler.tick(hour(21)).await, (vec![], vec![Notice::TooManyGates]));
    scheduler.set_state(&scheduler.history(&id).await[..1], Done).await;
    assert_eq!(scheduler.drain(hour(22)).await, [hour(22)]);
}

#[tokio::test]
async fn a_slow_job_leaves_places_for_others() {
    let (mut scheduler, slow) = hourly(json!({"overlap": "allow"})).await;
    scheduler.concurrency = 4;
    for slot in 1..=6 {
        scheduler.tick(hour(slot)).await;
    }
    for _ in 0..3 {
        scheduler.add(json!({"every": "1h"})).await;
    }
    let (started, _) = scheduler.tick(hour(7)).await;
    assert_eq!(started.iter().map(|run| run.job_id == slow).collect::<Vec<_>>(), [false, false]);
}

#[tokio::test]
async fn a_staggered_job_starts_late_for_its_own_slot() {
    let (scheduler, id) = hourly(json!({"stagger": "50m", "catch_up": "none"})).await;
    let start = scheduler.write(move |tx| jobs::get(tx, &id)).await.unwrap().next_start().unwrap();
    assert_eq!(scheduler.drain(crate::plan::INSTANT.before(start)).await, []);
    assert_eq!(scheduler.drain(start).await, [hour(1)]);
}

#[tokio::test]
async fn a_clock_set_forward_and_back_neither_doubles_nor_loses_a_slot() {
    let (scheduler, id) = hourly(json!({})).await;
    assert_eq!(scheduler.drain(hour(1)).await, [hour(1)]);
    assert_eq!(scheduler.drain(hour(4)).await, [hour(4)]);
    let mut ran = Vec::new();
    for slot in 0..=5 {
        ran.extend(scheduler.drain(hour(slot)).await);
    }
    assert_eq!(ran, [hour(2), hour(3), hour(5)]);
    assert_eq!(scheduler.states(&id).await, [(Done, 1); 5]);
}

#[tokio::test]
async fn a_pruned_slot_does_not_run_again_when_the_clock_is_set_back() {
    let (scheduler, id) = hourly(json!({})).await;
    for slot in 1..=3 {
        scheduler.drain(hour(slot)).await;
    }
    assert_eq!(scheduler.write(|tx| runs::prune(tx, hour(9))).await, 2);
    for slot in 0..=3 {
        assert_eq!(scheduler.drain(hour(slot)).await, []);
    }
    assert_eq!(scheduler.states(&id).await, [(Done, 1)]);
}

#[tokio::test]
async fn an_edit_keeps_the_anchor_and_a_pause_has_no_slots() {
    let (scheduler, id) = hourly(json!({})).await;
    scheduler.clock.set(time("2027-01-04T00:20Z"));
    scheduler
        .change(&id, |tx, job| {
            jobs::update(tx, job, spec(json!({"every": "1h", "overlap": "queue"}), tx.now()))
        })
        .await;
    assert_eq!(scheduler.drain(hour(1)).await, [hour(1)]);
    scheduler.change(&id, |tx, job| jobs::set_enabled(tx, job, false)).await;
    assert_eq!(scheduler.drain(hour(5)).await, []);
    scheduler.change(&id, |tx, job| jobs::set_enabled(tx, job, true)).await;
    assert_eq!(scheduler.drain(hour(6)).await, [hour(6)]);
    assert_eq!(scheduler.states(&id).await, [(Done, 1); 2]);
}

#[tokio::test]
async fn a_manual_run_keeps_the_next_slot_and_does_not_overlap() {
    let (scheduler, _) = hourly(json!({})).await;
    let manual = || scheduler.write(|tx| run_now(tx, &jobs::list(tx)?[0]));
    assert!(manual().await.is_some());
    assert_eq!(manual().await, None);
    assert_eq!(scheduler.drain(hour(0)).await, [hour(0)]);
    assert_eq!(scheduler.drain(hour(1)).await, [hour(1)]);
}

#[tokio::test]
async fn a_backfill_runs_only_the_slots_that_did_not_succeed() {
    let (scheduler, _) = hourly(json!({})).await;
    scheduler.drain(hour(1)).await;
    scheduler.drain(hour(4)).await;
    let backfill =
        || scheduler.write(|tx| Ok(backfill::enqueue(tx, &jobs::list(tx)?[0], hour(0), hour(9)).unwrap()));
    assert_eq!((backfill().await.len(), backfill().await.len()), (3, 0));
    assert_eq!(scheduler.drain(hour(4)).await, [hour(0), hour(2), hour(3)]);
}

#[tokio::test]
async fn a_one_shot_job_can_remove_itself_and_leave_its_history() {
    let scheduler = Scheduler::at(START);
    let mut once = spec(json!({"at": "2027-01-04T01:00Z"}), hour(0));
    once.delete_after_run = true;
    let id = scheduler.write(|tx| jobs::add(tx, once, true)).await.id;
    assert_eq!(scheduler.drain(hour(2)).await, [hour(1)]);
    assert_eq!(scheduler.write(jobs::list).await, []);
    assert_eq!(scheduler.states(&id).await, [(Done, 1)]);
}

#[tokio::test]
async fn an_unreadable_job_stops_no_other() {
    let (scheduler, broken) = hourly(json!({})).await;
    scheduler.add(json!({"every": "1h"})).await;
    scheduler.write(move |tx| tx.run("UPDATE cron_jobs SET spec = '{}' WHERE id = ?1", [broken])).await;
    assert_eq!(scheduler.drain(hour(1)).await, [hour(1)]);
}

#[tokio::test]
async fn two_schedulers_on_one_store_start_each_slot_once() {
    let folder = tempfile::tempdir().unwrap();
    let base = Scheduler::at(START);
    let open = || Store::open(&folder.path().join("state.sqlite"), &[SCHEMA], Arc::new(base.clock.clone()));
    let [one, two] = [(); 2].map(|()| Scheduler { store: open().unwrap(), ..base.clone() });
    for _ in 0..100 {
        one.add(json!({"every": "1h"})).await;
    }
    for slot in 1..=3 {
        let (first, second) = tokio::join!(one.drain(hour(slot)), two.drain(hour(slot)));
        assert_eq!([first, second].concat(), [hour(slot); 100]);
    }
}
