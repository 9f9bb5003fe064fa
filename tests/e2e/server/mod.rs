//! The HTTP API, the dashboard and MCP, as their callers see them.

mod access;
mod api;
mod dashboard;
mod links;
mod managed;
mod mcp;
mod tools;

use serde_json::{Value, json};
use taskflow_testkit::Client;

use crate::sandbox::{Running, Sandbox, eventually};

const TOKEN: &str = "the-owners-token-for-these-tests";

/// A daemon that serves the sandbox's folder.
struct Served {
    // Before the sandbox, so that it stops before its folder goes.
    daemon: Running,
    sandbox: Sandbox,
    /// Sends no token.
    stranger: Client,
    owner: Client,
}

impl Served {
    fn new(sandbox: Sandbox) -> Self {
        let sandbox = sandbox.env("TASKFLOW_TOKEN", TOKEN);
        let daemon = sandbox.serve(".");
        let stranger = Client::of(&daemon);
        Self { daemon, sandbox, owner: stranger.bearing(TOKEN), stranger }
    }

    fn workflow(text: &str) -> Self {
        Self::new(Sandbox::new().file("brief.lobster", text))
    }

    /// One whose gate has these options, and which writes `sent` once that is passed.
    fn gated(options: &str) -> Self {
        Self::workflow(&format!(
            "steps:\n- {{id: review, run: echo the draft, approval: {{prompt: Send it?, {options}}}}}\n\
             - {{id: send, run: echo once >> sent}}"
        ))
    }

    fn token(&self, name: &str, scope: &str) -> String {
        self.sandbox.run(&format!("token add '{name}' --scope {scope}")).ok().stdout.trim().into()
    }

    fn holder(&self, name: &str, scope: &str) -> Client {
        self.stranger.bearing(&self.token(name, scope))
    }

    /// A browser that has signed in with this token or pass.
    fn browser(&self, secret: &str) -> Client {
        let answer = self.stranger.post("/sign-in", format!("token={secret}")).is(303);
        self.stranger.with("Cookie", answer.header("set-cookie").split(';').next().unwrap())
    }

    /// Starts `brief`, and gives the flow's id.
    fn start(&self) -> String {
        text(&self.owner.post("/api/workflows/brief/runs", json!({})).is(202).json()["flowId"])
    }

    fn flow_once(&self, flow_id: &str, status: &str) -> Value {
        let flow = || self.owner.get(&format!("/api/flows/{flow_id}")).is(200).json();
        eventually(status, || Some(flow()).filter(|flow| flow["status"] == status))
    }

    /// Starts `brief`, and gives the ids of the flow and of the gate that it stops at.
    fn pause(&self) -> (String, String) {
        let flow_id = self.start();
        let gate = text(&self.flow_once(&flow_id, "waiting")["waitJson"]["approvalId"]);
        (flow_id, gate)
    }

    fn gate(&self, id: &str) -> Value {
        self.owner.get(&format!("/api/approvals/{id}")).is(200).json()
    }
}

#[track_caller]
fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).into()
}
