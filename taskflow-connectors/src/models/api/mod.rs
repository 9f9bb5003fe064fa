//! Each provider's wire format, behind one request and one reply.

mod anthropic;
mod gemini;
mod ollama;
mod openai;
pub(super) mod openclaw;
mod rejection;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::config::Protocol;
use super::endpoint::Endpoint;
use super::error::{Fault, ModelError};
use super::{Conversation, Message, OutputSchema};
use crate::http::{self, Method, RequestBuilder, Response};

pub(super) struct Request<'a> {
    pub model: &'a str,
    pub conversation: &'a Conversation,
    pub constraint: Constraint<'a>,
    pub max_output_tokens: u64,
    pub context_tokens: u64,
    pub timeout: Duration,
}

/// How firmly the provider is asked to shape the answer.
#[derive(Clone, Copy)]
pub(super) enum Constraint<'a> {
    Schema(&'a OutputSchema),
    /// Any JSON object.
    Object,
    /// JSON, asked for in words only.
    Asked,
    Text,
}

#[derive(Debug)]
pub(super) struct Reply {
    pub text: String,
    pub ending: Ending,
    /// Input and output, reasoning included.
    pub tokens: Option<(u64, u64)>,
    /// What the provider says that it charged.
    pub usd: Option<f64>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Complete,
    CutOff,
    Refused(String),
}

/// One wire format.
trait Api: Sync {
    fn authorize(&self, request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
        match key {
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    fn completion(&self, endpoint: &Endpoint, request: &Request<'_>) -> (url::Url, Value);

    /// `None` if the body is not an answer in this format.
    fn reply(&self, body: &Value) -> Option<Reply>;

    /// A free request that needs the same key, with the body to post if it is not a `GET`.
    fn probe(&self, endpoint: &Endpoint, model: &str) -> (url::Url, Option<Value>);

    /// What the probe's answer says against using the model.
    fn objection(&self, _: &Endpoint, _model: &str, _body: &Value) -> Option<String> {
        None
    }
}

impl Endpoint {
    pub async fn complete(&self, request: &Request<'_>, now: Timestamp) -> Result<Reply, ModelError> {
        let (url, body) = self.api().completion(self, request);
        let response = self.send(http::post(&url)?.json(&body).timeout(request.timeout)).await?;
        let body = rejection::accepted(self, &response, now)?;
        self.api().reply(&body).ok_or_else(|| {
            let said = self.mask(&response.excerpt());
            Fault::Setup
                .because(format_args!("{} sent no model answer; check its URL: {said}", response.host))
        })
    }

    pub async fn probe(&self, model: &str, now: Timestamp) -> Result<String, ModelError> {
        let request = match self.api().probe(self, model) {
            (url, Some(body)) => http::post(&url)?.json(&body),
            (url, None) => http::request(Method::GET, &url)?,
        };
        let response = self.send(request).await?;
        // Compatible servers need not offer a list of models.
        if self.protocol == Protocol::OpenAi && matches!(response.status.as_u16(), 404 | 405 | 501) {
            return Ok(format!("{} answers, but lists no models", response.host));
        }
        let body = rejection::accepted(self, &response, now)?;
        match self.api().objection(self, model, &body) {
            Some(objection) => Err(Fault::Setup.because(objection)),
            None => Ok(format!("{} is ready", response.host)),
        }
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, ModelError> {
        Ok(http::send(self.api().authorize(request, self.key.as_deref())).await?)
    }

    fn api(&self) -> &'static dyn Api {
        match self.protocol {
            Protocol::OpenAi | Protocol::OpenRouter => &openai::OpenAi,
            Protocol::Anthropic => &anthropic::Anthropic,
            Protocol::Gemini => &gemini::Gemini,
            Protocol::Ollama => &ollama::Ollama,
        }
    }
}

/// The turns as `{role, content}`, which most formats share.
fn turns(conversation: &Conversation) -> impl Iterator<Item = Value> {
    conversation.messages.iter().map(|message| match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant(text) => json!({"role": "assistant", "content": text}),
    })
}

fn turns_with_system(conversation: &Conversation) -> Vec<Value> {
    let system = json!({"role": "system", "content": conversation.instructions});
    (!conversation.instructions.is_empty()).then_some(system).into_iter().chain(turns(conversation)).collect()
}

/// Leaves out the fields that were not set, since servers differ on what `null` means.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// The text of a list of content blocks, without the model's reasoning.
fn text_of(blocks: &Value) -> String {
    let blocks = blocks.as_array().into_iter().flatten().filter(|block| block["thought"] != true);
    blocks.filter_map(|block| block["text"].as_str()).collect()
}
