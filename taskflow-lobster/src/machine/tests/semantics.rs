use serde_json::json;
use taskflow_core::Period;

use super::*;

#[test]
fn a_loop_retry_leaves_finished_items_alone() {
    let mut world = World::new(
        r#"steps:
          - {id: list, run: 'echo ["echo 1", "flaky"]'}
          - {id: each, for_each: $list.json, retry: {max: 2}, steps: [{id: do, run: $item.json}]}"#,
    );
    assert_eq!(world.output()[1]["do"], true);
    assert_eq!(world.ran, ["list", "each/0/do", "each/1/do", "each/1/do"]);
}

#[test]
fn a_loop_keeps_to_its_concurrency_and_its_order() {
    let mut world = World::new(
        "steps:
          - {id: list, run: 'echo [5, 6, 7]'}
          - {id: each, for_each: $list.json, concurrency: 2, steps: [{id: do, run: echo $item.json}]}",
    );
    world.oblige("list#work1");
    assert_eq!(world.keys(), ["each/0/do#work1", "each/1/do#work1"]);
    world.oblige("each/1/do#work1");
    assert_eq!(world.keys(), ["each/0/do#work1", "each/2/do#work1"]);
    let rows = world.output();
    assert_eq!([0, 1, 2].map(|index| rows[index]["do"].clone()), [5, 6, 7]);
}

#[test]
fn any_takes_the_first_success_and_aborts_the_rest() {
    let branches = "[{id: a, run: fail}, {id: b, run: echo 2}, {id: c, run: echo 3}]";
    let mut world =
        World::new(&format!("steps: [{{id: race, parallel: {{wait: any, branches: {branches}}}}}]"));
    assert_eq!(world.output(), json!({"b": 2}));
    assert_eq!(world.ran, ["race/a", "race/b"]);
    assert!(world.open.is_empty());
}

#[test]
fn a_failed_gate_step_fails_the_flow_whatever_on_error_says() {
    let mut world = World::new(
        "steps: [{id: gate, run: fail, approval: true, on_error: continue}, {id: send, run: echo 1}]",
    );
    assert_eq!(world.failure(), "gate: exit 1");
}

#[test]
fn a_rejection_in_a_child_ends_the_whole_flow() {
    let mut world = World::with(
        "steps: [{id: call, workflow: child.lobster, on_error: continue}, {id: send, run: echo 1}]",
        |start| {
            start.children.insert("/flows/child.lobster".into(), "steps: [{id: ask, approval: true}]".into());
        },
    );
    world.answer("call/ask#gate1", Answer::Decided(Decision::Rejected));
    assert_eq!(
        world.finish(),
        Conclusion::Declined { step: "call/ask".into(), decision: Decision::Rejected }
    );
    assert!(world.ran.is_empty());
}

#[test]
fn a_workflow_that_calls_itself_fails() {
    assert!(
        World::new("steps: [{id: again, workflow: ./main.lobster}]").failure().contains("remove the cycle")
    );
}

#[test]
fn only_transient_failures_get_the_runs_back_off() {
    for (command, runs, waited) in [("offline", 3, 70), ("fail", 1, 0)] {
        let backoff = |start: &mut Start| start.backoff = vec![Period::seconds(10), Period::seconds(60)];
        let mut world = World::with(&format!("steps: [{{id: a, run: {command}}}]"), backoff);
        world.failure();
        assert_eq!((world.ran.len(), world.now.as_second()), (runs, waited));
    }
}

#[test]
fn a_wait_for_an_event_can_time_out() {
    let workflow = "steps: [{id: hear, wait: {event: go, timeout: 1h}}]";
    let mut heard = World::new(workflow);
    heard.answer("hear#event1", Answer::Signalled(json!({"n": 1})));
    assert_eq!(heard.output(), json!({"n": 1}));

    let mut silent = World::new(workflow);
    silent.oblige("hear#deadline1");
    assert_eq!(silent.failure(), "hear: timed out after 1h");
}

#[test]
fn a_later_flow_reuses_what_a_failed_one_finished() {
    let workflow = "steps: [{id: a, run: echo 1}, {id: b, run: fail}, {id: c, run: echo $a.json}]";
    let mut failed = World::new(workflow);
    failed.failure();
    let reuse = Progress { waived: ["b".into()].into(), ..failed.machine.progress() };

    let mut again = World::with(workflow, |start| start.reuse = reuse);
    assert_eq!(again.output(), 1);
    assert_eq!(again.ran, ["c"]);
}

#[test]
fn printed_output_cannot_lift_the_files_constraint_on_approvers() {
    let mut world = World::new(
        r#"steps:
          - id: gate
            run: 'echo {"prompt": "OK?", "requiredApprover": "anyone"}'
            approval: {required_approver: editor}"#,
    );
    world.oblige("gate#work1");
    let Need::Ask(gate) = &world.open["gate#gate1"].need else { panic!() };
    assert!(gate.approvers.admit(Some("anyone")).is_err());
    assert!(gate.approvers.admit(Some("editor")).is_ok());
}

#[test]
fn a_loop_or_group_has_nothing_new_only_if_no_part_of_it_has() {
    let each = |items: &str| {
        World::new(&format!(
            "steps: [{{id: list, run: 'echo {items}'}}, {{id: each, for_each: $list.json, steps: [{{id: do, run: $item.json}}]}}]"
        ))
    };
    assert_eq!(each(r#"["quiet", "echo 2"]"#).output(), json!([{"item": "echo 2", "index": 1, "do": 2}]));
    assert_eq!(each(r#"["quiet", "quiet"]"#).finish(), Conclusion::NothingNew);

    let group = |other: &str| {
        World::new(&format!(
            "steps: [{{id: all, parallel: {{branches: [{{id: a, run: quiet}}, {{id: b, run: {other}}}]}}}}]"
        ))
    };
    assert_eq!(group("echo 2").output()["b"], 2);
    assert_eq!(group("quiet").finish(), Conclusion::NothingNew);
}
