//! `taskflow mcp`, spoken to line by line. `tests/interop` uses the official client.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const GATED: &str = "steps: [{id: review, run: echo draft, approval: required}, {id: send, run: echo sent}]";

struct Agent {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Agent {
    fn connect(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(&format!("mcp {arguments}"));
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut agent = Self { replies: BufReader::new(server.stdout.take().unwrap()).lines(), server };
        let client = json!({"name": "test", "version": "1"});
        agent.ask(
            "initialize",
            &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        agent.say(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        agent
    }

    fn say(&mut self, message: &Value) {
        writeln!(self.server.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: &Value) -> Value {
        self.say(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        self.ask("tools/call", &json!({"name": tool, "arguments": arguments}))
    }

    fn data(&mut self, tool: &str, arguments: &Value) -> Value {
        self.call(tool, arguments)["result"]["structuredContent"].clone()
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.server.wait();
    }
}

#[test]
fn by_default_an_agent_stays_in_its_folder_and_cannot_approve() {
    let sandbox = Sandbox::new().file("given/brief.lobster", GATED).file("other.lobster", GATED);
    let mut agent = Agent::connect(&sandbox, "given");
    for outside in [json!("../other.lobster"), json!(sandbox.path("other.lobster")), json!("exec true")] {
        assert_eq!(agent.call("run_workflow", &json!({"workflow": outside}))["result"]["isError"], true);
    }
    let paused = agent.call("run_workflow", &json!({"workflow": "brief"}));
    assert!(!paused.to_string().contains("resumeToken"), "{paused}");
    let gate = &paused["result"]["structuredContent"]["requiresApproval"]["approvalId"];
    assert!(
        agent.call("decide_approval", &json!({"approvalId": gate, "approve": true}))["error"].is_object()
    );
    assert_eq!(agent.data("list_approvals", &json!({}))["approvals"][0]["approvalId"], *gate);
}

#[test]
fn an_agent_that_may_approve_does_so_under_its_given_name() {
    let sandbox = Sandbox::new().file("brief.lobster", GATED);
    let mut agent = Agent::connect(&sandbox, ". --approve-as assistant");
    let gate =
        agent.data("run_workflow", &json!({"workflow": "brief"}))["requiresApproval"]["approvalId"].clone();
    assert_eq!(
        agent.data("decide_approval", &json!({"approvalId": gate, "approve": true}))["output"],
        json!(["sent\n"])
    );
    assert_eq!(sandbox.json("approvals --decided --json")["approvals"][0]["decidedBy"], "assistant");
}

#[test]
fn an_agent_is_told_no_declared_secret() {
    let workflow = "secrets: KEY\nsteps: [{id: a, run: 'echo key=$KEY'}]";
    let sandbox = Sandbox::new().env("KEY", "hunter2").file("brief.lobster", workflow);
    let ran = Agent::connect(&sandbox, ".").data("run_workflow", &json!({"workflow": "brief"}));
    assert_eq!(ran["output"], json!(["key=***\n"]));
}
