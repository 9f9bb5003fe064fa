//! The requests that `POST /api/flows` takes.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use taskflow_core::flows::{Change, FlowStatus, NewFlow, NotifyPolicy};
use taskflow_core::tasks::{DeliveryStatus, Ending, NewTask, Runtime, TaskStatus};
use taskflow_runtime::managed::Order;

use crate::api::Paging;
use crate::api::table::typed;
use crate::problem::Problem;

/// An [`Action`] as it is written. Serde's own `tag` would not say which field is at fault.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Map<String, Value>")]
#[schemars(!try_from)]
pub struct Tagged(pub Action);

impl TryFrom<Map<String, Value>> for Tagged {
    type Error = Problem;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, Problem> {
        let Some(Value::String(action)) = fields.remove("action") else {
            return Err(Problem::invalid("give an `action`, such as create_flow"));
        };
        typed(json!({action: fields})).map(Self)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", rename_all_fields = "camelCase", deny_unknown_fields)]
#[schemars(tag = "action")]
pub enum Action {
    CreateFlow(Creation),
    SetWaiting(Update),
    ResumeFlow(Update),
    FinishFlow(Update),
    FailFlow(Update),
    RequestCancel(Update),
    CancelFlow { flow_id: String },
    RunTask(Subtask),
    UpdateTask { task_id: String, progress_summary: String },
    FinishTask(Outcome),
    GetFlow { flow_id: String },
    ListFlows(Paging),
    FindLatestFlow {},
    ResolveFlow { token: String },
    GetTaskSummary { flow_id: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Creation {
    goal: String,
    controller_id: Option<String>,
    status: Option<FlowStatus>,
    notify_policy: Option<NotifyPolicy>,
    current_step: Option<String>,
    #[serde(default, deserialize_with = "present")]
    state_json: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    wait_json: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Update {
    flow_id: String,
    expected_revision: u32,
    /// Only for `resume_flow`.
    status: Option<Activity>,
    current_step: Option<String>,
    #[serde(default, deserialize_with = "present")]
    state_json: Option<Value>,
    #[serde(default, deserialize_with = "present")]
    wait_json: Option<Value>,
    blocked_task_id: Option<String>,
    blocked_summary: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Activity {
    Queued,
    Running,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subtask {
    flow_id: String,
    runtime: Runtime,
    task: String,
    status: Option<Activity>,
    label: Option<String>,
    run_id: Option<String>,
    source_id: Option<String>,
    agent_id: Option<String>,
    child_session_key: Option<String>,
    notify_policy: Option<NotifyPolicy>,
    progress_summary: Option<String>,
    /// Accepted for OpenClaw's clients, and unused. So are the three below.
    #[serde(rename = "parentTaskId")]
    _parent_task_id: Option<String>,
    #[serde(rename = "preferMetadata")]
    _prefer_metadata: Option<bool>,
    #[serde(rename = "startedAt")]
    _started_at: Option<u64>,
    #[serde(rename = "lastEventAt")]
    _last_event_at: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Outcome {
    task_id: String,
    status: TaskStatus,
    terminal_summary: Option<String>,
    error: Option<String>,
}

/// JSON's `null` is a value, and differs from leaving the field out.
fn present<'de, D: Deserializer<'de>>(field: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(field).map(Some)
}

impl Creation {
    pub fn order(self, owner_key: String) -> Result<Order, Problem> {
        if self.status.is_some_and(FlowStatus::is_final) {
            return Err(Problem::invalid("status: a new flow is queued, running, waiting or blocked"));
        }
        let usual = NewFlow::new(self.controller_id.unwrap_or_else(|| owner_key.clone()), self.goal);
        Ok(Order::Create(NewFlow {
            owner_key,
            status: self.status.unwrap_or(usual.status),
            notify_policy: self.notify_policy.unwrap_or_default(),
            current_step: self.current_step,
            state: self.state_json,
            wait: self.wait_json,
            ..usual
        }))
    }
}

impl Update {
    pub fn parking(self) -> Order {
        let is_blocked = self.blocked_task_id.is_some() || self.blocked_summary.is_some();
        self.order(if is_blocked { Change::block() } else { Change::wait() })
    }

    pub fn resuming(self) -> Order {
        let is_running = self.status == Some(Activity::Running);
        self.order(if is_running { Change::resume() } else { Change::queue() })
    }

    pub fn order(self, change: Change) -> Order {
        let change = self.current_step.into_iter().fold(change, Change::at_step);
        let change = self.state_json.into_iter().fold(change, Change::with_state);
        let change = self.wait_json.into_iter().fold(change, Change::waiting_for);
        let change = self.blocked_task_id.into_iter().fold(change, Change::by_task);
        let change = self.blocked_summary.into_iter().fold(change, Change::because);
        Order::Update { flow_id: self.flow_id, expected_revision: self.expected_revision.into(), change }
    }
}

impl Subtask {
    pub fn order(self) -> Result<Order, Problem> {
        if !self.runtime.is_detached() {
            return Err(Problem::invalid("runtime: a controller's task is subagent or acp"));
        }
        let task = NewTask {
            running: self.status == Some(Activity::Running),
            label: self.label,
            run_id: self.run_id,
            source_id: self.source_id,
            agent_id: self.agent_id.or(Some("main".into())),
            child_session_key: self.child_session_key,
            notify_policy: self.notify_policy.unwrap_or_default(),
            progress_summary: self.progress_summary,
            ..NewTask::new(self.runtime, self.task)
        };
        Ok(Order::RunTask { flow_id: self.flow_id, task })
    }
}

impl Outcome {
    pub fn order(self) -> Result<Order, Problem> {
        if !self.status.is_final() {
            return Err(Problem::invalid(
                "status: a task ends as succeeded, failed, timed_out, cancelled or lost",
            ));
        }
        // Whoever asked for the task is the one who reports, and needs no telling.
        let delivery = Some(DeliveryStatus::NotApplicable);
        let ending = Ending {
            summary: self.terminal_summary,
            error: self.error,
            delivery,
            ..Ending::new(self.status)
        };
        Ok(Order::FinishTask { task_id: self.task_id, ending })
    }
}
