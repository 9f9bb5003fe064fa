//! The API and the MCP server, called by the official MCP SDK, OpenAPI and Prometheus tools, and Lobster.

use serde_json::json;
use taskflow_testkit::{Chats, Client, Reply, Server};

use crate::sandbox::{self, Running, Sandbox};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/clients.py");
const BRIEF: &str = "
schedule: {every: 24h}
args: {topic: {default: rates}}
steps: [{id: review, run: 'echo ${topic}', approval: required}, {id: send, run: echo sent}]";

#[test]
fn the_official_mcp_client_uses_every_tool() {
    let sandbox = Sandbox::new().file("brief.lobster", BRIEF);
    Running::start(sandbox.program("mcp-python").args([SCRIPT, "mcp"]).arg(sandbox::binary())).wait().ok();
    assert_eq!(sandbox.json("flow list --json")["flows"][0]["status"], "cancelled");
}

#[test]
fn the_openapi_document_is_valid_and_true_and_the_metrics_parse() {
    let sandbox = Sandbox::new().file("brief.lobster", BRIEF);
    let daemon = sandbox.serve(".");
    let (url, token) = (Client::of(&daemon).url(), sandbox.run("token owner").ok().stdout);
    Running::start(sandbox.program("mcp-python").args([SCRIPT, "http", &url, token.trim()])).wait().ok();
}

#[test]
fn lobster_uses_taskflow_as_its_gateway() {
    let answer = json!({"choices": [{"message": {"content": r#"{"headline": "Rates held"}"#}, "finish_reason": "stop"}]});
    let (model, chats) = (Server::scripted([Reply::json(&answer)]), Chats::start());
    let sandbox = Sandbox::new()
        .file("brief.lobster", BRIEF)
        .config(format!("[channels.telegram]\nbase_url = '{}/telegram'", chats.url()))
        .env("TELEGRAM_BOT_TOKEN", Chats::TOKEN)
        .env("TASKFLOW_MODEL", "openai/m1")
        .env("OPENAI_BASE_URL", model.url("/v1"))
        .env("OPENAI_API_KEY", "a-key");
    let daemon = sandbox.serve(".");
    let token = sandbox.run("token add lobster --scope all").ok().stdout;
    let lobster = |pipeline: &str| {
        let mut command = sandbox.program("lobster");
        command.env("OPENCLAW_URL", Client::of(&daemon).url()).env("OPENCLAW_TOKEN", token.trim());
        Running::start(command.args(["run", "--mode", "tool", pipeline])).wait().ok().json()["output"][0]
            .clone()
    };

    let written = lobster(r#"llm.invoke --prompt 'Headline?' --output-schema '{"required":["headline"]}'"#);
    assert_eq!(written["output"]["data"], json!({"headline": "Rates held"}));
    assert!(model.wait_for(1).text().contains("Headline?"));

    lobster(
        r#"openclaw.invoke --tool message --action send --args-json '{"channel":"telegram","to":"5","message":"hello"}'"#,
    );
    assert_eq!(chats.posts(), ["hello"]);

    let paused =
        lobster(r#"openclaw.invoke --tool lobster --action run --args-json '{"pipeline":"brief.lobster"}'"#);
    let resume = json!({"token": paused["details"]["requiresApproval"]["resumeToken"], "approve": true});
    let done = lobster(&format!("openclaw.invoke --tool lobster --action resume --args-json '{resume}'"));
    assert_eq!(done["details"]["output"], json!(["sent\n"]));
}
