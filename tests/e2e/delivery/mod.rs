//! Briefings, requests for approval and alerts, as their receivers see them.

mod alerts;
mod approvals;
mod crashes;
mod sending;

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use crate::sandbox::Sandbox;

const BRIEFING: &str = r#"{
  "kind": "briefing", "title": "Markets", "createdAt": "2026-03-02T12:00:00Z", "model": "extractive",
  "points": [{"text": "Rates <b>held</b> @everyone", "sources": [{
    "sourceUrl": "https://news.example/rates?a=1&b=2", "title": "Bank holds", "source": "The Wire",
    "retrievedAt": "2026-03-02T12:00:00Z", "asOf": "2026-03-01"}]}]
}"#;

/// A sandbox whose alerts go to the returned server, with `brief.json`, and these steps after one that prints it.
fn workflow(steps: &str) -> (Sandbox, Server) {
    let ops = receiver();
    let text = format!("on_failure: {}\nsteps:\n- {{id: brief, run: cat brief.json}}\n{steps}", hook(&ops));
    (Sandbox::new().file("brief.json", BRIEFING).file("brief.lobster", text), ops)
}

/// [`workflow`], with one step that sends the briefing.
fn sending_to(destinations: &[&str]) -> (Sandbox, Server) {
    workflow(&format!("- {{id: send, stdin: $brief.json, deliver: {}}}", json!(destinations)))
}

fn receiver() -> Server {
    Server::scripted([Reply::ok("")])
}

fn hook(server: &Server) -> String {
    format!("webhook:{}", server.url("/hook"))
}

fn bodies(server: &Server) -> Vec<Value> {
    server.requests().iter().map(taskflow_testkit::Request::json).collect()
}

fn kinds(server: &Server) -> Vec<String> {
    bodies(server).iter().map(|body| text(&body["kind"]).to_owned()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// The latest flow of `brief.lobster`.
fn flow(sandbox: &Sandbox) -> Value {
    sandbox.json("flow show workflow:brief --json")
}

/// The receipts of that flow's `deliver` steps.
fn receipts(sandbox: &Sandbox) -> Vec<Value> {
    let all = flow(sandbox)["deliveries"].as_array().unwrap().clone();
    all.into_iter().filter(|receipt| receipt["purpose"] == "result").collect()
}

/// One of a notice's commands, as a sandbox takes it.
fn command(advice: &Value) -> &str {
    text(advice).strip_prefix("taskflow ").unwrap()
}
