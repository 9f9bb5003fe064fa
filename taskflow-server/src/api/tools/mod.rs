//! `POST /tools/invoke`: the tools of an OpenClaw gateway that workflows call.

mod lobster;
mod message;

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use taskflow_core::Failure;

use super::table::{Call, Reply, typed};
use crate::problem::Problem;

/// Fields that only mean something inside OpenClaw, such as `sessionKey`, are ignored.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Invocation {
    /// `llm-task`, `message` or `lobster`.
    #[serde(alias = "name")]
    tool: Option<String>,
    action: Option<String>,
    #[serde(default)]
    args: Map<String, Value>,
    /// `message` sends once for each key.
    idempotency_key: Option<String>,
    /// Checks the arguments, and does nothing.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Invoked {
    ok: bool,
    /// `details`, and the same as text in `content`.
    result: Value,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolRefusal {
    #[serde(skip_serializing_if = "Option::is_none")]
    ok: Option<bool>,
    error: ToolError,
}

#[derive(Serialize, JsonSchema)]
struct ToolError {
    #[serde(rename = "type")]
    kind: &'static str,
    message: String,
}

impl Reply for Invoked {
    type Body = Self;
    type Refusal = ToolRefusal;
    const LARGEST_REQUEST: usize = 2 << 20;
}

impl IntoResponse for Invoked {
    fn into_response(self) -> Response {
        Json(self).into_response()
    }
}

impl From<Problem> for ToolRefusal {
    fn from(Problem { status, code, message }: Problem) -> Self {
        Self {
            ok: (status != StatusCode::UNAUTHORIZED).then_some(false),
            error: ToolError { kind: code, message },
        }
    }
}

pub async fn invoke(call: Call, invocation: Invocation) -> Result<Invoked, Problem> {
    let Invocation { tool, action, mut args, idempotency_key, dry_run } = invocation;
    let tool = tool.ok_or_else(|| Problem::invalid("tools.invoke requires name"))?;
    if let Some(action) = action {
        args.entry("action").or_insert(action.into());
    }
    call.rates.starts.spend(&call.holder.name)?;
    let rehearsed = || told(&json!({"ok": true, "dryRun": true}));
    let result = match tool.as_str() {
        "llm-task" => match typed(args.into())? {
            _ if dry_run => rehearsed(),
            task => {
                let engine = call.engine();
                engine.models(&engine.env).llm_task(&task).await.map_err(|failure| failed(&call, &failure))?
            }
        },
        "message" => match message::Sending::of(typed(args.into())?)? {
            _ if dry_run => rehearsed(),
            sending => told(&sending.send(&call, idempotency_key).await?),
        },
        "lobster" => match typed(args.into())? {
            _ if dry_run => rehearsed(),
            request => told(&lobster::invoke(&call, request).await?),
        },
        _ => return Err(Problem::not_found(format_args!("Tool not available: {tool}"))),
    };
    Ok(Invoked { ok: true, result })
}

fn told(details: &Value) -> Value {
    json!({"content": [{"type": "text", "text": format!("{details:#}")}], "details": details})
}

fn failed(call: &Call, failure: &Failure) -> Problem {
    let engine = call.engine();
    Problem::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        "tool_error",
        engine.masker(&[], &engine.env).mask(&failure.message),
    )
}
