//! A task queue of a test's own, on a server that the tests running at the time share.

use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use serde_json::Value;
use taskflow_testkit::sandbox::{Ran, Running, Sandbox, eventually};
use taskflow_testkit::{Reply, Request, Server};

/// So short that every longer test passes through several runs of its workflows.
const EVENTS_PER_RUN: u32 = 100;

struct TemporalServer {
    address: String,
    _process: Running,
    home: Sandbox,
}

impl TemporalServer {
    fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<TemporalServer>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap();
        let server = shared.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *shared = Arc::downgrade(&server);
        server
    }

    fn start() -> Self {
        let (home, address) =
            (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
        let mut command = home.program("temporal");
        command.args([
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
            "--port",
            &address.port().to_string(),
        ]);
        command.args([
            "--dynamic-config-value",
            &format!("limit.historyCount.suggestContinueAsNew={EVENTS_PER_RUN}"),
        ]);
        let server = Self { address: address.to_string(), _process: Running::start(&mut command), home };
        eventually("the Temporal server", || (server.ask("workflow count").code == Some(0)).then_some(()));
        server
    }

    fn ask(&self, line: &str) -> Ran {
        let mut command = self.home.program("temporal");
        Running::start(command.args(shlex::split(line).unwrap()).args(["--address", &self.address])).wait()
    }
}

pub struct Queue {
    server: Arc<TemporalServer>,
    pub name: String,
    /// The configuration of every machine.
    config: String,
}

impl Queue {
    /// `settings` go under `[temporal]`.
    pub fn new(settings: &str) -> Self {
        static MADE: AtomicU32 = AtomicU32::new(0);
        let name = format!("queue-{}", MADE.fetch_add(1, Ordering::Relaxed));
        let config = format!("[temporal]\ntask_queue = '{name}'\n{settings}");
        Self { server: TemporalServer::shared(), name, config }
    }

    /// Points `sandbox` at the queue.
    pub fn join(&self, sandbox: Sandbox) -> Sandbox {
        sandbox.env("TASKFLOW_TEMPORAL", &self.server.address).config(&self.config)
    }

    /// A machine that shares no file with any other.
    pub fn machine(&self) -> Sandbox {
        self.join(Sandbox::new())
    }

    /// A worker on a machine of its own, whose steps find `name` in `$WORKER`.
    pub fn worker(&self, name: &str) -> Worker {
        Worker::on(self.machine().env("WORKER", name))
    }

    /// Temporal's own command line.
    pub fn temporal(&self, line: &str) -> Ran {
        self.server.ask(line).ok()
    }

    /// The workflow id and run id of each run of the workflows of this type, oldest first.
    pub fn runs(&self, workflow_type: &str) -> Vec<[String; 2]> {
        let query = format!("TaskQueue = '{}' AND WorkflowType = '{workflow_type}'", self.name);
        let runs = eventually("a listing", || {
            let listed = self.temporal(&format!("workflow list --output json --query \"{query}\"")).json();
            listed.as_array().filter(|runs| !runs.is_empty()).cloned()
        });
        let ids = |run: &Value| ["workflowId", "runId"].map(|id| text(&run["execution"][id]).to_owned());
        runs.iter().rev().map(ids).collect()
    }

    /// Their histories, as Temporal's own command line shows them.
    pub fn histories(&self, workflow_type: &str) -> String {
        let history = |[id, run_id]: [String; 2]| {
            self.temporal(&format!("workflow show --output json --workflow-id '{id}' --run-id {run_id}"))
                .stdout
        };
        self.runs(workflow_type).into_iter().map(history).collect()
    }

    pub fn address(&self) -> &str {
        &self.server.address
    }
}

pub struct Worker {
    pub process: Running,
    _machine: Sandbox,
}

impl Worker {
    pub fn on(machine: Sandbox) -> Self {
        Self { process: start_worker(&mut machine.command("worker")), _machine: machine }
    }
}

pub fn start_worker(command: &mut Command) -> Running {
    let worker = Running::start(command);
    worker.wait_for_log("taskflow is ready");
    worker
}

pub fn receiver() -> Server {
    Server::scripted([Reply::ok("")])
}

pub fn hook(server: &Server) -> String {
    format!("webhook:{}", server.url("/hook"))
}

pub fn kinds(server: &Server) -> Vec<String> {
    server.requests().iter().map(Request::json).map(|body| text(&body["kind"]).to_owned()).collect()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

/// The latest flow of `w.lobster`.
pub fn flow(machine: &Sandbox) -> Value {
    machine.json("flow show workflow:w --json")
}

pub fn flow_once(machine: &Sandbox, status: &str) -> Value {
    eventually(status, || {
        let shown = machine.run("flow show workflow:w --json");
        (shown.code == Some(0)).then(|| shown.json()).filter(|flow| flow["status"] == status)
    })
}

/// Each task's step and status.
pub fn tasks(flow: &Value) -> Vec<String> {
    let line = |task: &Value| format!("{} {}", text(&task["label"]), text(&task["status"]));
    flow["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .filter(|line| !line.starts_with("(preflight)"))
        .collect()
}
