//! Whether a gate takes what a person says to it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_lobster::machine::{Decision, Question, Refusal};

use super::{Gate, Ruling};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum GateRef {
    Id(String),
    Token(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    Approve,
    /// Only for an approval gate.
    Reject,
    Answer(Value),
    /// Rejects a gate of either kind.
    Cancel,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub gate: GateRef,
    pub intent: Intent,
    /// Who decides, as far as a gate's constraints are concerned.
    pub approver: Option<String>,
    /// Whom the record names when there is no `approver`.
    pub account: String,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum GateError {
    #[error("no gate has the approval id `{0}`; `taskflow approvals` lists those that are waiting")]
    UnknownId(String),
    #[error("that is not a resume token; pass it exactly as the paused run printed it")]
    MalformedToken,
    #[error("no paused run has that resume token; check that TASKFLOW_HOME is the same as when it ran")]
    UnknownToken,
    #[error("gate {} is closed ({}), and a gate is answered only once", .0.approval_id, .0.status())]
    Closed(Box<Gate>),
    #[error("that resume token has been used: its gate is closed ({0})")]
    SpentToken(&'static str),
    #[error("this gate asks for approval; answer it with --approve yes or --approve no")]
    NeedsApproval,
    #[error("this gate asks for input; answer it with `taskflow resume --id {0} --response-json JSON`")]
    NeedsAnswer(String),
    #[error("the response does not fit the gate's schema: {0}")]
    BadAnswer(String),
    #[error(transparent)]
    Approver(#[from] Refusal),
}

impl GateRef {
    /// The error for a reference that matches no gate.
    pub fn unknown(&self) -> GateError {
        match self {
            Self::Id(id) => GateError::UnknownId(id.clone()),
            Self::Token(token) if token.len() == 64 && token.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                GateError::UnknownToken
            }
            Self::Token(_) => GateError::MalformedToken,
        }
    }
}

impl Verdict {
    /// The ruling to put on record, if `gate` is open and takes this verdict.
    pub fn ruling(&self, gate: &Gate) -> Result<Ruling, GateError> {
        if gate.closed_at.is_some() {
            return Err(match self.gate {
                GateRef::Id(_) => GateError::Closed(gate.clone().into()),
                GateRef::Token(_) => GateError::SpentToken(gate.status()),
            });
        }
        let decision = match (&gate.request.question, &self.intent) {
            (_, Intent::Cancel) | (Question::Approval { .. }, Intent::Reject) => Decision::Rejected,
            (Question::Approval { .. }, Intent::Approve) => {
                gate.request.approvers.admit(self.approver.as_deref())?;
                Decision::Approved { by: self.approver.as_deref().map(|name| name.trim().to_owned()) }
            }
            (question @ Question::Input { .. }, Intent::Answer(response)) => {
                question.admit(response).map_err(GateError::BadAnswer)?;
                Decision::Answered(response.clone())
            }
            (Question::Approval { .. }, _) => return Err(GateError::NeedsApproval),
            (Question::Input { .. }, _) => return Err(GateError::NeedsAnswer(gate.approval_id.clone())),
        };
        let by = self.approver.clone().unwrap_or_else(|| self.account.clone());
        Ok(Ruling { decision, by: Some(by), comment: self.comment.clone() })
    }
}
