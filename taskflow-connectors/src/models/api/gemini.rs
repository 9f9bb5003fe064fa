//! Gemini's `generateContent`.

use serde_json::{Value, json};
use url::Url;

use super::{Api, Constraint, Ending, Reply, Request, text_of, without_nulls};
use crate::http::RequestBuilder;
use crate::models::Message;
use crate::models::endpoint::Endpoint;
use crate::models::schema::Lengths;

pub(super) struct Gemini;

impl Api for Gemini {
    fn authorize(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        key.into_iter().fold(request, |request, key| request.header("x-goog-api-key", key))
    }

    fn completion(&self, endpoint: &Endpoint, request: &Request<'_>) -> (Url, Value) {
        let (media_type, schema) = match request.constraint {
            Constraint::Schema(schema) => (Some("application/json"), Some(schema.portable(Lengths::Kept))),
            Constraint::Object => (Some("application/json"), None),
            Constraint::Asked | Constraint::Text => (None, None),
        };
        let conversation = request.conversation;
        let contents = conversation.messages.iter().map(|message| {
            let role = if matches!(message, Message::User(_)) { "user" } else { "model" };
            json!({"role": role, "parts": [{"text": message.text()}]})
        });
        let instructions = Some(&conversation.instructions).filter(|text| !text.is_empty());
        let body = json!({
            "systemInstruction": instructions.map(|text| json!({"parts": [{"text": text}]})),
            "contents": contents.collect::<Value>(),
            "generationConfig": without_nulls(json!({
                "maxOutputTokens": request.max_output_tokens,
                "temperature": conversation.temperature,
                "responseMimeType": media_type,
                "responseJsonSchema": schema,
            })),
        });
        let method = format!("{}:generateContent", request.model);
        (endpoint.url(&["v1beta", "models", &method]), without_nulls(body))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let candidate = &body["candidates"][0];
        let reason = body["promptFeedback"]["blockReason"].as_str().or(candidate["finishReason"].as_str())?;
        let ending = match reason {
            "STOP" | "MALFORMED_RESPONSE" => Ending::Complete,
            "MAX_TOKENS" => Ending::CutOff,
            _ => Ending::Refused(reason.to_owned()),
        };
        let count = |field: &str| body["usageMetadata"][field].as_u64();
        let output = ["candidatesTokenCount", "thoughtsTokenCount"].into_iter().filter_map(count);
        let tokens = count("promptTokenCount").map(|input| (input, output.fold(0, u64::saturating_add)));
        Some(Reply { text: text_of(&candidate["content"]["parts"]), ending, tokens, usd: None })
    }

    fn probe(&self, endpoint: &Endpoint, model: &str) -> (Url, Option<Value>) {
        (endpoint.url(&["v1beta", "models", model]), None)
    }
}
