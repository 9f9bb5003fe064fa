//! How a foreground run ends.

use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::id::short;
use taskflow_lobster::js::Js;
use taskflow_lobster::machine::{Conclusion, Decision};
use taskflow_runtime::Home;
use taskflow_runtime::backend::Halt;
use taskflow_runtime::envelope::{self, Body, Envelope, Printed, Status};
use taskflow_runtime::gates::Gate;

use super::{Mode, complain, inert, note, print_json};

pub struct Outcome<'a> {
    pub home: &'a Home,
    pub flow_id: &'a str,
    pub halt: Halt,
    pub printed: Printed,
    pub pipeline: bool,
}

impl Outcome<'_> {
    pub fn print(self, mode: Mode) -> Result<ExitCode> {
        let Self { home, flow_id, halt, printed, pipeline } = self;
        if mode == Mode::Tool {
            let envelope = Envelope::of_halt(home, flow_id, halt, printed);
            print_json(&envelope)?;
            return Ok(envelope.exit_code().into());
        }
        let next_step = next_step(short(flow_id), &halt, pipeline);
        let request = match &halt {
            Halt::Asking(gate) if pipeline => Some(envelope::request_as_item(home, gate)?),
            _ => None,
        };
        let envelope = Envelope::of_halt(home, flow_id, halt, Printed::default());
        match &envelope.body {
            Body::Fault { error } => complain(&error.message),
            Body::Standing(standing) => match standing.status {
                Status::Ok if printed.ends_in_delivery => {}
                Status::Ok if standing.output.is_empty() && !(pipeline && printed.texts.is_empty()) => {}
                Status::Ok => print_json(&standing.output)?,
                _ if let Some(request) = request => print_json(&[Js(&request)])?,
                Status::NeedsApproval | Status::NeedsInput => print_json(standing)?,
                Status::Cancelled | Status::Waiting => {}
            },
        }
        next_step.into_iter().for_each(note);
        Ok(envelope.exit_code().into())
    }
}

pub fn interrupted(mode: Mode, flow_id: &str) {
    if mode == Mode::Human {
        note(format_args!("Cancelled flow {}.", short(flow_id)));
    }
}

fn next_step(flow: &str, halt: &Halt, pipeline: bool) -> Option<String> {
    Some(match halt {
        Halt::Concluded(Conclusion::Succeeded(_)) => return None,
        Halt::Concluded(Conclusion::Failed { .. }) if pipeline => return None,
        Halt::Concluded(Conclusion::Failed { .. }) => {
            format!("Once the cause is fixed, go on from that step: taskflow flow retry {flow}")
        }
        Halt::Concluded(Conclusion::NothingNew) => "Nothing new to report.".into(),
        Halt::Concluded(Conclusion::Declined { decision: Decision::Expired, .. }) => {
            format!("The gate expired unanswered, so flow {flow} has ended.")
        }
        Halt::Concluded(Conclusion::Declined { .. }) | Halt::Cancelled => {
            format!("Flow {flow} is cancelled.")
        }
        Halt::Asking(gate) => how_to_answer(gate),
        Halt::Blocked { .. } => how_to_unblock(flow),
        Halt::Listening(event) => {
            format!("Waiting for an event. Send it: taskflow flow signal {flow} {}", inert(event))
        }
        Halt::Elsewhere => format!("The daemon goes on with it: taskflow flow show {flow}"),
    })
}

pub fn how_to_unblock(flow: &str) -> String {
    let retry = format!("taskflow flow retry {flow}");
    format!("Run the step again: {retry}\nOr go on without it: {retry} --skip")
}

pub fn how_to_answer(gate: &Gate) -> String {
    let (id, prompt) = (&gate.approval_id, inert(gate.prompt()));
    let by = if gate.request.approvers.is_constrained() { " --by NAME" } else { "" };
    let accept = match gate.kind() {
        "approval" => format!("Approve: taskflow approve {id}{by}"),
        _ => format!("Answer:  taskflow resume --id {id} --response-json JSON"),
    };
    format!(
        "Paused: {prompt}\n  Read:    taskflow approvals {id}\n  {accept}\n  Reject:  taskflow reject {id}"
    )
}
