//! A gate as programs list it. The resume token is left out.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use taskflow_lobster::machine::Question;

use super::Gate;

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GateSummary {
    pub approval_id: String,
    pub flow_id: String,
    pub workflow: String,
    pub step: String,
    /// `approval` or `input`.
    pub kind: &'static str,
    /// `pending`, `approved`, `answered`, `rejected`, `expired` or `withdrawn`.
    pub status: &'static str,
    pub prompt: String,
    pub response_schema: Option<Value>,
    pub required_approver: Option<String>,
    /// SHA-256 of the content that the approver is shown.
    pub digest: Option<String>,
    /// Times are milliseconds since 1970.
    pub opened_at: i64,
    pub expires_at: Option<i64>,
    pub decided_at: Option<i64>,
    pub decided_by: Option<String>,
    pub comment: Option<String>,
}

impl Gate {
    pub fn summary(&self) -> GateSummary {
        let response_schema = match &self.request.question {
            Question::Input { schema, .. } => Some(schema.clone()),
            Question::Approval { .. } => None,
        };
        GateSummary {
            approval_id: self.approval_id.clone(),
            flow_id: self.flow_id.clone(),
            workflow: self.workflow.clone(),
            step: self.step.clone(),
            kind: self.kind(),
            status: self.status(),
            prompt: self.prompt().into(),
            response_schema,
            required_approver: self.request.approvers.required_approver.clone(),
            digest: self.digest().map(Into::into),
            opened_at: self.opened_at.as_millisecond(),
            expires_at: self.request.expires_at.map(Timestamp::as_millisecond),
            decided_at: self.closed_at.map(Timestamp::as_millisecond),
            decided_by: self.ruling.as_ref().and_then(|ruling| ruling.by.clone()),
            comment: self.ruling.as_ref().and_then(|ruling| ruling.comment.clone()),
        }
    }
}
