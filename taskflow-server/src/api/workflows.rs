//! Served workflows. Starting one is the webhook trigger.

use axum::Json;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use taskflow_core::flows::FlowStatus;

use super::table::{Call, Nothing};
use crate::catalog::Workflows;
use crate::problem::Problem;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Trigger {
    #[serde(default)]
    args: Map<String, Value>,
    /// A repeat with the same key starts nothing, and names the first flow. Also the header `Idempotency-Key`.
    idempotency_key: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Started {
    flow_id: String,
    status: FlowStatus,
    /// False for a repeat.
    created: bool,
}

pub async fn list(call: Call, _: Nothing) -> Result<Json<Workflows>, Problem> {
    call.consult(|catalog| Ok(Json(catalog.list()))).await
}

pub async fn start(call: Call, trigger: Trigger) -> Result<(StatusCode, Json<Started>), Problem> {
    call.rates.starts.spend(&call.holder.name)?;
    let header =
        call.headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into());
    let key = trigger.idempotency_key.or(header).filter(|key| !key.is_empty());
    let launch = call.prepare(call.subject.clone(), trigger.args, &call.holder.name).await?;
    let (flow, created) = call.start_once(launch, key.as_deref()).await?;
    let status = if created { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, Json(Started { flow_id: flow.flow_id, status: flow.status, created })))
}
