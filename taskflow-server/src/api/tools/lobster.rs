//! The `lobster` tool, for served workflows only.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use taskflow_runtime::backend::{Caller, Onward};
use taskflow_runtime::gates::{GateRef, Intent};

use crate::api::table::Call;
use crate::problem::Problem;
use crate::service::verdict;

const USUAL_PATIENCE: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    #[serde(flatten)]
    action: Action,
    /// After this long the answer is `waiting`, and the flow goes on.
    timeout_ms: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Action {
    Run { pipeline: String, args_json: Option<String> },
    Resume(Resumption),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resumption {
    token: Option<String>,
    approval_id: Option<String>,
    flow_id: Option<String>,
    approve: Option<bool>,
    response_json: Option<String>,
}

pub async fn invoke(call: &Call, request: Request) -> Result<Value, Problem> {
    let onward = match request.action {
        Action::Run { pipeline, args_json } => {
            let args = args_json.as_deref().map_or(Ok(Map::new()), |text| embedded("argsJson", text))?;
            call.backend.start(call.prepare(pipeline, args, &call.holder.name).await?).await?
        }
        Action::Resume(resumption) => resume(call, resumption).await?,
    };
    call.see_on(onward, request.timeout_ms.map_or(USUAL_PATIENCE, Duration::from_millis)).await
}

async fn resume(call: &Call, resumption: Resumption) -> Result<Onward, Problem> {
    let intent = match (resumption.approve, resumption.response_json) {
        (Some(true), None) => Intent::Approve,
        (Some(false), None) => Intent::Cancel,
        (None, Some(response)) => Intent::Answer(embedded("responseJson", &response)?),
        _ => return Err(Problem::invalid("give either `approve` or `responseJson`")),
    };
    let gate = match (resumption.token, resumption.approval_id, resumption.flow_id) {
        (Some(token), ..) => GateRef::Token(token),
        (_, Some(approval_id), _) => GateRef::Id(approval_id),
        (.., Some(flow_id)) => {
            let open =
                call.story(&flow_id).await?.question().map(|gate| GateRef::Id(gate.approval_id.clone()));
            open.ok_or_else(|| Problem::conflict("gate_closed", "the flow waits at no gate"))?
        }
        _ => return Err(Problem::invalid("give the gate's `token`, its `approvalId` or its `flowId`")),
    };
    Ok(call.backend.decide(verdict(gate, intent, &call.holder.name, None), Caller::Stays).await?.1)
}

fn embedded<T: serde::de::DeserializeOwned>(field: &str, text: &str) -> Result<T, Problem> {
    serde_json::from_str(text).map_err(|error| Problem::invalid(format_args!("{field}: {error}")))
}
