//! Workflows, flows, gates and jobs over HTTP.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::json;
use taskflow_testkit::Client;

use super::{Served, TOKEN, text};
use crate::sandbox::{Sandbox, eventually};

const GREETING: &str = "
name: greeting
args: {who: {required: true, type: string}}
steps: [{id: greet, run: 'echo ${who} | tee -a greeted'}]";

#[test]
fn racing_triggers_with_one_key_start_one_flow() {
    let served = Served::workflow(GREETING);
    let trigger = |who: &str| {
        served
            .owner
            .post("/api/workflows/greeting/runs", json!({"args": {"who": who}, "idempotencyKey": "k"}))
    };
    let answers = std::thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| trigger("a; touch injected"))).map(|caller| caller.join().unwrap())
    });
    assert_eq!(answers.iter().filter(|answer| answer.status == 202).count(), 1);
    let flows: BTreeSet<_> = answers.iter().map(|answer| text(&answer.json()["flowId"])).collect();
    assert_eq!(flows.len(), 1);

    let flow = served.flow_once(flows.first().unwrap(), "succeeded");
    assert_eq!(served.sandbox.read("greeted"), "a; touch injected\n");
    served
        .owner
        .get(&format!("/api/tasks/{}", text(&flow["tasks"][0]["taskId"])))
        .is(200)
        .has(r#""log":"a; touch"#);
    trigger("b").is(409).has("idempotency_conflict");
    let by_header = served.owner.with("Idempotency-Key", "k");
    by_header.post("/api/workflows/brief/runs", json!({"args": {"who": "a; touch injected"}})).is(200);
}

#[test]
fn only_a_sound_served_workflow_with_its_args_starts() {
    let sandbox = Sandbox::new().file("brief.lobster", GREETING).file("broken.lobster", "steps: 3");
    let served = Served::new(sandbox.file("../outside.lobster", "steps: [{id: a, run: 'true'}]"));
    let start = |name: &str, body: &str| served.owner.post(&format!("/api/workflows/{name}/runs"), body);
    start("brief", "").is(400).has("required arg");
    start("brief", r#"{"args": {"who": 3}}"#).is(400).has("must be text");
    start("brief", "{").is(400).has("not JSON");
    start("broken", "").is(422).has("broken.lobster:1");
    start("..%2Foutside.lobster", "").is(404);
    assert_eq!(served.owner.get("/api/flows").json()["flows"], json!([]));

    let listed = served.owner.get("/api/workflows").json();
    assert_eq!(listed["workflows"][0]["args"]["who"]["required"], true);
    assert!(listed["workflows"][1]["problem"].is_string());
}

#[test]
fn events_answers_retries_and_cancels_move_a_flow() {
    let served = Served::workflow(
        "steps:
- {id: news, wait: {event: published}}
- {id: ask, input: {prompt: How many?, responseSchema: {type: integer}}}
- {id: check, run: 'test -e fixed && echo $news.json.edition $ask.response > result'}",
    );
    let flow_id = served.start();
    let act =
        |flow_id: &str, verb: &str, body| served.owner.post(&format!("/api/flows/{flow_id}/{verb}"), body);
    act(&flow_id, "signal", json!({"event": "published", "data": {"edition": "late"}})).is(202);
    let gate =
        eventually("the gate", || served.owner.get("/api/approvals").json()["approvals"].get(0).cloned());
    let answer = format!("/api/approvals/{}/answer", text(&gate["approvalId"]));
    served.owner.post(&answer, json!({"response": "three"})).is(400).has("does not fit");
    served.owner.post(&answer, json!({"response": 3})).is(200);

    served.flow_once(&flow_id, "failed");
    served.sandbox.write("fixed", "");
    served.flow_once(&text(&act(&flow_id, "retry", json!({})).is(202).json()["flowId"]), "succeeded");
    assert_eq!(served.sandbox.read("result"), "late 3\n");

    let second = served.start();
    act(&second, "cancel", json!({}));
    served.flow_once(&second, "cancelled");
    act(&second, "cancel", json!({})).is(409).has("terminal");
}

#[test]
fn lists_filter_and_page() {
    let served = Served::new(Sandbox::new());
    for (goal, status) in [("a", "running"), ("b", "queued"), ("c", "running")] {
        served
            .owner
            .post("/api/flows", json!({"action": "create_flow", "goal": goal, "status": status}))
            .is(200);
    }
    let page = |query: &str| {
        let page = served.owner.get(&format!("/api/flows?status=running&limit=1{query}")).is(200).json();
        json!([page["flows"][0]["goal"], page["nextOffset"]])
    };
    assert_eq!([page(""), page("&offset=1")], [json!(["c", 1]), json!(["a", null])]);
    served.owner.get("/api/flows?status=nope").is(400).has("running");
    served.owner.get("/api/flows?limit=100000").is(400).has("from 1 to 500");
}

#[test]
fn jobs_run_pause_and_show_in_the_metrics() {
    let served = Served::workflow("name: 'a \"b\"'\nschedule: {every: 1s}\nsteps: [{id: a, run: 'true'}]");
    let job = eventually("a success", || {
        served.owner.get("/api/jobs").json()["jobs"]
            .get(0)
            .filter(|job| job["state"]["lastSuccessAtMs"].is_i64())
            .cloned()
    });
    let (id, path) = (text(&job["id"]), format!("/api/jobs/{}", text(&job["id"])));
    assert_eq!(served.owner.post(&format!("{path}/pause"), "").is(200).json()["enabled"], false);

    let labels = format!(r#"name="a \"b\"",id="{id}""#);
    let metrics = served.owner.get("/metrics").is(200);
    metrics
        .has(&format!("taskflow_job_enabled{{{labels}}} 0\n"))
        .has(&format!("taskflow_job_last_success_timestamp_seconds{{{labels}}} 1"))
        .has(&format!("taskflow_job_lateness_seconds{{{labels}}} "))
        .has(&format!("taskflow_job_runs{{{labels},outcome=\"ok\"}} "))
        .has("taskflow_flows{status=\"failed\"} 0\n");

    let run = eventually("room for a run", || {
        served.owner.post(&format!("{path}/run"), "").json().get("runId").cloned()
    });
    let newest = served.owner.get(&format!("{path}/runs?limit=1")).json();
    assert_eq!([&newest["entries"][0]["runId"], &newest["entries"][0]["trigger"]], [&run, &json!("manual")]);
    served.owner.get("/api/jobs/nope").is(404);
}

#[test]
fn a_restart_without_folders_serves_those_of_its_jobs() {
    let Served { daemon, sandbox, .. } =
        Served::workflow("schedule: {every: 24h}\nsteps: [{id: a, run: 'true'}]");
    daemon.stop(Signal::TERM).ok();
    let restarted = sandbox.serve("");
    Client::of(&restarted).bearing(TOKEN).post("/api/workflows/brief/runs", "").is(202);
}
