//! The dashboard, in Chromium. Each test names a function of `dashboard.py`.

use serde_json::{Value, json};

use crate::sandbox::{Running, Sandbox};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/dashboard.py");
const GATED: &str = "
steps:
- {id: review, run: echo The draft, approval: {prompt: Send it?}}
- {id: send, run: echo once | tee -a sent}";

/// Serves `workflow`, starts it unless `start` is empty, and has a signed-in browser play `scene`.
fn play(scene: &str, workflow: &str, start: &str) -> Sandbox {
    let sandbox = Sandbox::new().file("brief.lobster", workflow);
    let _daemon = sandbox.serve(".");
    if !start.is_empty() {
        sandbox.run(start);
    }
    let link = sandbox.run("dashboard").ok().stdout;
    Running::start(sandbox.program("playwright-python").args([SCRIPT, scene, link.trim()])).wait().ok();
    sandbox
}

fn decision(sandbox: &Sandbox) -> Value {
    let gate = &sandbox.json("approvals --decided --json")["approvals"][0];
    json!([gate["status"], gate["decidedBy"], gate["comment"]])
}

#[test]
fn an_editor_approves_by_keyboard() {
    let sandbox = play("approve", GATED, "run --json brief.lobster");
    assert_eq!(decision(&sandbox), json!(["approved", "tester", "Figures checked"]));
    assert_eq!(sandbox.read("sent"), "once\n");
}

#[test]
fn an_editor_rejects_on_a_phone() {
    let sandbox = play("reject", GATED, "run --json brief.lobster");
    assert_eq!(decision(&sandbox), json!(["rejected", "tester", "Out of date"]));
    assert_eq!(sandbox.read("sent"), "");
}

#[test]
fn an_editor_answers_a_form() {
    let workflow = "
steps:
- id: ask
  input:
    prompt: How should it read?
    responseSchema:
      type: object
      required: [tone, points]
      properties:
        tone: {enum: [calm, urgent]}
        points: {type: integer, maximum: 9}
        desks: {type: array, items: {enum: [rates, fx]}}
        note: {type: string}
- {id: keep, stdin: $ask.response, run: cat > answer.json}";
    let sandbox = play("answer", workflow, "run --json brief.lobster");
    let answer: Value = serde_json::from_str(&sandbox.read("answer.json")).unwrap();
    assert_eq!(answer, json!({"tone": "urgent", "points": 3, "desks": ["fx"], "note": "one\ntwo"}));
}

#[test]
fn an_operator_watches_a_flow_and_cancels_it() {
    let workflow =
        "steps: [{id: work, run: 'until test -e go; do sleep 0.1; done; echo half$((1+1)); sleep 600'}]";
    let sandbox = play("cancel", workflow, "run --detach brief.lobster");
    assert_eq!(sandbox.json("flow list --json")["flows"][0]["status"], "cancelled");
}

#[test]
fn an_operator_retries_a_failed_flow() {
    let workflow = "steps: [{id: first, run: echo once >> ran}, {id: second, run: cat needed}]";
    assert_eq!(play("retry", workflow, "run brief.lobster").read("ran"), "once\n");
}

#[test]
fn an_operator_runs_and_pauses_a_job() {
    let workflow = "schedule: {every: 24h}\nsteps: [{id: work, run: echo once >> ran}]";
    let sandbox = play("job", workflow, "");
    assert_eq!(sandbox.read("ran"), "once\n");
    assert_eq!(sandbox.json("cron show brief --json")["enabled"], true);
}

#[test]
fn another_sites_form_decides_nothing() {
    let sandbox = play("cross_site", GATED, "run --json brief.lobster");
    assert_eq!(sandbox.json("approvals --json")["approvals"][0]["status"], "pending");
}
