//! The answers to managed-flow actions. Their shapes and sentences are those that OpenClaw's clients know.

use axum::Json;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use taskflow_core::flows::{Flow, FlowError, Page};
use taskflow_core::tasks::{Task, TaskSummary};

use crate::discreet;
use crate::problem::Problem;

const OWNER_FIELDS: [&str; 3] = ["ownerKey", "requesterSessionKey", "requesterOrigin"];

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ActionReply {
    ok: bool,
    /// The token's name.
    route_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// `flow`, `flows`, `task`, `tasks` or `summary`; after a write, `created`, `applied` or `cancelled`.
    result: Value,
}

/// What a write reports as true or false.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Created,
    Applied,
    Cancelled,
}

pub struct Report {
    /// With a status of success, it is only a remark.
    problem: Option<Problem>,
    result: Value,
}

impl Report {
    fn of(result: Value) -> Self {
        Self { problem: None, result }
    }

    pub fn found(flow: Option<Flow>) -> Self {
        Self::of(json!({"flow": flow.map(ownerless)}))
    }

    pub fn listed(page: Page<Flow>) -> Self {
        let flows: Vec<_> = page.items.into_iter().map(ownerless).collect();
        Self::of(json!({"flows": flows, "nextOffset": page.next_offset}))
    }

    pub fn counted(summary: Option<TaskSummary>) -> Self {
        Self::of(json!({"summary": summary.map(|summary| json!(summary))}))
    }

    pub fn done(effect: Effect, flow: Flow, task: Option<Task>) -> Self {
        let mut result = match effect {
            Effect::Created => json!({"created": true}),
            Effect::Applied => json!({"applied": true}),
            Effect::Cancelled => json!({"found": true, "cancelled": true}),
        };
        result["flow"] = ownerless(flow);
        if let Some(task) = task {
            result["task"] = ownerless(task);
        }
        Self::of(result)
    }

    pub fn cancel_pending(flow: Flow) -> Self {
        let reason = "One or more child tasks are still active.";
        Self {
            problem: Some(Problem::new(StatusCode::ACCEPTED, "cancel_pending", reason)),
            result: json!({"found": true, "cancelled": false, "reason": reason, "flow": ownerless(flow)}),
        }
    }

    /// A refusal that concerns the flow. One that concerns the request is an error.
    pub fn refused(effect: Effect, error: FlowError) -> Result<Self, Problem> {
        let (flow, code) = (error.current().map(ownerless), error.code());
        let message = match &error {
            FlowError::Required(_) | FlowError::Store(_) => return Err(error.into()),
            FlowError::NotFound(_) => "TaskFlow not found.".into(),
            FlowError::Conflict(_) => "TaskFlow changed since the caller's expected revision.".into(),
            FlowError::Finished(flow) => format!("Flow is already {}.", flow.status),
            FlowError::CancelRequested(_) => "Flow cancellation has already been requested.".into(),
            FlowError::NotManaged(_) => {
                "taskflow drives this flow itself; it can only be read or cancelled.".into()
            }
            error => error.to_string(),
        };
        let (mut result, flow_key) = match effect {
            Effect::Applied => (json!({"applied": false, "code": code}), "current"),
            Effect::Created => {
                (json!({"found": flow.is_some(), "created": false, "reason": message}), "flow")
            }
            Effect::Cancelled => {
                (json!({"found": flow.is_some(), "cancelled": false, "reason": message}), "flow")
            }
        };
        if let Some(flow) = flow {
            result[flow_key] = flow;
        }
        Ok(Self { problem: Some(Problem { message, ..error.into() }), result })
    }

    pub fn with_tasks(mut self, tasks: Vec<Task>) -> Self {
        self.result["tasks"] = tasks.into_iter().map(discreet::task).map(ownerless).collect();
        self
    }

    pub fn reply(self, route_id: &str) -> (StatusCode, Json<ActionReply>) {
        let status = self.problem.as_ref().map_or(StatusCode::OK, |problem| problem.status);
        let (ok, code) = (status.is_success(), self.problem.as_ref().map(|problem| problem.code));
        let error = self.problem.filter(|_| !ok).map(|problem| problem.message);
        (status, Json(ActionReply { ok, route_id: route_id.into(), code, error, result: self.result }))
    }
}

fn ownerless(record: impl Serialize) -> Value {
    let mut record = json!(record);
    if let Some(fields) = record.as_object_mut() {
        fields.retain(|name, _| !OWNER_FIELDS.contains(&name.as_str()));
    }
    record
}
