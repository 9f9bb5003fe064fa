//! Jobs, their slots and their sessions, with a real daemon.

mod commands;
mod folders;
mod payloads;
mod sessions;
mod setup;
mod slots;

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use crate::sandbox::{Sandbox, eventually};

/// A command that runs until the file `go` exists, or its sandbox is gone.
const HELD: &str = "echo $$ >> started; while [ -e started ] && [ ! -e go ]; do sleep 0.02; done";

/// Adds a job named `job`.
fn add(sandbox: &Sandbox, flags: &str) -> Value {
    sandbox.json(&format!("cron add --json --name job {flags}"))
}

/// The records of the job named `job`, oldest first.
fn runs(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json("cron runs job --json --sort asc --limit 2000")["entries"].as_array().unwrap().clone()
}

/// Those in this state, once there are at least `count`.
fn await_runs(sandbox: &Sandbox, state: &str, count: usize) -> Vec<Value> {
    eventually(&format!("{count} runs that are {state}"), || {
        let found: Vec<_> = runs(sandbox).into_iter().filter(|run| run["state"] == state).collect();
        (found.len() >= count).then_some(found)
    })
}

fn await_text(sandbox: &Sandbox, file: &str, wanted: &str) {
    eventually(&format!("`{wanted}` in {file}"), || sandbox.read(file).contains(wanted).then_some(()));
}

/// As if every job had been added this long ago, and no daemon had run since.
fn backdate(sandbox: &Sandbox, minutes: i64) {
    let database = rusqlite::Connection::open(sandbox.home().join("state.sqlite")).unwrap();
    let sql = "UPDATE cron_jobs SET since = since - ?1, handled_through = handled_through - ?1, wake_at = 0";
    database.execute(sql, [minutes * 60_000]).unwrap();
}

fn receiver() -> Server {
    Server::scripted([Reply::ok("")])
}

fn hook(server: &Server) -> String {
    format!("webhook:{}", server.url("/hook"))
}

/// Points the sandbox at a model that always answers `answer`.
fn with_model(sandbox: Sandbox, answer: &str) -> (Sandbox, Server) {
    let reply = json!({"data": [], "choices": [{"message": {"content": answer}, "finish_reason": "stop"}]});
    let model = Server::scripted([Reply::json(&reply)]);
    (sandbox.env("OPENAI_BASE_URL", model.url("/v1")).env("TASKFLOW_MODEL", "openai/gpt-4o"), model)
}

/// All that the model was told in each question.
fn prompts(model: &Server) -> Vec<String> {
    let questions = model.requests().into_iter().filter(|request| request.method == "POST");
    questions.map(|request| request.json()["messages"].to_string()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}
