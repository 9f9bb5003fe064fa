//! Packages, as the `clawhub` CLI and OpenClaw see them.

use std::process::Command;
use std::{env, thread};

use serde_json::{Value, json};
use taskflow_testkit::{Registry, Request};

use crate::sandbox::{Ran, Running, Sandbox, binary};

const WORKFLOW: &str = r#"
name: desk-brief
description: "Figures: for the desk"
steps:
  - {id: fetch, run: './bin/fetch.sh "$DESK_REGION" | git hash-object --stdin'}
  - {id: ask, llm: {prompt: Rank them, schema: Rank.schema.json}, approval: Send it?}
"#;
/// Their order depends on how case and punctuation are sorted, and their types on the extension.
const DATA: [&str; 9] =
    ["_a.csv", "a-b.txt", "a.bin", "a/b.yaml", "a_b.py", "B.md", "b1.js", "z.j2", "z.XML"];

/// Both programs contact their makers, so the test starts itself again with only a loopback network.
fn offline(test: impl FnOnce()) {
    const MARK: &str = "TASKFLOW_TEST_IS_OFFLINE";
    if env::var_os(MARK).is_some() {
        return test();
    }
    let mut again = Command::new("unshare");
    again.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    again
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env(MARK, "1");
    Running::start(&mut again).wait().ok().prints("1 passed");
}

/// With the package in `desk-brief`, and a login to `registry`.
fn packed(registry: &Registry) -> Sandbox {
    let sandbox = Sandbox::new()
        .file("../.config/clawhub/config.json", registry.login())
        .env("CLAWHUB_DISABLE_TELEMETRY", 1)
        .file("src/brief.lobster", WORKFLOW)
        .file("src/bin/fetch.sh", "#!/bin/sh\necho $1")
        .file("src/Rank.schema.json", "{}");
    for name in DATA {
        sandbox.write(&format!("src/data/{name}"), name);
    }
    sandbox.run("pack src/brief.lobster --out desk-brief --include data").ok();
    sandbox
}

fn clawhub(sandbox: &Sandbox, registry: &Registry, line: &str) -> Ran {
    let mut command = sandbox.program("clawhub");
    command.args(["--registry", &registry.url(), "--site", &registry.url(), "--workdir", ".", "--no-input"]);
    Running::start(command.args(line.split(' '))).wait().ok()
}

fn essence(request: &Request) -> Value {
    let body = serde_json::from_slice(&request.body).unwrap_or_else(|_| Value::from(request.text()));
    let headers = ["authorization", "content-type"].map(|name| request.header(name));
    json!([request.method, request.path, request.query, headers, body])
}

#[test]
fn clawhub_sends_the_same_requests() {
    offline(|| {
        let registries = [Registry::start(), Registry::start()];
        let [ours, theirs] = registries.each_ref().map(|registry| {
            let left_out =
                packed(registry).file("desk-brief/.env", "").file("desk-brief/node_modules/x.js", "");
            left_out.file("desk-brief/.gitignore", "*.log").file("desk-brief/run.log", "")
        });
        let ours = ours.json("publish desk-brief --accept-license --json");
        let theirs = clawhub(&theirs, &registries[1], "skill publish desk-brief --json").json();
        for field in ["status", "slug", "version", "fileCount", "fingerprint"] {
            assert_eq!(ours[field], theirs[field], "{field}");
        }
        let [ours, theirs] = registries.map(|it| it.requests().iter().map(essence).collect::<Vec<_>>());
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs);
        }
    });
}

#[test]
fn what_clawhub_installs_can_be_installed_and_run() {
    offline(|| {
        let registry = Registry::start();
        let sandbox = packed(&registry).env("DESK_REGION", "north");
        let published = sandbox.json("publish desk-brief --accept-license --json");
        clawhub(&sandbox, &registry, "install @desk/desk-brief");
        let installed = sandbox.json("install skills/@desk/desk-brief --json");
        assert_eq!(installed["fingerprint"], published["fingerprint"]);
        Running::start(&mut sandbox.program("../state/packages/desk-brief/bin/fetch.sh")).wait().ok();
    });
}

#[test]
fn openclaw_finds_a_package_eligible_once_its_requirements_are_met() {
    offline(|| {
        let sandbox = packed(&Registry::start());
        sandbox.run("pack src/brief.lobster --out ../.openclaw/skills/desk-brief").ok();
        let info = |sandbox: &Sandbox| {
            Running::start(sandbox.program("openclaw").args(["skills", "info", "desk-brief", "--json"]))
                .wait()
                .json()
        };
        let lacking = info(&sandbox);
        assert_eq!(
            (&lacking["eligible"], &lacking["missing"]["env"]),
            (&json!(false), &json!(["DESK_REGION"]))
        );

        let path = format!("{}:{}", binary().parent().unwrap().display(), env::var("PATH").unwrap());
        let ready = info(&sandbox.env("DESK_REGION", "north").env("PATH", path));
        assert_eq!(
            (&ready["eligible"], &ready["description"]),
            (&json!(true), &json!("Figures: for the desk"))
        );
    });
}
