//! Flows and tasks: their records, and the commands that read, steer and look after them.

mod cancel;
mod database;
mod races;
mod records;
mod spawn;
mod upkeep;
mod waits;

use rusqlite::Connection;
use serde_json::Value;

use crate::sandbox::{Sandbox, eventually};

/// Writes its pid to `pid`, prints a line, and then runs until `release` exists.
const HELD: &str = "#!/bin/sh
echo $$ > pid.tmp && mv pid.tmp pid
echo begun
while [ ! -e release ] && [ -e pid ]; do sleep 0.02; done
echo finished
";

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}

/// Runs a workflow as far as it goes, and gives its flow's id.
fn start(sandbox: &Sandbox, arguments: &str) -> String {
    text(&sandbox.run(&format!("run --json {arguments}")).json()["flowId"])
}

fn flow(sandbox: &Sandbox, name: &str) -> Value {
    sandbox.json(&format!("flow show {name} --json"))
}

/// The flow, once it has `status`.
fn flow_once(sandbox: &Sandbox, name: &str, status: &str) -> Value {
    eventually(status, || Some(flow(sandbox, name)).filter(|flow| flow["status"] == status))
}

/// Each task as `LABEL STATUS`.
fn steps(flow: &Value) -> Vec<String> {
    let tasks = flow["tasks"].as_array().unwrap();
    tasks.iter().map(|task| format!("{} {}", text(&task["label"]), text(&task["status"]))).collect()
}

/// The pid of [`HELD`], once it is running.
fn held(sandbox: &Sandbox) -> String {
    eventually("the command to begin", || {
        Some(sandbox.read("pid").trim().to_owned()).filter(|pid| !pid.is_empty())
    })
}

fn is_running(sandbox: &Sandbox, pid: &str) -> bool {
    sandbox.program("sh").args(["-c", &format!("kill -0 {pid}")]).output().unwrap().status.success()
}

fn database(sandbox: &Sandbox) -> Connection {
    Connection::open(sandbox.home().join("state.sqlite")).unwrap()
}
