//! Killing taskflow, and sometimes its step too, at a chosen moment.

use rustix::process::{Signal, kill_process, kill_process_group};
use serde_json::json;

use crate::processes::{announced, flow, flow_id, wait_until_dead};
use crate::sandbox::{Running, Sandbox, eventually};

/// Runs until there is a file `go`, and exits with the status that is in it.
const SLOW: &str = r#"#!/bin/sh
echo slow >> ran.log
echo $1 > supervisor
echo $$ > step
until [ -s go ]; do [ -e step ] || exit; sleep 0.01; done
echo '{"answer": 42}'
exit $(cat go)
"#;

fn sandbox(idempotent: bool) -> Sandbox {
    let steps = json!([
        {"id": "first", "run": "echo first >> ran.log"},
        {"id": "slow", "run": "exec ./slow $PPID", "idempotent": idempotent},
        {"id": "last", "run": "echo last >> ran.log; tee result.json", "stdin": "$slow.json"},
    ]);
    Sandbox::new().file("slow", SLOW).file("flow.json", json!({"steps": steps}).to_string())
}

fn kill_in_slow_step(sandbox: &Sandbox, taskflow: Running) {
    announced(sandbox, "step");
    taskflow.stop(Signal::KILL);
}

/// As a power cut does.
fn kill_everything_in_slow_step(sandbox: &Sandbox, taskflow: Running) {
    kill_in_slow_step(sandbox, taskflow);
    kill_process(announced(sandbox, "supervisor"), Signal::KILL).unwrap();
    kill_process_group(announced(sandbox, "step"), Signal::KILL).unwrap();
    wait_until_dead(announced(sandbox, "step"));
    sandbox.write("go", "0");
}

fn retry(sandbox: &Sandbox, flags: &str) -> Running {
    sandbox.spawn(&format!("flow retry {} {flags}", flow_id(sandbox)))
}

fn wait_for_status(sandbox: &Sandbox, status: &str) {
    eventually(status, || (flow(sandbox)["status"] == status).then_some(()));
}

#[test]
fn a_step_that_ended_while_taskflow_was_dead_is_adopted() {
    let sandbox = sandbox(false);
    kill_in_slow_step(&sandbox, sandbox.spawn("run flow.json"));
    sandbox.write("go", "0");
    wait_until_dead(announced(&sandbox, "supervisor"));
    assert_eq!(retry(&sandbox, "").wait().ok().json(), json!([{"answer": 42}]));
    assert_eq!(sandbox.read("ran.log"), "first\nslow\nlast\n");
}

#[test]
fn a_running_step_is_adopted_with_its_exit_status_by_one_process() {
    let sandbox = sandbox(true);
    kill_in_slow_step(&sandbox, sandbox.spawn("run flow.json"));
    let rivals = [retry(&sandbox, ""), retry(&sandbox, "")];
    let loser = eventually("one to give way", || rivals.iter().position(Running::has_ended));
    sandbox.write("go", "7");
    for (index, rival) in rivals.into_iter().enumerate() {
        assert_eq!(rival.wait().stderr.contains("exited with status 7"), index != loser);
    }
    assert_eq!(sandbox.read("ran.log"), "first\nslow\n");
}

#[test]
fn a_step_that_died_too_blocks_the_flow_until_someone_decides() {
    for (flags, ran) in [("", "first\nslow\nslow\nlast\n"), ("--skip", "first\nslow\nlast\n")] {
        let sandbox = sandbox(false);
        kill_everything_in_slow_step(&sandbox, sandbox.spawn("run flow.json"));
        retry(&sandbox, "").wait().exits(1).says("`slow`").says("--skip");
        let blocked = flow(&sandbox);
        assert_eq!((&blocked["status"], &*sandbox.read("ran.log")), (&json!("blocked"), "first\nslow\n"));
        let task = sandbox.json(&format!("tasks show {} --json", blocked["blockedTaskId"].as_str().unwrap()));
        assert_eq!([&task["label"], &task["status"]], ["slow", "lost"]);

        retry(&sandbox, flags).wait().ok();
        assert_eq!((&flow(&sandbox)["status"], &*sandbox.read("ran.log")), (&json!("succeeded"), ran));
    }
}

#[test]
fn an_idempotent_step_that_died_too_runs_again() {
    let sandbox = sandbox(true);
    kill_everything_in_slow_step(&sandbox, sandbox.spawn("run flow.json"));
    assert_eq!(retry(&sandbox, "").wait().ok().json(), json!([{"answer": 42}]));
    assert_eq!(sandbox.read("ran.log"), "first\nslow\nslow\nlast\n");
}

#[test]
fn a_step_that_loses_its_supervisor_is_ended_before_the_flow_blocks() {
    let sandbox = sandbox(false);
    let run = sandbox.spawn("run flow.json --json");
    let step = announced(&sandbox, "step");
    kill_process(announced(&sandbox, "supervisor"), Signal::KILL).unwrap();
    assert_eq!(run.wait().exits(1).json()["error"]["type"], "blocked");
    wait_until_dead(step);
}

#[test]
fn continuing_a_flow_does_not_repeat_a_lost_step_that_nobody_was_asked_about() {
    let branches = json!([
        {"id": "once", "run": "echo $$ >> once; until [ -s go ] || [ ! -e once ]; do sleep 0.01; done"},
        {"id": "slow", "run": "exec ./slow $PPID", "idempotent": true},
    ]);
    let steps = json!([{"id": "both", "parallel": {"branches": branches}}]);
    let sandbox = sandbox(true).file("flow.json", json!({"steps": steps}).to_string());
    let run = sandbox.spawn("run flow.json");
    let (once, slow) = (announced(&sandbox, "once"), announced(&sandbox, "step"));
    kill_process(announced(&sandbox, "supervisor"), Signal::KILL).unwrap();
    eventually("`slow` to start again", || (announced(&sandbox, "step") != slow).then_some(()));
    eventually("both to be lost", || {
        sandbox.json("tasks list --status lost --json")["tasks"].get(1).map(drop)
    });
    run.stop(Signal::KILL);
    sandbox.write("go", "0");
    retry(&sandbox, "").wait().exits(1).says("once");
    assert_eq!((&flow(&sandbox)["status"], sandbox.read("once")), (&json!("blocked"), format!("{once}\n")));
}

#[test]
fn a_failed_flow_is_retried_as_a_new_one_that_reuses_finished_steps() {
    let sandbox = sandbox(false).file("go", "1");
    sandbox.run("run flow.json").exits(1);
    let failed = flow_id(&sandbox);
    sandbox.write("go", "0");
    assert_eq!(retry(&sandbox, "").wait().ok().json(), json!([{"answer": 42}]));
    assert_ne!(flow_id(&sandbox), failed);
    assert_eq!(sandbox.read("ran.log"), "first\nslow\nslow\nlast\n");
}

#[test]
fn a_daemon_continues_its_flows_however_it_was_stopped() {
    for signal in [Signal::KILL, Signal::TERM] {
        let sandbox = sandbox(false);
        let daemon = sandbox.serve("");
        sandbox.run("run flow.json --detach").ok();
        announced(&sandbox, "step");
        daemon.stop(signal);
        let _daemon = sandbox.serve("");
        sandbox.write("go", "0");
        wait_for_status(&sandbox, "succeeded");
        assert_eq!(sandbox.read("ran.log"), "first\nslow\nlast\n");
        assert_eq!(sandbox.read("result.json"), r#"{"answer":42}"#);
    }
}

#[test]
fn a_daemon_does_not_repeat_a_step_that_died_with_it() {
    let sandbox = sandbox(false);
    sandbox.run("run flow.json --detach").ok();
    kill_everything_in_slow_step(&sandbox, sandbox.serve(""));
    let _daemon = sandbox.serve("");
    wait_for_status(&sandbox, "blocked");
    retry(&sandbox, "--skip").wait().ok();
    wait_for_status(&sandbox, "succeeded");
    assert_eq!(sandbox.read("ran.log"), "first\nslow\nlast\n");
}

#[test]
fn a_time_limit_holds_while_taskflow_is_dead() {
    let steps = json!([{"id": "slow", "run": "exec ./slow $PPID", "timeout_ms": 1500}]);
    let sandbox = sandbox(false).file("flow.json", json!({"steps": steps}).to_string());
    kill_in_slow_step(&sandbox, sandbox.spawn("run flow.json"));
    wait_until_dead(announced(&sandbox, "step"));
    retry(&sandbox, "").wait().exits(1).says("timed out");
}
