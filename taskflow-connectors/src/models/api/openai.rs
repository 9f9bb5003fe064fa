//! Chat Completions, as spoken by OpenAI, OpenRouter and most self-hosted servers.

use serde_json::{Value, json};
use url::Url;

use super::{Api, Constraint, Ending, Reply, Request, text_of, turns_with_system, without_nulls};
use crate::models::config::Protocol;
use crate::models::endpoint::Endpoint;
use crate::models::schema::{Lengths, is_strict};

pub(super) struct OpenAi;

impl Api for OpenAi {
    fn completion(&self, endpoint: &Endpoint, request: &Request<'_>) -> (Url, Value) {
        let format = match request.constraint {
            Constraint::Schema(schema) => {
                let schema = schema.portable(Lengths::Kept);
                let described = json!({"name": "answer", "strict": is_strict(&schema), "schema": schema});
                json!({"type": "json_schema", "json_schema": described})
            }
            Constraint::Object => json!({"type": "json_object"}),
            Constraint::Asked | Constraint::Text => Value::Null,
        };
        let body = json!({
            "model": request.model,
            "messages": turns_with_system(request.conversation),
            limit_field(endpoint, request.model): request.max_output_tokens,
            "temperature": request.conversation.temperature,
            "response_format": format,
        });
        (endpoint.url(&["chat", "completions"]), without_nulls(body))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let choice = body["choices"].get(0)?;
        let message = choice.get("message")?;
        let refusal = message["refusal"].as_str().filter(|reason| !reason.is_empty());
        let ending = match (refusal, choice["finish_reason"].as_str()) {
            (Some(reason), _) | (_, Some(reason @ "content_filter")) => Ending::Refused(reason.to_owned()),
            (_, Some("length")) => Ending::CutOff,
            _ => Ending::Complete,
        };
        let (content, usage) = (&message["content"], &body["usage"]);
        Some(Reply {
            text: content.as_str().map_or_else(|| text_of(content), str::to_owned),
            ending,
            tokens: usage["prompt_tokens"].as_u64().zip(usage["completion_tokens"].as_u64()),
            usd: usage["cost"].as_f64().filter(|usd| *usd >= 0.0),
        })
    }

    fn probe(&self, endpoint: &Endpoint, _: &str) -> (Url, Option<Value>) {
        // OpenRouter lists its models to anyone, so the list would not try the key.
        (endpoint.url(&[if endpoint.protocol == Protocol::OpenRouter { "key" } else { "models" }]), None)
    }

    fn objection(&self, endpoint: &Endpoint, model: &str, body: &Value) -> Option<String> {
        if body["data"]["limit_remaining"].as_f64().is_some_and(|usd| usd <= 0.0) {
            return Some("the key's credit limit is used up; raise it".to_owned());
        }
        // Other servers take aliases, or any name at all.
        let listed = body["data"].as_array().filter(|_| is_openai_itself(endpoint))?;
        let offered = listed.iter().any(|entry| entry["id"] == model);
        (!offered).then(|| format!("OpenAI offers this key no model `{model}`; check the name"))
    }
}

fn is_openai_itself(endpoint: &Endpoint) -> bool {
    endpoint.base.host_str() == Some("api.openai.com")
}

/// OpenAI's reasoning models refuse `max_tokens`, wherever they are hosted; other servers know only that.
fn limit_field(endpoint: &Endpoint, model: &str) -> &'static str {
    let numbered = |family| model.strip_prefix(family).is_some_and(|rest| rest.starts_with(char::is_numeric));
    if is_openai_itself(endpoint) || numbered("gpt-") || numbered("o") {
        "max_completion_tokens"
    } else {
        "max_tokens"
    }
}
