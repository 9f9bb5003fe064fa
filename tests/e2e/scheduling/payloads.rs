//! What a job's runs do, and where their results go.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{add, hook, prompts, receiver, runs, text, with_model};
use crate::sandbox::Sandbox;

#[test]
fn a_command_is_a_plain_task_whose_output_is_announced() {
    let (sandbox, readers) = (Sandbox::new(), receiver());
    let command = "--command 'cat; echo $WORD' --command-input 'depth ' --command-env WORD=3";
    add(&sandbox, &format!("--every 1h {command} --to {}", hook(&readers)));
    sandbox.run("cron run job").ok().prints("ok: depth 3");

    assert_eq!(readers.wait_for(1).json()["text"], "depth 3");
    assert_eq!(sandbox.json("flow list --json")["flows"], json!([]));
    let task = &sandbox.json("tasks list --runtime cron --json")["tasks"][0];
    assert_eq!((&task["label"], &task["deliveryStatus"]), (&json!("job"), &json!("delivered")));
}

#[test]
fn a_failure_goes_to_the_failure_destination_once_and_a_quiet_day_to_nobody() {
    let (sandbox, readers, ops) = (Sandbox::new(), receiver(), receiver());
    add(
        &sandbox,
        &format!("--every 1h --command 'cat news' --to {} --on-failure {}", hook(&readers), hook(&ops)),
    );
    sandbox.run("cron run job").exits(1);
    sandbox.run("cron run job").exits(1);
    sandbox.run("status").exits(1).prints("its last 2 runs failed");
    sandbox.write("news", "NO_REPLY\n");
    assert_eq!(sandbox.json("cron run job --json")["run"]["deliveryStatus"], "nothing-to-send");

    let told: Vec<_> = ops.requests().iter().map(|request| request.json()["kind"].clone()).collect();
    assert_eq!((json!(told), readers.requests().len()), (json!(["alert", "recovery"]), 0));
}

#[test]
fn a_result_that_does_not_arrive_is_no_success_unless_it_was_a_best_effort() {
    let (sandbox, down, ops) = (Sandbox::new(), Server::scripted([Reply::status(404)]), receiver());
    let flags = format!("--to {} --on-failure {} --best-effort-deliver", hook(&down), hook(&ops));
    add(&sandbox, &format!("--every 1h --command 'echo brief' {flags}"));
    assert_eq!(sandbox.json("cron run job --json")["run"]["deliveryStatus"], "not-delivered");
    assert!(ops.requests().is_empty());

    sandbox.run("cron edit job --no-best-effort-deliver").ok();
    let ran = sandbox.run("cron run job --wait --json").exits(1).json();
    assert_eq!((&ran["status"], &ran["completionStatus"]), (&json!("ok"), &json!("failed")));
    assert_eq!(ops.wait_for(1).json()["reason"], "delivery_failed");
    sandbox.run("status").exits(1).prints("taskflow tasks retry");
}

#[test]
fn a_webhook_gets_a_record_of_each_run_that_ends() {
    let (sandbox, monitor) =
        (Sandbox::new().file("w.lobster", "steps: [{id: a, run: cat news}]"), receiver());
    let job = add(
        &sandbox,
        &format!("--every 1h --workflow w.lobster --webhook {}", monitor.url("/k3y-in-the-path")),
    );
    assert!(!job.to_string().contains("k3y"));
    sandbox.run("cron run job").exits(1);
    sandbox.write("news", "calm");
    sandbox.run("cron run job").ok();

    let (failed, succeeded) = (monitor.wait_for(1).json(), monitor.wait_for(2).json());
    assert_eq!((&failed["status"], &failed["action"]), (&json!("error"), &json!("finished")));
    assert_eq!((&succeeded["summary"], &succeeded["job"]["id"]), (&json!("calm"), &job["id"]));
}

#[test]
fn a_workflow_announces_what_it_delivers_and_never_twice_to_one_place() {
    let (own, extra) = (receiver(), receiver());
    let workflow =
        format!("steps: [{{id: a, run: echo calm}}, {{id: b, stdin: $a.stdout, deliver: '{}'}}]", hook(&own));
    let sandbox = Sandbox::new().file("w.lobster", workflow);
    add(&sandbox, &format!("--every 1h --workflow w.lobster --to {}", hook(&own)));
    sandbox.run("cron run job").ok();
    sandbox.run(&format!("cron edit job --to {}", hook(&extra))).ok();
    sandbox.run("cron run job").ok();
    assert_eq!((own.requests().len(), extra.requests().len()), (2, 1));
    assert_eq!(extra.wait_for(1).json()["text"], "calm");
}

#[test]
fn an_added_workflow_follows_its_file_until_an_edit_breaks_it() {
    let workflow =
        |word: &str| format!("args: {{n: {{default: 1}}}}\nsteps: [{{id: a, run: 'echo {word} ${{n}}'}}]");
    let sandbox = Sandbox::new().file("w.lobster", workflow("one"));
    add(&sandbox, "--every 1h --workflow w.lobster --arg n=7");
    sandbox.write("w.lobster", workflow("two"));
    sandbox.run("cron run job").ok().prints("two 7");
    sandbox.write("w.lobster", "steps: [");
    sandbox.run("cron run job").ok().prints("two 7");
    sandbox.run("cron show job").ok().prints("its file is broken");
}

#[test]
fn a_message_is_one_model_turn_with_the_sessions_history() {
    let (sandbox, model) = with_model(Sandbox::new(), "Markets were calm.");
    add(&sandbox, "--cron @daily --tz Asia/Tokyo --message 'Write the digest.' --session session:digest");
    sandbox.run("cron run job").ok().prints("Markets were calm.");
    sandbox.run("cron run job").ok();

    let prompts = prompts(&model);
    assert!(prompts[0].contains("Asia/Tokyo") && !prompts[0].contains("Markets were calm."));
    assert_eq!(prompts[1].matches("Markets were calm.").count(), 1);
    assert_eq!(sandbox.json("flow list --json")["flows"], json!([]));
}

#[test]
fn a_message_for_an_agent_is_handed_to_openclaw_as_data() {
    let sandbox = Sandbox::new().file("bin/openclaw", "#!/bin/sh\nprintf '%s\\n' \"$@\"");
    let path = format!("{}:/usr/bin:/bin", sandbox.path("bin").display());
    let sandbox = sandbox.env("PATH", path);
    add(&sandbox, "--every 1h --agent ops --session session:desk --message='--help; $(date)'");
    sandbox.run("cron run job").ok();
    assert_eq!(
        text(&runs(&sandbox)[0]["summary"]),
        "agent\n--agent=ops\n--session-key=agent:ops:desk\n--timeout=3600\n--message=--help; $(date)"
    );
}

#[test]
fn a_command_that_falls_silent_is_stopped() {
    let sandbox = Sandbox::new();
    add(&sandbox, "--every 1h --command 'echo begun; sleep 600' --no-output-timeout-seconds 1");
    sandbox.run("cron run job").exits(1).prints("printed nothing for 1s");
}

#[test]
fn a_gated_workflow_announces_its_result_once_it_is_approved() {
    let workflow = "schedule: {every: 1d, overlap: replace}
steps: [{id: plan, run: echo plan, approval: required}, {id: apply, run: echo applied}]";
    let (sandbox, readers) = (Sandbox::new().file("w.lobster", workflow), receiver());
    let job = add(&sandbox, &format!("--workflow w.lobster --to {}", hook(&readers)));
    assert_eq!((&job["scheduleText"], &job["policy"]["overlap"]), (&json!("Every 1d"), &json!("replace")));
    sandbox.run("cron run job").ok().prints("taskflow approvals");
    assert!(readers.requests().is_empty());

    let gate = sandbox.json("approvals --json")["approvals"][0]["approvalId"].clone();
    sandbox.run(&format!("approve {}", text(&gate))).ok();
    assert_eq!(readers.wait_for(1).json()["text"], "applied");
    assert_eq!(runs(&sandbox)[0]["completionStatus"], "succeeded");
}
