//! The program under its other names, and its help.

use std::os::unix::fs::symlink;

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::workflow;
use crate::sandbox::{Ran, Running, Sandbox, binary};

fn run_as(name: &str, arguments: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    symlink(binary(), sandbox.path(name)).unwrap();
    Running::start(sandbox.program(sandbox.path(name)).args(arguments)).wait()
}

fn gateway() -> Server {
    Server::scripted([Reply::json(&json!({"ok": true, "result": {"id": 4}}))])
}

#[test]
fn as_lobster_it_has_only_lobsters_commands() {
    assert_eq!(run_as("lobster", &["--version"]).ok().stdout.trim(), env!("CARGO_PKG_VERSION"));
    let paused = run_as("lobster", &["approve", "--prompt", "Go?"]).ok().says("taskflow approve");
    assert_eq!(paused.json(), json!([{"type": "approval_request", "prompt": "Go?", "items": []}]));
}

#[test]
fn as_a_stage_it_takes_each_argument_whole() {
    let (gateway, args) = (gateway(), json!({"text": "it's \"a\" | b \\ $x ${y} `z`"}));
    let arguments =
        ["--url", &gateway.url(""), "--tool", "t", "--action", "a", "--args-json", &args.to_string()];
    assert_eq!(run_as("clawd.invoke", &arguments).ok().json(), json!([{"id": 4}]));
    assert_eq!(gateway.wait_for(1).json()["args"], args);
    run_as("openclaw.invoke", &["--help"]).ok().prints("--args-json");
    run_as("openclaw.invoke", &[]).exits(1).says("--tool and --action");
}

#[test]
fn shell_steps_find_the_stages_and_their_secrets_stay_hidden() {
    let gateway = gateway();
    let text = r#"
secrets: [KEY]
steps:
  - {id: web, run: printf 'say "hi"'}
  - id: direct
    run: openclaw.invoke --tool t --action a --args-json '{"text":"$web.stdout"}'
  - id: in_shell
    run: true && clawd.invoke --tool t --action a --token "$KEY"
"#;
    let sandbox = workflow(text).env("OPENCLAW_URL", gateway.url("")).env("KEY", "hunter2-hunter2");
    assert_eq!(sandbox.json("run w.lobster"), json!([{"id": 4}]));
    assert_eq!(gateway.wait_for(1).json()["args"], json!({"text": "say \"hi\""}));
    assert_eq!(gateway.wait_for(2).header("authorization"), Some("Bearer hunter2-hunter2"));
    assert!(!sandbox.run("tasks list --json").ok().prints("clawd.invoke").stdout.contains("hunter2"));
    let found =
        sandbox.program("grep").args(["-rlD", "skip", "hunter2"]).arg(sandbox.home()).output().unwrap();
    assert_eq!((found.status.code(), String::from_utf8(found.stdout).unwrap()), (Some(1), String::new()));
}

#[test]
fn help_knows_commands_and_stages() {
    let sandbox = Sandbox::new();
    sandbox.run("help flow retry").ok().prints("taskflow flow retry");
    sandbox.run("help approve").ok().prints("--comment").prints("--preview-from-stdin");
    sandbox.run("help pipelines").ok().prints("llm.invoke");
}

#[test]
fn doctor_fails_when_no_shell_can_run() {
    let report = Sandbox::new().env("LOBSTER_SHELL", "/no/such/shell").run("doctor").exits(1).json();
    assert!(report["error"]["message"].as_str().unwrap().contains("/no/such/shell"));
}
