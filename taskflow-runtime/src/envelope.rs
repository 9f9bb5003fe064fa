//! Lobster's tool envelope: how a run reports to a program, on the command line, over HTTP or over MCP.

use std::fmt::Display;
use std::sync::{Mutex, PoisonError};

use serde::ser::{self, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::Value;
use taskflow_core::{FailureKind, Text};
use taskflow_lobster::expr::{Datum, Items, Scope};
use taskflow_lobster::js::JsonText;
use taskflow_lobster::machine::{Approvers, Conclusion, GateRequest, Question};

use crate::backend::{Halt, Happening, Observer};
use crate::gates::{Gate, GateError};
use crate::{Error, Home};

pub const PROTOCOL_VERSION: u8 = 1;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    protocol_version: u8,
    ok: bool,
    #[serde(flatten)]
    pub body: Body,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow_id: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Body {
    Standing(Box<Standing>),
    Fault { error: Fault },
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    pub status: Status,
    pub output: ItemList,
    requires_approval: Option<Request>,
    requires_input: Option<Request>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    NeedsApproval,
    NeedsInput,
    Cancelled,
    Waiting,
}

#[derive(Debug, Clone, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    #[serde(rename = "type")]
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// The caller's own mistake. Nothing has changed.
    ParseError,
    RuntimeError,
    Blocked,
    PreflightFailed,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    #[serde(flatten)]
    question: Asked,
    resume_token: String,
    approval_id: String,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Asked {
    ApprovalRequest {
        prompt: String,
        items: ItemList,
        #[serde(skip_serializing_if = "Option::is_none")]
        preview: Option<String>,
        #[serde(flatten)]
        approvers: Approvers,
    },
    InputRequest {
        prompt: String,
        response_schema: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        defaults: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        subject: Option<Value>,
    },
}

/// An array that is read from the flow's stored outputs only as it is written.
#[derive(Debug, Default)]
pub struct ItemList {
    printed: Vec<String>,
    result: Datum,
    scope: Scope,
}

/// Keeps what a run prints, for its envelope.
#[derive(Debug, Default)]
pub struct Printout(Mutex<Printed>);

#[derive(Debug, Default, Clone)]
pub struct Printed {
    pub texts: Vec<String>,
    /// Whether the last step to finish was a `deliver`, whose result is only a receipt.
    pub ends_in_delivery: bool,
}

impl Observer for Printout {
    fn observe(&self, happening: Happening) {
        let mut printed = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match happening {
            Happening::Printed(text) => printed.texts.push(text),
            Happening::Finished { kind, .. } => printed.ends_in_delivery = kind == "deliver",
            Happening::Started { .. } | Happening::Warned(_) => {}
        }
    }
}

impl Printout {
    pub fn take(&self) -> Printed {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Envelope {
    pub fn of_halt(home: &Home, flow_id: &str, halt: Halt, printed: Printed) -> Self {
        let scope = home.scope(flow_id);
        let at = |status| Standing { status, ..Standing::default() };
        let standing = match halt {
            Halt::Concluded(Conclusion::Succeeded(result)) => {
                let says_it_all = printed.ends_in_delivery && !printed.texts.is_empty();
                let result = if says_it_all { Datum::Absent } else { result };
                Ok(Standing { output: ItemList { printed: printed.texts, result, scope }, ..at(Status::Ok) })
            }
            Halt::Concluded(Conclusion::NothingNew) => Ok(at(Status::Ok)),
            Halt::Concluded(Conclusion::Declined { .. }) | Halt::Cancelled => Ok(at(Status::Cancelled)),
            Halt::Listening(_) | Halt::Elsewhere => Ok(at(Status::Waiting)),
            Halt::Asking(gate) => Standing::at_gate(*gate, scope),
            Halt::Concluded(Conclusion::Failed { failure, .. }) if failure.kind == FailureKind::Preflight => {
                Err(Fault::new(FaultKind::PreflightFailed, failure))
            }
            Halt::Concluded(Conclusion::Failed { step, failure }) => {
                Err(Fault::runtime(format_args!("step `{step}` failed: {failure}")))
            }
            Halt::Blocked { step, reason } => {
                Err(Fault::new(FaultKind::Blocked, format_args!("step `{step}` is blocked: {reason}")))
            }
        };
        Self { flow_id: Some(flow_id.into()), ..Self::new(standing) }
    }

    /// Success, where no flow ran.
    pub fn of_items(items: &Value) -> Self {
        let output = ItemList { result: items.into(), ..ItemList::default() };
        Self::new(Ok(Standing { output, ..Standing::default() }))
    }

    pub fn of_fault(fault: Fault) -> Self {
        Self::new(Err(fault))
    }

    fn new(standing: Result<Standing, Fault>) -> Self {
        let ok = standing.is_ok();
        let body =
            standing.map_or_else(|error| Body::Fault { error }, |standing| Body::Standing(standing.into()));
        Self { protocol_version: PROTOCOL_VERSION, ok, body, flow_id: None }
    }

    pub fn exit_code(&self) -> u8 {
        match &self.body {
            Body::Standing(_) => 0,
            Body::Fault { error } => error.exit_code(),
        }
    }
}

impl Standing {
    fn at_gate(gate: Gate, scope: Scope) -> Result<Self, Fault> {
        let Gate { token, approval_id, request, .. } = gate;
        let question = Asked::of(request, scope)?;
        let is_approval = matches!(question, Asked::ApprovalRequest { .. });
        let request = Some(Request { question, resume_token: token, approval_id });
        Ok(if is_approval {
            Self { status: Status::NeedsApproval, requires_approval: request, ..Self::default() }
        } else {
            Self { status: Status::NeedsInput, requires_input: request, ..Self::default() }
        })
    }
}

impl Asked {
    fn of(request: GateRequest, scope: Scope) -> Result<Self, Fault> {
        Ok(match request.question {
            Question::Approval { prompt, items, preview } => {
                let items = ItemList { printed: Vec::new(), result: items, scope };
                Self::ApprovalRequest { prompt, items, preview, approvers: request.approvers }
            }
            Question::Input { prompt, schema, defaults, subject } => {
                let subject = subject.value(&scope).map_err(Fault::runtime)?;
                Self::InputRequest { prompt, response_schema: schema, defaults, subject }
            }
        })
    }
}

/// A bare pipeline's gate as Lobster shows it to a reader who cannot be asked: an item, with no token.
pub fn request_as_item(home: &Home, gate: &Gate) -> Result<Value, Error> {
    let scope = home.scope(&gate.flow_id);
    let items = gate.request.content.value(&scope).map_err(Error::refused)?;
    let asked = Asked::of(gate.request.clone(), scope).map_err(Error::refused)?;
    let mut item = serde_json::to_value(asked).map_err(Error::refused)?;
    item["items"] = items.into();
    Ok(item)
}

impl ItemList {
    pub fn is_empty(&self) -> bool {
        let is_small = matches!(&self.result, Datum::Absent | Datum::Json(Text::Inline(_)));
        self.printed.is_empty()
            && is_small
            && self.result.items(&self.scope).is_ok_and(|items| items.is_empty())
    }
}

impl Serialize for ItemList {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(self.is_empty().then_some(0))?;
        self.printed.iter().try_for_each(|text| list.serialize_element(text))?;
        match self.result.items(&self.scope).map_err(ser::Error::custom)? {
            Items::None => {}
            Items::String(text) => list.serialize_element(&text)?,
            Items::Json(json) => {
                let json = JsonText::parse(&json).map_err(ser::Error::custom)?;
                json.try_for_each(|item| list.serialize_element(&item))?;
            }
        }
        list.end()
    }
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn usage(message: impl Display) -> Self {
        Self::new(FaultKind::ParseError, message)
    }

    pub fn runtime(message: impl Display) -> Self {
        Self::new(FaultKind::RuntimeError, message)
    }

    pub fn exit_code(&self) -> u8 {
        if self.kind == FaultKind::ParseError { 2 } else { 1 }
    }
}

/// Sorts errors as Lobster does.
impl From<&Error> for Fault {
    fn from(error: &Error) -> Self {
        match error {
            Error::Gate(GateError::UnknownToken | GateError::SpentToken(_)) => Self::runtime(error),
            Error::Gate(_) | Error::Args(_) => Self::usage(error),
            Error::Pipeline(problem) if problem.is_syntax() => Self::usage(error),
            _ => Self::runtime(error),
        }
    }
}
