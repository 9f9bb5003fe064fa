//! `POST /tools/invoke`.

use serde_json::{Value, json};
use taskflow_testkit::{Answer, Chats, Reply, Server};

use super::Served;
use crate::sandbox::Sandbox;

fn invoke(served: &Served, request: &Value) -> Answer {
    served.owner.post("/tools/invoke", request)
}

fn details(served: &Served, request: &Value) -> Value {
    invoke(served, request).is(200).json()["result"]["details"].clone()
}

#[test]
fn llm_task_answers_with_checked_json() {
    let reply = json!({"choices": [{"message": {"content": r#"{"headline": "Rates held"}"#}, "finish_reason": "stop"}]});
    let model = Server::scripted([Reply::json(&reply)]);
    let sandbox = Sandbox::new()
        .env("TASKFLOW_MODEL", "openai/m1")
        .env("OPENAI_BASE_URL", model.url("/v1"))
        .env("OPENAI_API_KEY", "a-key");
    let served = Served::new(sandbox);
    let ask = |required: &str| json!({"tool": "llm-task", "action": "json", "args": {"prompt": "Headline?", "schema": {"required": [required]}}});
    let expected = json!({"json": {"headline": "Rates held"}, "provider": "openai", "model": "m1"});
    assert_eq!(details(&served, &ask("headline")), expected);
    invoke(&served, &ask("summary")).is(500).has("tool_error").has("summary");
}

#[test]
fn a_message_is_sent_once_for_a_key_never_in_a_dry_run_and_only_to_a_chat() {
    let chats = Chats::start();
    let config =
        format!("[channels.telegram]\ntoken = {{env = 'BOT'}}\nbase_url = '{}/telegram'", chats.url());
    let served = Served::new(Sandbox::new().config(config).env("BOT", Chats::TOKEN));
    let mut request = json!({"tool": "message", "action": "send", "dryRun": true, "idempotencyKey": "k",
        "args": {"channel": "telegram", "target": 1234, "message": "hello"}});
    assert_eq!(details(&served, &request)["dryRun"], true);
    assert_eq!(chats.calls(), 0);

    request["dryRun"] = false.into();
    let (first, repeat) = (details(&served, &request), details(&served, &request));
    assert!(first["messageId"].is_string() && first["messageId"] == repeat["messageId"], "{first} {repeat}");
    assert_eq!(chats.posts(), ["hello"]);

    request["args"] = json!({"channel": "file", "target": served.sandbox.path("written"), "message": "x"});
    invoke(&served, &request).is(400).has("slack, telegram");
}

#[test]
fn lobster_runs_and_resumes_served_workflows_and_no_pipeline() {
    let served = Served::gated("");
    let run = |pipeline: &str| json!({"tool": "lobster", "args": {"action": "run", "pipeline": pipeline}});
    invoke(&served, &run("exec touch ran")).is(404).has("only the files in the served folders");

    let paused = details(&served, &run("brief.lobster"));
    assert_eq!(paused["status"], "needs_approval");
    let args = json!({"token": paused["requiresApproval"]["resumeToken"], "approve": true});
    let resume = json!({"tool": "lobster", "action": "resume", "args": args});
    assert_eq!(details(&served, &resume)["status"], "ok");
    invoke(&served, &resume).is(409);
    assert_eq!(served.sandbox.read("sent"), "once\n");
}

#[test]
fn refusals_have_the_gateways_shape() {
    let served = Served::new(Sandbox::new());
    let unknown = invoke(&served, &json!({"tool": "exec"})).is(404).json();
    assert_eq!(
        unknown,
        json!({"ok": false, "error": {"type": "not_found", "message": "Tool not available: exec"}})
    );
    assert_eq!(invoke(&served, &json!({})).is(400).json()["error"]["type"], "invalid_request");
    assert_eq!(served.stranger.post("/tools/invoke", "").is(401).json()["error"]["type"], "unauthorized");
}
