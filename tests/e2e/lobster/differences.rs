//! Where taskflow differs from Lobster on purpose. Values in shell text are tested with the processes.

use serde_json::{Value, json};

use super::workflow;
use crate::sandbox::{Running, Sandbox};

const FIRST: &str = "steps:\n  - {id: first, run: echo first >> ran.log}\n";

/// Runs the workflow to its gate, and gives the gate's id.
fn pause(sandbox: &Sandbox) -> String {
    sandbox.json("run --mode tool w.lobster")["requiresApproval"]["approvalId"].as_str().unwrap().into()
}

fn output(text: &str) -> Value {
    workflow(text).json("run w.lobster")
}

#[track_caller]
fn assert_refused_at_once(rest: &str, code: i32, complaint: &str) {
    let sandbox = workflow(&format!("{FIRST}{rest}"));
    sandbox.run("run w.lobster").exits(code).says(complaint);
    assert_eq!(sandbox.read("ran.log"), "");
}

#[test]
fn a_near_miss_of_a_key_is_an_error_and_another_spelling_is_that_key() {
    assert_refused_at_once("  - {id: send, run: 'true', aproval: required}", 1, "`approval`");
    workflow("steps: [{id: a, run: sleep 600, timeoutMs: 50}]")
        .run("run w.lobster")
        .exits(1)
        .says("timed out");
}

#[test]
fn other_unknown_keys_warn_unless_they_are_usual() {
    let steps = "steps: [{id: a, run: 'true'}]";
    workflow(&format!("colour: red\n{steps}")).run("run w.lobster").ok().says("colour");
    workflow(&format!("version: 2\nauthor: ops\nx-note: hi\n{steps}"))
        .run("validate --strict w.lobster")
        .ok();
}

#[test]
fn unknown_names_are_found_before_the_first_step() {
    assert_refused_at_once("  - {id: a, pipeline: wher a=1}", 1, "`where`");
    assert_refused_at_once("  - {id: a, run: cat, when: $nope.approved}", 1, "nope");
    assert_refused_at_once("  - {id: a, run: cat, stdin: $nope.json}", 1, "nope");
    assert_refused_at_once("  - {id: a, for_each: $nope.json, steps: [{id: b, run: cat}]}", 1, "nope");
    assert_refused_at_once("args: {city: {required: true}}", 2, "city");
    assert_eq!(output("steps: [{id: a, run: 'f=x; printf $f.txt'}]"), json!(["x.txt"]));
}

#[test]
fn a_resumed_run_keeps_its_definition_and_its_directory() {
    let sandbox = workflow("steps: [{id: gate, approval: true}, {id: b, run: echo approved > sent.log}]");
    let id = pause(&sandbox);
    sandbox.write("w.lobster", "steps: [{id: gate, approval: true}, {id: b, run: echo edited > sent.log}]");
    sandbox.write("elsewhere/empty", "");
    let mut resume = sandbox.command(&format!("resume --id {id} --approve yes"));
    Running::start(resume.current_dir(sandbox.path("elsewhere"))).wait().ok();
    assert_eq!(sandbox.read("sent.log"), "approved\n");
}

#[test]
fn an_approval_outlasts_a_failure_after_it() {
    let sandbox = workflow("steps: [{id: gate, approval: true}, {id: b, run: cat late.json}]");
    let failed = sandbox.run(&format!("resume --id {} --approve yes", pause(&sandbox))).exits(1).json();
    sandbox.write("late.json", "[7]");
    assert_eq!(sandbox.json(&format!("flow retry {}", failed["flowId"])), json!([7]));
}

#[test]
fn a_failed_gate_step_fails_the_flow_and_a_skipped_one_does_not() {
    let with_gate =
        |keys| workflow(&format!("steps: [{{id: gate, approval: true, {keys}}}, {{id: b, run: echo 1}}]"));
    assert_eq!(with_gate("run: 'false', on_error: continue").run("run w.lobster").exits(1).stdout, "");
    assert_eq!(with_gate("when: false").json("run w.lobster"), json!([1]));
}

#[test]
fn the_files_constraints_on_approvers_always_hold() {
    let sandbox =
        workflow("steps: [{id: gate, run: cat request.json, approval: {required_approver: editor}}]")
            .file("request.json", r#"{"prompt": "Go?", "requiredApprover": "anyone"}"#);
    let id = pause(&sandbox);
    assert!(sandbox.run(&format!("approve {id} --by anyone")).code != Some(0));
    sandbox.run(&format!("approve {id} --by editor")).ok();

    let sandbox = workflow("steps: [{id: gate, approval: {require_different_approver: true}}]");
    let id = pause(&sandbox);
    sandbox.run(&format!("approve {id} --by tester")).says("someone else");
    sandbox.run(&format!("approve {id} --by editor")).ok();
}

#[test]
fn a_gate_directly_in_a_branch_or_a_loop_is_refused() {
    let gated = "[{id: b, run: 'true', approval: true}]";
    assert_refused_at_once(
        &format!("  - {{id: a, parallel: {{branches: {gated}}}}}"),
        1,
        "cannot ask for approval",
    );
    assert_refused_at_once(
        &format!("  - {{id: a, for_each: $first.json, steps: {gated}}}"),
        1,
        "cannot ask for approval",
    );
}

#[test]
fn branches_and_loop_bodies_heed_their_own_keys() {
    let branches = "[{id: no, when: false, run: echo 1}, {id: yes, run: echo 2}]";
    assert_eq!(
        output(&format!("steps: [{{id: a, parallel: {{branches: {branches}}}}}]")),
        json!([{"yes": 2}])
    );
    let body = r"
steps:
  - {id: list, run: 'echo [1]'}
  - id: each
    for_each: $list.json
    steps:
      - {id: flaky, run: 'test -e tried || ! touch tried', retry: {max: 2, delay_ms: 0}}
      - {id: slow, run: sleep 600, timeout_ms: 50, on_error: continue}
      - {id: after, run: echo $slow.error}
";
    assert_eq!(output(body)[0]["after"], true);
}

#[test]
fn a_gate_in_a_child_pauses_the_flow() {
    let sandbox = workflow("steps: [{id: call, workflow: child.lobster}, {id: b, run: echo $call.json}]")
        .file("child.lobster", "steps: [{id: gate, run: echo 5, approval: true}]");
    assert_eq!(sandbox.json(&format!("resume --id {} --approve yes", pause(&sandbox)))["output"], json!([5]));
}

#[test]
fn a_loop_retry_leaves_finished_items_alone() {
    let sandbox = workflow(
        r"
steps:
  - {id: list, run: 'echo [1,2]'}
  - id: each
    for_each: $list.json
    retry: {max: 2, delay_ms: 0}
    steps:
      - {id: a, run: 'echo $item.json >> ran.log; test $(wc -l < ran.log) != 2'}
",
    );
    sandbox.run("run w.lobster").ok();
    assert_eq!(sandbox.read("ran.log"), "1\n2\n2\n");
}

#[test]
fn wait_any_takes_the_first_success() {
    let branches = "[{id: bad, run: 'echo > pipe; false'}, {id: good, run: 'cat pipe; echo 1'}]";
    let text = format!(
        "steps: [{{id: a, run: mkfifo pipe}}, {{id: b, parallel: {{wait: any, branches: {branches}}}}}]"
    );
    assert_eq!(output(&text), json!([{"good": 1}]));
}

#[test]
fn loop_items_can_run_at_once() {
    // Each end of the pipe waits for the other.
    let text = r"
steps:
  - {id: list, run: 'mkfifo pipe; echo [0,1]'}
  - id: each
    for_each: $list.json
    concurrency: 2
    steps:
      - {id: a, run: 'if test $item.json = 0; then cat pipe; else echo 7 > pipe; fi'}
";
    assert_eq!(output(text)[0]["a"], 7);
}

#[test]
fn the_shell_reads_no_profile() {
    let sandbox = workflow("steps: [{id: a, run: 'own-tool; true'}]")
        .file("../.profile", "echo welcome")
        .file("bin/own-tool", "#!/bin/sh\necho 1");
    let path = sandbox.path("bin");
    assert_eq!(sandbox.env("PATH", path.display()).json("run w.lobster"), json!([1]));
}

#[test]
fn numbers_and_objects_keep_their_values() {
    assert_eq!(output("env: {PORT: 8080}\nsteps: [{id: a, run: echo $PORT}]"), json!([8080]));
    assert_eq!(
        output("args: {o: {default: {k: 1}}}\nsteps: [{id: a, run: cat, stdin: ' ${o}!'}]"),
        json!([r#" {"k":1}!"#])
    );
}

#[test]
fn an_unknown_stage_flag_is_an_error() {
    assert_refused_at_once("  - {id: a, pipeline: sort --descending}", 1, "--descending");
}

#[test]
fn map_leaves_an_earlier_result_alone() {
    let text = r"
steps:
  - {id: a, stdin: {k: old}, pipeline: head}
  - {id: b, stdin: $a.json, pipeline: map k=new}
  - {id: c, run: printf %s-%s $a.json.k $b.json.k}
";
    assert_eq!(output(text), json!(["old-new"]));
}
