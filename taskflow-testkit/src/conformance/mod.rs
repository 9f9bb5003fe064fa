//! Replays what was recorded from Lobster against the built program.
//!
//! A file holds a list of cases. A case has a `name`, `files` to write, `env`, the `http` replies that a
//! mock gives in turn, keys to `mask`, and `calls`. A call has `args`, `env`, a way to `compare` stdout
//! (`json`, `text` or `nonempty`) and what to `expect`: `exit`, `stdout`, the `logs` (every `*.log` file)
//! and the `requests` that the mock received. `@DIR@` is the working directory, `@URL@` the mock, and
//! `@TOKEN@` and `@ID@` the latest gate's handles; `@TOKEN1@` is the first call's.

mod compare;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::sandbox::{Running, Sandbox, binary};
use crate::{Reply, Request, Server};

const GATES: [&str; 2] = ["requiresApproval", "requiresInput"];

/// Runs every case of `file`, and fails with all the differences.
///
/// `prepare` is given each case's sandbox once its files and variables are set. `accompany` is given the
/// program with a call's variables, and may start it as a worker; that is kept until the variables change.
pub fn check<Kept>(file: &Path, prepare: impl Fn(Sandbox) -> Sandbox, accompany: impl Fn(Command) -> Kept) {
    let cases: Vec<Value> = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let mut problems = Vec::new();
    for case in &cases {
        let (sandbox, mut replay) = Replay::set_up(case);
        let (sandbox, mut companion) = (prepare(sandbox), None);
        for (number, call) in (1..).zip(list(&case["calls"])) {
            companion.take_if(|(variables, _)| *variables != &call["env"]);
            companion.get_or_insert_with(|| (&call["env"], accompany(replay.program(&sandbox, call))));
            let found = compare::differences(&call["expect"], &replay.call(&sandbox, number, call));
            problems
                .extend(found.iter().map(|problem| format!("{}, call {number}: {problem}", case["name"])));
        }
    }
    assert!(!cases.is_empty() && problems.is_empty(), "{}", problems.join("\n"));
}

struct Replay<'a> {
    case: &'a Value,
    mock: Server,
    requests_seen: usize,
    /// What `@DIR@` and `@URL@` stand for.
    places: [(String, String); 2],
    handles: BTreeMap<String, String>,
}

impl<'a> Replay<'a> {
    fn set_up(case: &'a Value) -> (Sandbox, Self) {
        let replies = list(&case["http"]).iter().map(|reply| {
            let status = reply["status"].as_u64().map_or(200, |status| status.try_into().unwrap());
            Reply::status(status)
                .body(reply["text"].as_str().map_or_else(|| reply["json"].to_string(), Into::into))
        });
        let mock = Server::scripted(replies.chain([Reply::status(500)]));
        let mut sandbox = Sandbox::new();
        let folder = sandbox.path("").canonicalize().unwrap().display().to_string();
        sandbox = sandbox.env("PATH", format!("{folder}/bin:{}", std::env::var("PATH").unwrap()));
        let places = [("@DIR@".into(), folder), ("@URL@".into(), mock.url(""))];
        let replay = Self { case, mock, requests_seen: 0, places, handles: BTreeMap::new() };
        for (name, value) in fields(&case["env"]) {
            sandbox = sandbox.env(name, replay.fill(value));
        }
        for (path, content) in fields(&case["files"]) {
            let lines =
                content.as_array().map(|lines| lines.iter().map(|line| replay.fill(line) + "\n").collect());
            sandbox.write(path, lines.unwrap_or_else(|| replay.fill(content)));
        }
        (sandbox, replay)
    }

    fn fill(&self, text: &Value) -> String {
        let pairs = self.places.iter().map(|(mark, value)| (mark, value)).chain(&self.handles);
        pairs.fold(text.as_str().unwrap().to_owned(), |text, (mark, value)| text.replace(mark, value))
    }

    fn program(&self, sandbox: &Sandbox, call: &Value) -> Command {
        let mut command = sandbox.program(binary());
        command.envs(fields(&call["env"]).map(|(name, value)| (name, self.fill(value))));
        command
    }

    /// What the call did, in the form of an `expect`.
    fn call(&mut self, sandbox: &Sandbox, number: usize, call: &Value) -> Value {
        let mut command = self.program(sandbox, call);
        command.args(list(&call["args"]).iter().map(|word| self.fill(word)));
        let ran = Running::start(&mut command).wait();

        let stdout = match (call["compare"].as_str(), serde_json::from_str::<Value>(&ran.stdout)) {
            (Some("nonempty"), _) => json!(!ran.stdout.trim().is_empty()),
            (Some("text"), _) | (_, Err(_)) => ran.stdout.split('\n').collect(),
            (_, Ok(reply)) if reply["ok"] == false => {
                json!({"ok": false, "error": {"type": reply["error"]["type"]}})
            }
            (_, Ok(reply)) => reply,
        };
        for (key, mark) in [("resumeToken", "TOKEN"), ("approvalId", "ID")] {
            if let Some(handle) = GATES.iter().find_map(|gate| stdout[gate][key].as_str()) {
                self.handles
                    .extend([format!("@{mark}@"), format!("@{mark}{number}@")].map(|it| (it, handle.into())));
            }
        }
        let requests: Vec<_> = self.mock.requests()[self.requests_seen..].iter().map(describe).collect();
        self.requests_seen += requests.len();

        let mut seen = json!({"exit": ran.code, "stdout": stdout});
        let logs = logs(sandbox, Path::new(""));
        if !logs.is_empty() {
            seen["logs"] = logs.into();
        }
        if !requests.is_empty() {
            seen["requests"] = requests.into();
        }
        compare::mask(&mut seen, "", list(&self.case["mask"]), &self.places);
        seen
    }
}

fn describe(request: &Request) -> Value {
    let (kind, auth) = (request.header("content-type"), request.header("authorization"));
    json!({"path": request.path, "type": kind, "auth": auth, "body": request.json()})
}

fn logs(sandbox: &Sandbox, folder: &Path) -> Map<String, Value> {
    let mut found = Map::new();
    for entry in fs::read_dir(sandbox.path(folder)).unwrap().flatten() {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            found.extend(logs(sandbox, &path));
        } else if path.extension().is_some_and(|extension| extension == "log") {
            found.insert(
                path.display().to_string(),
                String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into(),
            );
        }
    }
    found
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
