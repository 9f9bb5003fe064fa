//! Asking the person at the terminal to answer a gate.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use serde_json::{Value, json};
use taskflow_lobster::js;
use taskflow_lobster::machine::Question;
use taskflow_runtime::gates::{Gate, Intent};
use taskflow_runtime::{Backend, Engine, Error, messaging};

use super::{inert, note};

pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// What the gate would let through, as its readers would get it.
pub async fn content(backend: &dyn Backend, gate: &Gate) -> Result<String, Error> {
    let (engine, gate) = (backend.engine().clone(), gate.clone());
    let message =
        backend.records().await?.read(move |tx| messaging::gate_message(tx, &engine, &gate)).await?;
    Ok(message.map(|message| message.to_text()).unwrap_or_default())
}

pub async fn show(backend: &dyn Backend, gate: &Gate) -> Result<(), Error> {
    note(format_args!("\n{}\n", content(backend, gate).await?.trim_end()));
    if let Question::Input { schema, .. } = &gate.request.question {
        note(format_args!("Answer with JSON that fits: {schema}"));
    }
    Ok(())
}

/// `None` leaves the gate open: the input ended, or `LOBSTER_APPROVAL_INPUT_TIMEOUT_MS` passed.
pub async fn ask(engine: &Engine, gate: &Gate) -> Option<Intent> {
    let limit =
        engine.env.get("LOBSTER_APPROVAL_INPUT_TIMEOUT_MS").and_then(|limit| limit.trim().parse().ok());
    let limit = limit.filter(|&limit| limit > 0).map_or(Duration::MAX, Duration::from_millis);
    let wants_input = matches!(gate.request.question, Question::Input { .. });
    loop {
        let _ = write!(io::stderr(), "{} {} ", inert(gate.prompt()), if wants_input { ">" } else { "[y/N]" });
        let line = tokio::task::spawn_blocking(|| io::stdin().lines().next());
        let line = tokio::time::timeout(limit, line).await.ok()?.ok()??.ok()?;
        match line.trim().to_lowercase().as_str() {
            _ if wants_input => match response(&gate.request.question, line.trim()) {
                Ok(response) => return Some(Intent::Answer(response)),
                Err(error) => note(format_args!("That is not JSON: {error}")),
            },
            "y" | "yes" => return Some(Intent::Approve),
            "" | "n" | "no" => return Some(Intent::Reject),
            _ => note("Answer y or n, or press Ctrl-D to decide later."),
        }
    }
}

/// JSON, or plain words where the question takes them as a string or as its `decision`.
fn response(question: &Question, line: &str) -> serde_json::Result<Value> {
    js::parse(line).or_else(|error| {
        let readings = [json!(line), json!({"decision": line})];
        readings.into_iter().find(|reading| question.admit(reading).is_ok()).ok_or(error)
    })
}
