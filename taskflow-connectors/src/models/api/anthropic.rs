//! Anthropic's Messages API.

use serde_json::{Value, json};
use url::Url;

use super::{Api, Constraint, Ending, Reply, Request, text_of, turns, without_nulls};
use crate::http::RequestBuilder;
use crate::models::endpoint::Endpoint;
use crate::models::schema::Lengths;

pub(super) struct Anthropic;

impl Api for Anthropic {
    fn authorize(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        let request = request.header("anthropic-version", "2023-06-01");
        key.into_iter().fold(request, |request, key| request.header("x-api-key", key))
    }

    fn completion(&self, endpoint: &Endpoint, request: &Request<'_>) -> (Url, Value) {
        let output = match request.constraint {
            Constraint::Schema(schema) => {
                json!({"format": {"type": "json_schema", "schema": schema.portable(Lengths::Dropped)}})
            }
            Constraint::Object | Constraint::Asked | Constraint::Text => Value::Null,
        };
        let conversation = request.conversation;
        let body = json!({
            "model": request.model,
            "system": Some(&conversation.instructions).filter(|text| !text.is_empty()),
            "messages": turns(conversation).collect::<Value>(),
            "max_tokens": request.max_output_tokens,
            "temperature": conversation.temperature,
            "output_config": output,
        });
        (endpoint.url(&["v1", "messages"]), without_nulls(body))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let ending = match body["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => Ending::CutOff,
            Some(reason @ "refusal") => Ending::Refused(reason.to_owned()),
            _ => Ending::Complete,
        };
        let usage = &body["usage"];
        let tokens = usage["input_tokens"].as_u64().zip(usage["output_tokens"].as_u64());
        Some(Reply { text: text_of(body.get("content")?), ending, tokens, usd: None })
    }

    fn probe(&self, endpoint: &Endpoint, model: &str) -> (Url, Option<Value>) {
        (endpoint.url(&["v1", "models", model]), None)
    }
}
