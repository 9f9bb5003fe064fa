//! An OpenClaw gateway's `llm-task` tool, as a provider.
//!
//! The schema travels in the prompt only. Given one, the gateway hides it from the model and
//! answers a mismatch with a bare 500, which would leave nothing to repair.

use serde_json::{Value, json};

use super::{Constraint, Ending, Reply, Request, turns, without_nulls};
use crate::gateway::{Gateway, GatewayError};
use crate::models::error::{Fault, ModelError};

pub const PROVIDER: &str = "openclaw";
pub const TOOL: &str = "llm-task";

pub async fn complete(gateway: Gateway, request: &Request<'_>) -> Result<Reply, ModelError> {
    let conversation = request.conversation;
    let wants_text = matches!(request.constraint, Constraint::Text);
    let form = if wants_text { " Give the answer as {\"text\": \"...\"}." } else { "" };
    let (provider, model) = match request.model.split_once('/') {
        Some((provider, model)) => (Some(provider), Some(model)),
        None => (None, Some(request.model).filter(|name| *name != "default")),
    };
    let args = without_nulls(json!({
        "prompt": format!("{}\n\nThe input is a conversation. Answer its last message.{form}", conversation.instructions),
        "input": turns(conversation).collect::<Value>(),
        "provider": provider,
        "model": model,
        "temperature": conversation.temperature,
        "maxTokens": request.max_output_tokens,
        "timeoutMs": u64::try_from(request.timeout.as_millis()).ok(),
    }));
    let result = gateway.with_timeout(request.timeout).invoke(TOOL, "invoke", args).await?;
    let answer =
        result["details"].get("json").ok_or_else(|| Fault::Setup.because("llm-task gave no JSON"))?;
    let text = answer.get("text").unwrap_or(answer).as_str().filter(|_| wants_text);
    let text = text.map_or_else(|| answer.to_string(), str::to_owned);
    Ok(Reply { text, ending: Ending::Complete, tokens: None, usd: None })
}

impl From<GatewayError> for ModelError {
    fn from(error: GatewayError) -> Self {
        match error {
            GatewayError::Http(error) => error.into(),
            _ if error.is_transient() => Fault::Unavailable { retry_after: None }.because(error),
            _ => Fault::Setup.because(error),
        }
    }
}
