//! Gates: pausing for a person's approval or answer.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::query::Subject;
use super::run::{Flow, Run};
use super::site::Site;
use super::{Answer, Conclusion, Need};
use crate::expr::{Datum, Scope, StepResult};
use crate::json_schema::JsonSchema;
use crate::workflow::{GateOptions, Input, Step};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    Approval { prompt: String, items: Datum, preview: Option<String> },
    Input { prompt: String, schema: Value, defaults: Option<Value>, subject: Datum },
}

impl Question {
    pub fn prompt(&self) -> &str {
        let (Self::Approval { prompt, .. } | Self::Input { prompt, .. }) = self;
        prompt
    }

    /// Whether `response` answers this question. The error lists what is wrong with it.
    pub fn admit(&self, response: &Value) -> Result<(), String> {
        let Self::Input { schema, .. } = self else { return Ok(()) };
        let problems = JsonSchema::new(schema)?.problems(response);
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ")) }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GateRequest {
    pub question: Question,
    pub approvers: Approvers,
    /// What the gate step gave, which is what the approver is shown.
    pub content: Datum,
    /// [`Datum::digest`]s of the content and then of the step's `stdin`, where they exist and differ.
    pub digests: Vec<String>,
    /// When the driver answers [`Decision::Expired`].
    pub expires_at: Option<Timestamp>,
    /// The dialect's gate keys, filled in.
    pub added: Map<String, Value>,
}

impl From<Question> for GateRequest {
    fn from(question: Question) -> Self {
        let (Question::Approval { items: content, .. } | Question::Input { subject: content, .. }) =
            &question;
        Self {
            content: content.clone(),
            question,
            approvers: Approvers::default(),
            digests: Vec::new(),
            expires_at: None,
            added: Map::new(),
        }
    }
}

/// Who may approve.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Approvers {
    #[serde(alias = "initiated_by", skip_serializing_if = "Option::is_none")]
    pub initiated_by: Option<String>,
    #[serde(alias = "required_approver", skip_serializing_if = "Option::is_none")]
    pub required_approver: Option<String>,
    #[serde(alias = "require_different_approver", skip_serializing_if = "std::ops::Not::not")]
    pub require_different_approver: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("this gate must know who approves; give a name with --by or LOBSTER_APPROVAL_APPROVED_BY")]
    Anonymous,
    #[error("only {required} may approve this gate, not {approver}")]
    NotTheApprover { required: String, approver: String },
    #[error("{0} started this run, and the gate needs someone else to approve")]
    Initiator(String),
}

impl Approvers {
    pub fn is_constrained(&self) -> bool {
        self.required_approver.is_some() || self.require_different_approver
    }

    /// Whether `approver` may approve.
    pub fn admit(&self, approver: Option<&str>) -> Result<(), Refusal> {
        match (approver.map(str::trim), &self.required_approver) {
            (None, _) if self.is_constrained() => Err(Refusal::Anonymous),
            (Some(approver), Some(required)) if approver != required.trim() => {
                Err(Refusal::NotTheApprover { required: required.clone(), approver: approver.into() })
            }
            (Some(approver), _)
                if self.require_different_approver
                    && self
                        .initiated_by
                        .as_ref()
                        .is_some_and(|name| name.trim().eq_ignore_ascii_case(approver)) =>
            {
                Err(Refusal::Initiator(approver.into()))
            }
            _ => Ok(()),
        }
    }
}

/// What gates assume where the file is silent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct GateDefaults {
    pub approvers: Approvers,
    /// Whoever started the run: the initiator of a gate that demands a different approver and names none.
    pub starter: String,
    /// The size past which an input gate's subject is cut short, if not Lobster's default.
    pub envelope_bytes: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Approved { by: Option<String> },
    Answered(Value),
    Rejected,
    Expired,
}

impl Decision {
    pub(super) fn into_response(self) -> Option<Value> {
        if let Self::Answered(response) = self { Some(response) } else { None }
    }
}

/// A gate that was passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approved {
    /// The gate step's place in the flow.
    pub step: String,
    /// As in [`GateRequest::digests`]. Empty if the gate showed nothing.
    pub digests: Vec<String>,
}

impl Run {
    pub(super) async fn approval(
        &self,
        site: &Site,
        step: &Arc<Step>,
        scope: &Scope,
        mut result: StepResult,
    ) -> Flow<StepResult> {
        let subject = Subject::Approval(Arc::clone(step), result.output.clone(), self.start.gates.clone());
        let mut request: GateRequest = self.evaluate(site, scope, subject).await?;
        if let Some(approval) = &step.approval {
            request.expires_at = self.expiry(site, &approval.options, scope).await?;
        }
        if let Some(initiator) = &request.approvers.initiated_by {
            result = result.with("initiatedBy", initiator.as_str());
        }
        let approved = Approved { step: site.path.clone(), digests: request.digests.clone() };
        if let Decision::Approved { by: Some(approver) } = self.decide(site, request).await? {
            result = result.with("approvedBy", approver);
        }
        Arc::make_mut(&mut self.ledger().approvals).push(approved);
        Ok(result.with("approved", true))
    }

    pub(super) async fn input(
        &self,
        site: &Site,
        step: &Step,
        input: &Input,
        scope: &Scope,
        previous: &Datum,
    ) -> Flow<StepResult> {
        let subject = Subject::Input {
            input: input.clone(),
            stdin: step.stdin.clone(),
            previous: previous.clone(),
            envelope_bytes: self.start.gates.envelope_bytes,
        };
        let mut request: GateRequest = self.evaluate(site, scope, subject).await?;
        request.expires_at = self.expiry(site, &input.options, scope).await?;
        let shown = request.content.value(scope).ok().flatten();
        let response = self.decide(site, request).await?.into_response();
        Ok(StepResult::default().with("subject", shown).with("response", response))
    }

    /// Opens a gate. Only a decision that lets the flow go on is returned.
    pub(super) async fn decide(&self, site: &Site, request: GateRequest) -> Flow<Decision> {
        match self.mailbox.ask(&site.path, "gate", Need::Ask(Box::new(request))).await {
            Answer::Decided(decision @ (Decision::Approved { .. } | Decision::Answered(_))) => Ok(decision),
            Answer::Decided(decision) => Err(Conclusion::Declined { step: site.path.clone(), decision }),
            other => Err(site.mismatch(&other)),
        }
    }

    async fn expiry(&self, site: &Site, options: &GateOptions, scope: &Scope) -> Flow<Option<Timestamp>> {
        let Some(expires) = &options.expires else { return Ok(None) };
        Ok(Some(self.period(site, expires, scope).await?.after(self.mailbox.now())))
    }
}
