//! Each run is a flow, and each step a task.

use serde_json::json;

use super::{HELD, flow, held, start, steps, text};
use crate::sandbox::{Sandbox, eventually};

const GATED: &str = "
name: brief
steps:
  - {id: collect, run: echo rates}
  - {id: review, approval: 'Send the brief?'}
  - {id: send, run: 'true'}";

const FRAGILE: &str = "
name: fragile
steps:
  - {id: collect, run: echo collect >> ran.log}
  - {id: check, run: 'test -e fixed || { echo no such ledger >&2; exit 3; }'}
  - {id: send, run: echo send >> ran.log}";

#[test]
fn a_run_is_a_managed_flow_whose_revision_rises() {
    let sandbox = Sandbox::new().file("brief.lobster", GATED);
    let id = start(&sandbox, "brief.lobster");
    let waiting = flow(&sandbox, &id);
    assert_eq!((&waiting["syncMode"], &waiting["status"]), (&json!("managed"), &json!("waiting")));
    let approval = text(&waiting["waitJson"]["approvalId"]);
    sandbox.run("tasks flow list").ok().prints(&id[..8]).prints("approval: Send the brief?");
    sandbox
        .run("flow show workflow:brief")
        .ok()
        .prints("Send the brief?")
        .says(&format!("approve {approval}"));

    sandbox.run(&format!("approve {approval} --by editor --comment 'Reads well'")).ok();

    let ended = flow(&sandbox, &id[..8].to_uppercase());
    assert!(ended["revision"].as_i64() > waiting["revision"].as_i64());
    assert_eq!(steps(&ended), ["collect succeeded", "review succeeded", "send succeeded"]);
    assert_eq!(ended["taskSummary"]["byStatus"]["succeeded"], 3);
    let shown = sandbox.run(&format!("flow show {id}")).ok().prints("by editor: Reads well").stdout;
    let lines = shown.lines().skip_while(|line| !line.starts_with("TIME")).skip(1);
    let told = ["started", "succeeded", "asked", "approved", "succeeded", "succeeded"];
    assert_eq!(lines.clone().count(), told.len(), "{shown}");
    assert!(lines.zip(told).all(|(line, status)| line.contains(status)), "{shown}");
}

#[test]
fn no_record_shows_a_resume_token() {
    let sandbox = Sandbox::new().file("brief.lobster", GATED);
    let token = text(&sandbox.json("run --json brief.lobster")["requiresApproval"]["resumeToken"]);
    for command in ["flow show workflow:brief --json", "flow list --json", "tasks list --json"] {
        assert!(!sandbox.run(command).ok().prints("collect").stdout.contains(&token));
    }
}

#[test]
fn a_failed_step_is_named_and_keeps_its_stderr() {
    let sandbox = Sandbox::new().file("fragile.lobster", FRAGILE);
    let failed = flow(&sandbox, &start(&sandbox, "fragile.lobster"));
    let task = text(&failed["blockedTaskId"]);

    let listed = sandbox.json("tasks list --status failed --runtime cli --json");
    assert_eq!((&listed["count"], &listed["tasks"][0]["taskId"]), (&json!(1), &json!(task)));
    sandbox.run(&format!("tasks show {}", &task[..8])).ok().prints("exited with status 3");
    assert_eq!(sandbox.run(&format!("tasks logs {task}")).ok().stdout, "no such ledger\n");
    sandbox.run("flow show workflow:fragile").ok().says(&format!("tasks logs {}", &task[..8]));
}

#[test]
fn retry_links_a_new_flow_that_reuses_the_finished_steps() {
    let sandbox = Sandbox::new().file("fragile.lobster", FRAGILE);
    let first = start(&sandbox, "fragile.lobster");
    sandbox.write("fixed", "");

    let second = text(&sandbox.json(&format!("flow retry {first} --json"))["flowId"]);

    assert_eq!(sandbox.read("ran.log"), "collect\nsend\n");
    assert_eq!(flow(&sandbox, &second)["stateJson"]["retryOf"], first);
    let first = flow(&sandbox, &first);
    assert_eq!((&first["status"], &first["retriedAs"]), (&json!("failed"), &json!(second)));
    sandbox.run(&format!("flow retry {second}")).exits(1).says("already ended as succeeded");
}

#[test]
fn retry_can_go_on_without_the_step() {
    let sandbox = Sandbox::new().file("fragile.lobster", FRAGILE);
    start(&sandbox, "fragile.lobster");
    sandbox.run("flow retry workflow:fragile --skip").ok();
    assert_eq!(sandbox.read("ran.log"), "collect\nsend\n");
}

#[test]
fn lists_are_newest_first_and_say_how_to_get_more() {
    let sandbox = Sandbox::new().file("brief.lobster", GATED).file("fragile.lobster", FRAGILE);
    sandbox.run("flow list").ok().says("No flows");
    let ids = ["brief.lobster", "fragile.lobster", "brief.lobster"].map(|file| start(&sandbox, file));
    let listed = |flags: &str| {
        let page = sandbox.json(&format!("flow list --json {flags}"));
        page["flows"].as_array().unwrap().iter().map(|flow| text(&flow["flowId"])).collect::<Vec<_>>()
    };

    assert_eq!(listed("--limit 2"), [&*ids[2], &ids[1]]);
    assert_eq!(listed("--offset 2"), [&*ids[0]]);
    assert_eq!(listed("--status FAILED"), [&*ids[1]]);
    assert_eq!(listed("--owner workflow:brief"), [&*ids[2], &ids[0]]);
    sandbox.run("flow list --limit 2").ok().says("--offset 2");
    sandbox.run("flow list --status done").exits(2).says("succeeded");
}

#[test]
fn an_unknown_name_says_where_to_look() {
    let sandbox = Sandbox::new();
    sandbox.run("tasks show nope").exits(1).says("`taskflow tasks list`");
    let missing = sandbox.run("tasks flow show nope --json").exits(1).json();
    assert_eq!(missing["ok"], false);
    assert!(text(&missing["error"]["message"]).contains("`taskflow flow list`"));
}

#[test]
fn the_log_of_a_quick_step_has_its_output_without_secrets() {
    let workflow = "{secrets: [API_KEY], steps: [{id: a, run: 'echo \"key $API_KEY\"'}]}";
    let sandbox = Sandbox::new().env("API_KEY", "hunter2-hunter2").file("a.lobster", workflow);
    let task = text(&flow(&sandbox, &start(&sandbox, "a.lobster"))["tasks"][0]["taskId"]);
    assert_eq!(sandbox.run(&format!("tasks logs {task}")).ok().stdout, "key ***\n");
}

#[test]
fn a_secret_in_a_question_is_masked() {
    let workflow = "{secrets: [API_KEY], steps: [{id: a, approval: true, run: ./ask}]}";
    let ask = "#!/bin/sh\nprintf '{\"prompt\": \"Use %s?\"}' \"$API_KEY\"";
    let sandbox =
        Sandbox::new().env("API_KEY", "hunter2-hunter2").file("a.lobster", workflow).file("ask", ask);
    let id = start(&sandbox, "a.lobster");
    for flags in ["", "--json"] {
        let shown = sandbox.run(&format!("flow show {id} {flags}")).ok().prints("Use ***?");
        assert!(!format!("{shown:?}").contains("hunter2"), "{shown:?}");
    }
}

#[test]
fn a_log_is_followed_until_its_step_ends() {
    let sandbox = Sandbox::new().file("held", HELD).file("a.lobster", "steps: [{id: a, run: ./held}]");
    let run = sandbox.spawn("run a.lobster");
    held(&sandbox);
    let logs = format!("tasks logs {}", text(&flow(&sandbox, "workflow:a")["tasks"][0]["taskId"]));
    let follower = sandbox.spawn(&format!("{logs} --follow"));
    eventually("the live log", || (sandbox.run(&logs).stdout == "begun\n").then_some(()));

    sandbox.write("release", "");

    assert_eq!(follower.wait().ok().stdout, "begun\nfinished\n");
    run.wait().ok();
}
