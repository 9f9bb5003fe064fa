use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::tasks::{DeliveryStatus, Ending, Runtime, TaskFilter, TaskStatus, TaskSummary};
use crate::{ManualClock, Store};

/// A database in memory, with a clock that the test moves.
pub(crate) struct Ledger {
    pub store: Store,
    pub clock: ManualClock,
}

impl Ledger {
    pub fn new() -> Self {
        let clock = ManualClock::new("2026-04-24T12:00:00.000123Z".parse().unwrap());
        Self { store: Store::in_memory(&[SCHEMA], Arc::new(clock.clone())).unwrap(), clock }
    }

    pub fn with<T: Send + 'static>(&self, run: impl FnOnce(&Tx) -> T + Send + 'static) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(self.store.write(|tx| Ok::<_, FlowError>(run(tx)))).unwrap()
    }
}

pub(crate) fn flow(tx: &Tx, flow_id: &str) -> Flow {
    create(tx, NewFlow { flow_id: flow_id.into(), ..NewFlow::new("reports", "Weekly report") }).unwrap()
}

pub(crate) fn step() -> NewTask {
    NewTask::running(Runtime::Cli, "collect")
}

pub(crate) fn detached() -> NewTask {
    NewTask { owner_key: "session:research".into(), ..NewTask::new(Runtime::Subagent, "Research rates") }
}

#[test]
fn a_flow_needs_a_goal_and_a_controller() {
    Ledger::new().with(|tx| {
        for new in [NewFlow::new("reports", " "), NewFlow::new("", "Weekly report")] {
            assert_eq!(create(tx, new).unwrap_err().code(), "invalid_request");
        }
    });
}

#[test]
fn json_has_openclaws_shape_and_tells_null_from_absent() {
    Ledger::new().with(|tx| {
        flow(tx, "a");
        update(tx, "a", 0, Change::fail().because("All sources stale")).unwrap();
        let time = 1_777_032_000_000_i64;
        let expected = json!({
            "flowId": "a", "syncMode": "managed", "ownerKey": "reports", "controllerId": "reports",
            "revision": 1, "status": "failed", "notifyPolicy": "done_only", "goal": "Weekly report",
            "blockedSummary": "All sources stale", "waitJson": null,
            "createdAt": time, "updatedAt": time, "endedAt": time,
        });
        assert_eq!(json!(get(tx, "a").unwrap()), expected);
    });
}

#[test]
fn a_stale_write_gets_the_current_record() {
    Ledger::new().with(|tx| {
        flow(tx, "a");
        let waiting = update(tx, "a", 0, Change::wait().waiting_for(json!({"kind": "approval"}))).unwrap();
        let conflict = update(tx, "a", 0, Change::finish()).unwrap_err();
        assert_eq!((conflict.code(), conflict.current()), ("revision_conflict", Some(&waiting)));
    });
}

#[test]
fn resuming_clears_the_block_and_keeps_the_state() {
    Ledger::new().with(|tx| {
        flow(tx, "a");
        update(tx, "a", 0, Change::block().by_task("t").because("login").with_state(json!(7))).unwrap();
        let flow = update(tx, "a", 1, Change::resume()).unwrap();
        assert_eq!((flow.blocked_task_id, flow.blocked_summary, flow.state), (None, None, Some(json!(7))));
    });
}

#[test]
fn children_inherit_the_owner_and_origin() {
    Ledger::new().with(|tx| {
        let origin = Some(json!({"channel": "slack"}));
        let flow =
            create(tx, NewFlow { requester_origin: origin.clone(), ..NewFlow::new("c", "g") }).unwrap();
        let task = run_task(tx, &flow.flow_id, detached()).unwrap();
        assert_eq!((task.owner_key.as_str(), &task.requester_origin), ("c", &origin));
        assert_eq!(tasks::of_flow(tx, &flow.flow_id).unwrap(), [task]);
        assert_eq!(get(tx, &flow.flow_id).unwrap(), flow);
    });
}

#[test]
fn a_cancel_refuses_new_children_and_waits_for_the_active_ones() {
    Ledger::new().with(|tx| {
        flow(tx, "a");
        let child = run_task(tx, "a", step()).unwrap();
        assert!(!tasks::should_stop(tx, &child.task_id).unwrap());
        assert_eq!(cancel(tx, "a").unwrap().status, FlowStatus::Queued);
        assert!(tasks::should_stop(tx, &child.task_id).unwrap());
        assert_eq!(run_task(tx, "a", step()).unwrap_err().code(), "cancel_requested");

        tasks::finish_and_settle(tx, &child.task_id, Ending::succeeded("done")).unwrap();
        assert_eq!(get(tx, "a").unwrap().status, FlowStatus::Cancelled);
        assert_eq!(cancel(tx, "a").unwrap_err().code(), "terminal");
    });
}

#[test]
fn a_finished_task_keeps_its_outcome_and_log() {
    Ledger::new().with(|tx| {
        let id = tasks::create(tx, step()).unwrap().task_id;
        let ending =
            Ending { log: Some("no route".into()), ..Ending::with_error(TaskStatus::Failed, "exit 1") };
        let failed = tasks::finish(tx, &id, ending).unwrap();
        assert_eq!(tasks::finish(tx, &id, Ending::succeeded("late")).unwrap_err().code(), "terminal");
        assert_eq!(tasks::get(tx, &id).unwrap(), failed);
        tasks::set_notify_policy(tx, &id, NotifyPolicy::DoneOnly).unwrap();
        assert_eq!(tasks::log(tx, &id).unwrap().unwrap(), "no route");
    });
}

#[test]
fn only_owned_detached_deliverable_tasks_are_mirrored() {
    Ledger::new().with(|tx| {
        for plain in [
            NewTask { runtime: Runtime::Cli, ..detached() },
            NewTask { runtime: Runtime::Cron, ..detached() },
            NewTask { owner_key: String::new(), ..detached() },
            NewTask { delivery_status: DeliveryStatus::NotApplicable, ..detached() },
        ] {
            assert_eq!(tasks::create(tx, plain).unwrap().parent_flow_id, None);
        }
        let mirror = get(tx, &tasks::create(tx, detached()).unwrap().parent_flow_id.unwrap()).unwrap();
        assert_eq!((mirror.goal.as_str(), mirror.controller_id), ("Research rates", None));
        assert_eq!(update(tx, &mirror.flow_id, 0, Change::finish()).unwrap_err().code(), "not_managed");
    });
}

#[test]
fn a_mirror_follows_its_task_to_the_end() {
    Ledger::new().with(|tx| {
        for (ended, mirrored) in [
            (TaskStatus::Succeeded, FlowStatus::Succeeded),
            (TaskStatus::Failed, FlowStatus::Failed),
            (TaskStatus::TimedOut, FlowStatus::Failed),
            (TaskStatus::Cancelled, FlowStatus::Cancelled),
            (TaskStatus::Lost, FlowStatus::Lost),
        ] {
            let task = tasks::create(tx, detached()).unwrap();
            let mirror = || get(tx, task.parent_flow_id.as_ref().unwrap()).unwrap();
            tasks::start(tx, &task.task_id, None).unwrap();
            assert_eq!(mirror().status, FlowStatus::Running);
            let task = tasks::finish(tx, &task.task_id, Ending::new(ended)).unwrap();
            assert_eq!((mirror().status, mirror().ended_at), (mirrored, task.ended_at));
        }
    });
}

#[test]
fn a_mirror_is_blocked_until_the_result_is_delivered() {
    Ledger::new().with(|tx| {
        let requester_origin = Some(json!({"to": "slack:C0OPS"}));
        let task = tasks::create(tx, NewTask { requester_origin, ..detached() }).unwrap();
        let mirror = || get(tx, task.parent_flow_id.as_ref().unwrap()).unwrap();
        tasks::finish(tx, &task.task_id, Ending::succeeded("calm")).unwrap();
        assert_eq!(mirror().status, FlowStatus::Waiting);
        tasks::set_delivery(tx, &task.task_id, DeliveryStatus::Failed).unwrap();
        assert_eq!((mirror().status, mirror().ended_at), (FlowStatus::Blocked, None));
        let blocked = TaskFilter { blocked: true, ..TaskFilter::default() };
        assert_eq!(tasks::list(tx, &blocked, Window::default()).unwrap().items.len(), 1);
        tasks::set_delivery(tx, &task.task_id, DeliveryStatus::Delivered).unwrap();
        assert_eq!(mirror().status, FlowStatus::Succeeded);
    });
}

#[test]
fn lookup_takes_an_id_a_unique_prefix_or_an_owner() {
    Ledger::new().with(|tx| {
        for id in ["ab", "abc1", "abd2"] {
            flow(tx, id);
        }
        update(tx, "abd2", 0, Change::finish()).unwrap();
        for (token, id) in [("ab", "ab"), ("ABD", "abd2"), ("reports", "abc1")] {
            assert_eq!(lookup(tx, token).unwrap().flow_id, id);
        }
        assert!(matches!(lookup(tx, "a"), Err(FlowError::Ambiguous { .. })));
        for token in ["", "%", "z"] {
            assert_eq!(lookup(tx, token).unwrap_err().code(), "not_found");
        }
    });
}

#[test]
fn lists_are_newest_first_and_say_where_they_go_on() {
    let ledger = Ledger::new();
    ledger.with(|tx| ["b", "c"].map(|id| flow(tx, id)));
    ledger.clock.set("2026-04-01T00:00:00Z".parse().unwrap());
    ledger.with(|tx| {
        flow(tx, "a");
        let page = |offset| {
            let page = list(tx, &FlowFilter::default(), Window { limit: 2, offset }).unwrap();
            (page.items.into_iter().map(|flow| flow.flow_id).collect::<String>(), page.next_offset)
        };
        assert_eq!([page(0), page(2)], [("cb".into(), Some(2)), ("a".into(), None)]);
    });
}

#[test]
fn every_task_filter_agrees_with_the_summary() {
    use strum::VariantArray;
    Ledger::new().with(|tx| {
        for &runtime in Runtime::VARIANTS {
            for &status in TaskStatus::VARIANTS {
                let task = tasks::create(tx, NewTask::new(runtime, "work")).unwrap();
                tasks::finish(tx, &task.task_id, Ending::new(status)).unwrap();
            }
        }
        let summary = TaskSummary::of_all(tx).unwrap();
        assert_eq!((summary.total, summary.active, summary.failures), (28, 8, 12));
        let count = |status, runtime| {
            tasks::list(tx, &TaskFilter { status, runtime, blocked: false }, Window::default())
                .unwrap()
                .items
                .len()
        };
        for (&status, &in_status) in &summary.by_status {
            assert_eq!(count(Some(status), None), in_status as usize);
            for (&runtime, &in_runtime) in &summary.by_runtime {
                assert_eq!(count(None, Some(runtime)), in_runtime as usize);
                assert_eq!(count(Some(status), Some(runtime)), 1);
            }
        }
    });
}

#[test]
fn times_stay_in_order_when_the_clock_is_set_back() {
    let ledger = Ledger::new();
    let created = ledger.with(|tx| flow(tx, "a")).created_at;
    ledger.clock.set(created - Duration::from_hours(1));
    assert_eq!(ledger.with(|tx| update(tx, "a", 0, Change::finish())).unwrap().ended_at, Some(created));
}

fn any_change() -> impl Strategy<Value = Option<Change>> {
    let live = [Change::progress(), Change::queue(), Change::resume(), Change::wait(), Change::block()];
    let ending = [Change::finish(), Change::fail(), Change::lose(), Change::request_cancel()];
    prop::option::of(prop::sample::select([&live[..], &live, &ending].concat()))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: prop::test_runner::RngSeed::Fixed(4),
        ..ProptestConfig::default()
    })]

    /// `None` stands for an attempt to settle a cancel.
    #[test]
    fn no_history_reopens_a_flow_or_undoes_a_cancel(history in prop::collection::vec(any_change(), 1..16)) {
        Ledger::new().with(|tx| {
            let mut before = flow(tx, "a");
            for change in history {
                let written = match change {
                    Some(change) => update(tx, "a", before.revision, change),
                    None => settle_cancel(tx, "a"),
                };
                let after = get(tx, "a").unwrap();
                assert_eq!(&after, written.as_ref().unwrap_or(&before));
                assert!(after == before || (after.revision == before.revision + 1 && !before.status.is_final()));
                assert_eq!(after.ended_at.is_some(), after.status.is_final());
                if before.cancel_requested_at.is_some() {
                    assert_eq!(after.cancel_requested_at, before.cancel_requested_at);
                    assert!([before.status, FlowStatus::Cancelled].contains(&after.status));
                }
                before = after;
            }
        });
    }
}
