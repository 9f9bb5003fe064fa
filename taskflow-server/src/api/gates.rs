//! Reading and deciding gates. The approver is the token's holder: no request can name another.

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_runtime::gates::{self, Gate, GateRef, GateSummary, Intent, Standing};

use super::Paging;
use super::table::{Call, Nothing};
use crate::Service;
use crate::problem::Problem;
use crate::service::verdict;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approvals {
    /// Oldest first.
    approvals: Vec<GateSummary>,
    next_offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    comment: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// It must fit the gate's `responseSchema`.
    response: Value,
    comment: Option<String>,
}

impl Service {
    pub(crate) async fn approvals(&self, paging: &Paging) -> Result<Approvals, Problem> {
        let window = paging.window()?;
        let page = self.read(move |tx| gates::list(tx, Standing::Open, window)).await?;
        Ok(Approvals {
            approvals: page.items.iter().map(Gate::summary).collect(),
            next_offset: page.next_offset,
        })
    }
}

pub async fn list(call: Call, paging: Paging) -> Result<Json<Approvals>, Problem> {
    call.approvals(&paging).await.map(Json)
}

pub async fn show(call: Call, _: Nothing) -> Result<Json<GateSummary>, Problem> {
    Ok(Json(call.gate(&call.subject).await?.summary()))
}

pub async fn approve(call: Call, remark: Remark) -> Result<Json<GateSummary>, Problem> {
    decide(call, Intent::Approve, remark.comment).await
}

pub async fn reject(call: Call, remark: Remark) -> Result<Json<GateSummary>, Problem> {
    decide(call, Intent::Cancel, remark.comment).await
}

pub async fn answer(call: Call, answer: Answer) -> Result<Json<GateSummary>, Problem> {
    decide(call, Intent::Answer(answer.response), answer.comment).await
}

async fn decide(call: Call, intent: Intent, comment: Option<String>) -> Result<Json<GateSummary>, Problem> {
    let verdict = verdict(GateRef::Id(call.subject.clone()), intent, &call.holder.name, comment);
    Ok(Json(call.decide(verdict).await?.summary()))
}
