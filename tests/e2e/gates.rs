//! Pausing for a person, and going on from another process.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

const DOCUMENTED_PATTERN: &str = r#"
name: brief
steps:
  - id: preflight
    command: echo preflight >> ran.log; echo '{"ok":true}'
  - id: collect
    command: echo collect >> ran.log; echo '[{"title":"Rates hold"}]'
    stdin: $preflight.json
  - id: summarize
    command: echo summarize >> ran.log; cat
    stdin: $collect.json
  - id: approve
    command: echo preview >> ran.log; cat
    stdin: $summarize.json
    approval: required
  - id: deliver
    command: echo deliver >> ran.log; tee sent.json
    stdin: $summarize.json
    condition: $approve.approved
"#;
const BEFORE_THE_GATE: &str = "preflight\ncollect\nsummarize\npreview\n";

fn paused() -> (Sandbox, Value) {
    let sandbox = Sandbox::new().file("brief.lobster", DOCUMENTED_PATTERN);
    let envelope = sandbox.json("run --mode tool brief.lobster");
    assert_eq!(envelope["status"], "needs_approval");
    assert_eq!(sandbox.read("ran.log"), BEFORE_THE_GATE);
    (sandbox, envelope["requiresApproval"].clone())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn a_token_resumes_a_run_once_and_repeats_nothing() {
    let (sandbox, gate) = paused();
    let resume = format!("resume --token {} --approve yes", text(&gate["resumeToken"]));

    assert_eq!(sandbox.json(&resume)["output"], json!([{"title": "Rates hold"}]));
    sandbox.run(&resume).exits(1).prints("has been used");
    assert_eq!(sandbox.read("ran.log"), format!("{BEFORE_THE_GATE}deliver\n"));
}

#[test]
fn approval_by_id_continues_the_stored_definition_and_goes_on_record() {
    let (sandbox, gate) = paused();
    let id = text(&gate["approvalId"]);
    sandbox.write("brief.lobster", DOCUMENTED_PATTERN.replace("sent.json", "elsewhere.json"));
    sandbox.run("approvals").ok().prints(id).prints("Approve approve?");

    sandbox.run(&format!("approve {id} --by editor --comment 'Reads well'")).ok();

    assert_eq!(sandbox.read("sent.json"), r#"[{"title":"Rates hold"}]"#);
    assert_eq!(sandbox.json("approvals --json"), json!({"approvals": []}));
    let record = &sandbox.json("approvals --decided --json")["approvals"][0];
    assert_eq!((text(&record["decidedBy"]), text(&record["comment"])), ("editor", "Reads well"));
}

#[test]
fn rejection_runs_nothing_more() {
    let (sandbox, gate) = paused();
    sandbox.run(&format!("reject {}", text(&gate["approvalId"]))).ok().says("cancelled");
    assert_eq!(sandbox.read("ran.log"), BEFORE_THE_GATE);
}

#[test]
fn with_no_terminal_stderr_shows_the_command_that_approves() {
    let sandbox = Sandbox::new().file("brief.lobster", DOCUMENTED_PATTERN);
    let ran = sandbox.run("run brief.lobster").ok().says("✓ collect");
    let command = ran.stderr.lines().find_map(|line| line.split_once("Approve: taskflow ")).unwrap().1;
    sandbox.run(command).ok().prints("Rates hold");
}

#[test]
fn yes_passes_only_gates_that_anyone_may_approve() {
    let workflow = "steps:
      - {id: open, approval: true}
      - {id: named, approval: {required_approver: editor}}
      - {id: send, run: touch sent}";
    let sandbox = Sandbox::new().file("two.lobster", workflow);
    sandbox.run("run two.lobster --yes").ok().says("--yes cannot pass");
    let waiting = sandbox.json("approvals --json");
    let id = text(&waiting["approvals"][0]["approvalId"]);

    sandbox.run(&format!("approve {id} --by intern")).exits(2).says("only editor may approve");
    assert!(!sandbox.path("sent").exists());
    sandbox.run(&format!("approve {id} --by editor")).ok();
    assert!(sandbox.path("sent").exists());
}

#[test]
fn the_daemon_continues_its_own_run_after_a_restart_and_an_approval() {
    let sandbox = Sandbox::new().file("brief.lobster", DOCUMENTED_PATTERN);
    let daemon = sandbox.serve("");
    assert_eq!(sandbox.json("run brief.lobster --detach --json")["status"], "waiting");
    let id = eventually("the gate", || {
        sandbox.json("approvals --json")["approvals"][0]["approvalId"].as_str().map(String::from)
    });
    daemon.stop(Signal::TERM).ok();

    let _daemon = sandbox.serve("");
    sandbox.run(&format!("approve {id}")).ok().says("The daemon goes on");
    eventually("delivery", || (!sandbox.read("sent.json").is_empty()).then_some(()));
    assert_eq!(sandbox.read("ran.log"), format!("{BEFORE_THE_GATE}deliver\n"));
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let sandbox = Sandbox::new().config("[daemon]\nmax_flowz = 3");
    sandbox.run("approvals").exits(1).says("config.toml: line 2").says("max_flows");
}
