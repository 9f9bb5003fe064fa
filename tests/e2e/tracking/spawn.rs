//! Detached tasks, and the flows that mirror them.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use super::{HELD, flow, flow_once, held, is_running, text};
use crate::sandbox::{Sandbox, eventually};

/// The ids of the task and of its flow.
fn spawn(sandbox: &Sandbox, arguments: &str) -> (String, String) {
    let task = sandbox.json(&format!("tasks spawn --json {arguments}"));
    (text(&task["taskId"]), text(&task["parentFlowId"]))
}

fn task(sandbox: &Sandbox, id: &str) -> Value {
    sandbox.json(&format!("tasks show {id} --json"))
}

#[test]
fn a_command_outlives_the_caller_and_its_flow_follows_it() {
    let sandbox = Sandbox::new().file("held", HELD);
    let (task_id, flow_id) = spawn(&sandbox, "--label export --to file:result.md -- ./held");
    let running = flow(&sandbox, &flow_id);
    assert_eq!(
        ["syncMode", "controllerId", "status", "goal"].map(|field| running[field].as_str()),
        [Some("task_mirrored"), None, Some("running"), Some("export")]
    );

    sandbox.write("release", "");

    assert_eq!(sandbox.run(&format!("tasks logs {task_id} -f")).ok().stdout, "begun\nfinished\n");
    assert_eq!(flow_once(&sandbox, &flow_id, "succeeded")["tasks"][0]["deliveryStatus"], "delivered");
    assert!(sandbox.read("result.md").contains("finished"));
}

#[test]
fn waiting_prints_the_log_and_tells_of_a_failure() {
    let sandbox = Sandbox::new().file("held", HELD);
    assert_eq!(
        sandbox.run("tasks spawn --wait -- echo '$HOME; it is text'").ok().stdout,
        "$HOME; it is text\n"
    );
    sandbox
        .run("tasks spawn --wait -- sh -c 'echo no ledger >&2; exit 3'")
        .exits(1)
        .says("status 3: no ledger");
    sandbox.run("tasks spawn --wait -- no-such-program").exits(1).says("could not be started");
    sandbox.run("tasks spawn --wait --timeout 50ms -- ./held").exits(1).says("ended as timed_out");
    assert_eq!(sandbox.json("flow list --status failed --json")["count"], 3);
}

#[test]
fn a_destination_that_cannot_work_is_refused_before_anything_runs() {
    let sandbox = Sandbox::new();
    sandbox.run("tasks spawn --to slack:C0OPS -- true").exits(1).says("SLACK");
    sandbox.run("tasks spawn --to stdout -- true").exits(1).says("--wait");
    assert_eq!(sandbox.json("tasks list --json")["count"], 0);
}

#[test]
fn cancelling_the_task_or_its_flow_stops_the_command() {
    for by_flow in [false, true] {
        let sandbox = Sandbox::new().file("held", HELD);
        let (task_id, flow_id) = spawn(&sandbox, "-- ./held");
        let pid = held(&sandbox);

        sandbox
            .run(&if by_flow { format!("flow cancel {flow_id}") } else { format!("tasks cancel {task_id}") })
            .ok();

        let ended = flow(&sandbox, &flow_id);
        assert_eq!([&ended["status"], &ended["tasks"][0]["status"]], ["cancelled"; 2]);
        assert!(!is_running(&sandbox, &pid));
    }
}

#[test]
fn a_command_whose_runner_is_killed_is_adopted_and_runs_once() {
    let sandbox = Sandbox::new().file("held", HELD);
    let (task_id, flow_id) = spawn(&sandbox, "-- sh -c 'echo ran >> ran.log; ./held'");
    held(&sandbox);
    let runner = text(&task(&sandbox, &task_id)["executionOwner"]["process"]);
    let pid = runner.split('-').next().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).unwrap();
    eventually("the orphan", || {
        (sandbox.json("tasks maintenance --json")["maintenance"]["tasks"]["recovered"] == 1).then_some(())
    });
    sandbox.write("release", "");

    let _daemon = sandbox.serve("");

    assert_eq!(flow_once(&sandbox, &flow_id, "succeeded")["tasks"][0]["terminalSummary"], "begun\nfinished");
    assert_eq!(sandbox.read("ran.log"), "ran\n");
}

#[test]
fn a_model_turn_is_remembered_in_its_session() {
    let answer = json!({"choices": [{"message": {"content": "Rates held."}, "finish_reason": "stop"}]});
    let model = Server::start(move |_| Reply::json(&answer));
    let sandbox = Sandbox::new().env("OPENAI_BASE_URL", model.url("/v1")).env("OPENAI_API_KEY", "test-key");
    let ask = "tasks spawn --wait --model openai/small --session session:rates --message 'What moved?'";

    sandbox.run(ask).ok().prints("Rates held.");
    sandbox.run(ask).ok();

    assert!(!model.wait_for(1).text().contains("Rates held."));
    assert!(model.wait_for(2).text().contains("Rates held."));
    assert_eq!(task(&sandbox, "session:rates")["deliveryStatus"], "session_queued");
}

#[test]
fn an_undelivered_result_blocks_the_flow_until_it_is_retried_or_dismissed() {
    for (remedy, delivery, requests) in [("retry", "delivered", 2), ("dismiss", "dismissed", 1)] {
        let hook = Server::scripted([Reply::status(403), Reply::status(200)]);
        let sandbox = Sandbox::new();
        let (task_id, flow_id) = spawn(
            &sandbox,
            &format!("--to webhook:{} -- sh -c 'echo ran | tee -a ran.log'", hook.url("/hook")),
        );
        flow_once(&sandbox, &flow_id, "blocked");
        assert_eq!(sandbox.json("tasks list --status blocked --json")["tasks"][0]["taskId"], task_id);
        sandbox.run("tasks audit").ok().prints("delivery_failed");

        sandbox.run(&format!("tasks {remedy} {task_id}")).ok().prints(delivery);

        assert_eq!(flow_once(&sandbox, &flow_id, "succeeded")["tasks"][0]["deliveryStatus"], delivery);
        assert_eq!((hook.requests().len(), &*sandbox.read("ran.log")), (requests, "ran\n"));
    }
}

#[test]
fn a_task_that_is_silenced_while_it_runs_sends_nothing() {
    let sandbox = Sandbox::new().file("held", HELD);
    let (task_id, flow_id) = spawn(&sandbox, "--to file:result.md -- ./held");
    sandbox.run(&format!("tasks notify {task_id} silent")).ok();
    sandbox.write("release", "");

    assert_eq!(flow_once(&sandbox, &flow_id, "succeeded")["tasks"][0]["deliveryStatus"], "not_applicable");
    assert!(!sandbox.path("result.md").exists());
}

#[test]
fn a_program_that_is_no_agent_fails_with_its_last_words() {
    let sandbox = Sandbox::new().file("agent", "#!/bin/sh\nread request; echo 'log in first' >&2; exit 1");
    sandbox.run("tasks spawn --wait --acp ./agent --message Hello").exits(1).says("log in first");
    sandbox.run("tasks spawn --wait --acp ./missing --message Hello").exits(1).says("cannot start the agent");
}
