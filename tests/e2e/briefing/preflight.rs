//! The checks that go before a workflow's first step.

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server, refused_address};

use super::{OIL, Provider, SUMMARIZE, column, detail, feed, says};
use crate::sandbox::Sandbox;

fn checking(checks: &str) -> Sandbox {
    Sandbox::new().file("w.lobster", format!("preflight: {checks}\nsteps: [{{id: work, run: touch worked}}]"))
}

/// `KIND STATUS` for each check.
fn findings(report: &Value) -> Vec<String> {
    let finding = |check: &Value| format!("{} {}", check["kind"], check["status"]).replace('"', "");
    report["checks"].as_array().unwrap().iter().map(finding).collect()
}

#[test]
fn every_failure_is_reported_at_once_before_any_step() {
    let down = Server::scripted([Reply::status(503)]);
    let checks =
        format!("[{{env: QUOTES_KEY}}, {{bin: [sh, no-such-tool]}}, {{http: '{}'}}]", down.url("/health"));
    let sandbox = checking(&checks);

    let envelope = sandbox.run("run --json w.lobster").exits(1).prints("3 of 4 checks failed").json();
    assert_eq!(envelope["error"]["type"], "preflight_failed");
    assert!(!sandbox.path("worked").exists());
    assert_eq!(down.requests().len(), 2);

    let report = &detail(&sandbox, "(preflight)")["preflight"];
    assert_eq!(findings(report), ["env failed", "bin passed", "bin failed", "http failed"]);
    assert_eq!(sandbox.run("preflight --json w.lobster").exits(1).json(), *report);
    sandbox.run("preflight w.lobster").exits(1).prints("install it, or add its folder to PATH");
    assert_eq!(sandbox.json("flow list --json")["count"], 1);
}

#[test]
fn credentials_quota_ports_and_commands_are_tried() {
    let api = Server::start(|request| match request.header("Authorization") {
        Some("Bearer good-key") => Reply::json(&json!({"rate": {"left": 7}})),
        _ => Reply::status(401),
    });
    let (url, key) = (api.url("/me"), "headers: {Authorization: {env: KEY, prefix: 'Bearer '}}");
    let sandbox = checking(&format!(
        "[{{http: '{url}', {key}}}, {{quota: '{url}', field: rate.left, min: 10, optional: true, {key}}},
          {{tcp: '{}'}}, {{run: test -f w.lobster}}, {{tool: lobster}}]",
        api.address()
    ));

    let sandbox = sandbox.env("KEY", "good-key");
    let report = sandbox.json("preflight --json w.lobster");
    assert_eq!(
        findings(&report),
        ["http passed", "quota warning", "tcp passed", "run passed", "tool passed"]
    );
    sandbox.run("run w.lobster").ok().says("7 left, and a run needs 10");
    sandbox.env("KEY", "old-key").run("preflight w.lobster").exits(1).prints("the credentials were refused");
}

#[test]
fn an_arg_reaches_a_check_as_data() {
    let workflow = "args: {list: {}}\npreflight: [{run: 'test -f ${list}'}]\nsteps: [{id: a, run: 'true'}]";
    let sandbox = Sandbox::new().file("w.lobster", workflow).file("it's; here", "");
    sandbox.run("preflight w.lobster --arg \"list=it's; here\"").ok();
    sandbox.run("preflight w.lobster --arg 'list=x; touch pwned'").exits(1).prints("exited with status 1");
    assert!(!sandbox.path("pwned").exists());
}

#[test]
fn tools_are_looked_for_on_the_gateway() {
    let gateway = Server::start(|request| match request.json()["tool"].as_str() {
        Some("llm-task") => Reply::status(400).json_body(&json!({"ok": false})),
        _ => Reply::status(404).json_body(&json!({"ok": false})),
    });
    let sandbox = checking("[{tool: [llm-task, browser]}]").env("OPENCLAW_URL", gateway.url(""));
    assert_eq!(findings(&sandbox.run("preflight --json w.lobster").json()), ["tool passed", "tool failed"]);
}

#[test]
fn a_failure_destination_can_be_demanded() {
    let sandbox = checking("[{failure_destination: true}]");
    sandbox.run("preflight w.lobster").exits(1).prints("a failure would reach nobody");
    let report = sandbox.config("[alerts]\non_failure = 'file:alerts.md'").json("preflight --json w.lobster");
    assert_eq!(findings(&report), ["on_failure passed"]);
}

#[test]
fn a_plain_lobster_file_gets_no_checks() {
    let sandbox = Sandbox::new().file("w.lobster", "steps: [{id: only, run: 'true'}]");
    sandbox.run("preflight w.lobster").ok().prints("nothing to check");
    sandbox.run("run w.lobster").ok();
    assert_eq!(column(&sandbox.json("flow list --json")["flows"][0]["tasks"], "label"), ["only"]);
}

#[test]
fn checks_follow_from_the_steps_and_send_or_buy_nothing() {
    let (provider, hook) = (Provider::scripted([says("{}")]), Server::scripted([Reply::status(200)]));
    let workflow = format!(
        "args: {{to: {{default: 'webhook:{}'}}, loud: {{default: false}}, age: {{default: 1d}}}}
steps:
  - {{id: collect, collect: {{feed: [news.xml, 'http://{}/feed']}}}}
  - {{id: fresh, stdin: $collect.json, provenance: {{max_age: '${{age}}'}}}}
  - {{id: brief, stdin: $fresh.json, summarize: {{}}}}
  - {{id: send, stdin: $brief.json, deliver: '${{to}}'}}
  - {{id: shout, when: '${{loud}}', stdin: $brief.json, deliver: 'slack:C0ALL'}}",
        hook.url("/in"),
        refused_address(),
    );
    let sandbox = provider.sandbox(&workflow).file("news.xml", feed(&[(OIL, 1, "Oil falls")]));

    let report = sandbox.json("preflight --json w.lobster");
    assert_eq!(findings(&report), ["feed passed", "feed warning", "model passed", "deliver passed"]);
    assert!(
        provider.questions().is_empty() && hook.requests().iter().all(|request| request.method != "POST")
    );

    sandbox.run("preflight w.lobster --arg loud=true").exits(1).prints("SLACK_BOT_TOKEN");
    sandbox.run("preflight w.lobster --arg age=soon").exits(1).prints("`soon` is not a duration");
    sandbox.write("news.xml", "not a feed");
    sandbox.run("run w.lobster").exits(1).says("2 of 4 checks failed");
}

#[test]
fn a_step_is_checked_in_its_own_surroundings_and_a_file_may_yet_be_written() {
    let provider = Provider::scripted([super::points(&[("Oil fell.", "S1")])]);
    let workflow = format!(
        "steps:
          - {{id: fetch, run: cp source.xml news.xml}}
          - {{id: collect, collect: {{feed: news.xml}}}}
          - {{id: brief, stdin: $collect.json, summarize: {{}}, env: {{OPENAI_BASE_URL: '{}'}}}}",
        provider.0.url("/v1")
    );
    let sandbox = provider.sandbox(&workflow).env("OPENAI_BASE_URL", format!("http://{}", refused_address()));
    sandbox.write("source.xml", feed(&[(OIL, 1, "Oil falls")]));
    sandbox.run("run w.lobster").ok().prints("Oil fell.");

    sandbox.write("w.lobster", SUMMARIZE);
    assert_eq!(sandbox.run("run --json w.lobster").exits(1).json()["error"]["type"], "preflight_failed");
}
