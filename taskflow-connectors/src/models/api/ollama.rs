//! Ollama's own API, which unlike its OpenAI one lets a request set the context's size.

use serde_json::{Value, json};
use url::Url;

use super::{Api, Constraint, Ending, Reply, Request, turns_with_system, without_nulls};
use crate::models::endpoint::Endpoint;
use crate::models::schema::Lengths;

pub(super) struct Ollama;

impl Api for Ollama {
    fn completion(&self, endpoint: &Endpoint, request: &Request<'_>) -> (Url, Value) {
        let format = match request.constraint {
            Constraint::Schema(schema) => schema.portable(Lengths::Kept),
            Constraint::Object => "json".into(),
            Constraint::Asked | Constraint::Text => Value::Null,
        };
        let body = json!({
            "model": request.model,
            "messages": turns_with_system(request.conversation),
            "format": format,
            "stream": false,
            // By default Ollama drops what does not fit, and says nothing.
            "truncate": false,
            "shift": false,
            "options": without_nulls(json!({
                "num_ctx": request.context_tokens,
                "num_predict": request.max_output_tokens,
                "temperature": request.conversation.temperature,
            })),
        });
        (endpoint.url(&["api", "chat"]), without_nulls(body))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        Some(Reply {
            text: body["message"]["content"].as_str()?.to_owned(),
            ending: if body["done_reason"] == "length" { Ending::CutOff } else { Ending::Complete },
            tokens: body["prompt_eval_count"].as_u64().zip(body["eval_count"].as_u64()),
            usd: None,
        })
    }

    fn probe(&self, endpoint: &Endpoint, model: &str) -> (Url, Option<Value>) {
        (endpoint.url(&["api", "show"]), Some(json!({"model": model})))
    }
}
