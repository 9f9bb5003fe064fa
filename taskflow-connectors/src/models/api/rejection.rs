//! Reads a provider's error. Statuses alone do not tell: a spent account can be a 429, a wrong key
//! a 400, a refused schema a 500, and OpenRouter reports faults upstream inside a 200.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;
use taskflow_core::Period;

use crate::http::Response;
use crate::models::config::Protocol;
use crate::models::endpoint::Endpoint;
use crate::models::error::{Fault, ModelError};

const MAX_QUOTED_CHARS: usize = 400;

const TOO_LONG: &[&str] = &[
    "context length",
    "context_length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "input token count",
    "request too large",
];
const NO_CREDIT: &[&str] = &["insufficient_quota", "credit balance"];
const BAD_KEY: &[&str] = &["api_key_invalid"];
const BAD_SCHEMA: &[&str] = &["schema", "grammar", "response_format"];

/// The body of an answer that reports no error.
pub(super) fn accepted(
    endpoint: &Endpoint,
    response: &Response,
    now: Timestamp,
) -> Result<Value, ModelError> {
    let body: Value = response.json().unwrap_or_default();
    let error = [&body["error"], &body["choices"][0]["error"]].into_iter().find(|error| !error.is_null());
    let status = match (response.status.is_success(), error) {
        (true, None) => return Ok(body),
        (true, Some(error)) => error["code"].as_u64().unwrap_or(502),
        (false, _) => response.status.as_u16().into(),
    };
    let error = error.unwrap_or(&Value::Null);
    let retry_after = response.retry_after(now).or_else(|| gemini_retry_delay(error));
    let (fault, fix) = classify(endpoint, status, &response.text().to_lowercase(), retry_after);
    let said = error["message"].as_str().or(error.as_str()).map_or_else(|| response.excerpt(), str::to_owned);
    let said: String = endpoint.mask(&said).chars().take(MAX_QUOTED_CHARS).collect();
    let said = if said.is_empty() { said } else { format!(" ({said})") };
    let fix = fix.map(|fix| format!("; {fix}")).unwrap_or_default();
    Err(fault.because(format_args!("{} answered {status}{said}{fix}", response.host)))
}

fn classify(
    endpoint: &Endpoint,
    status: u64,
    body: &str,
    retry_after: Option<Duration>,
) -> (Fault, Option<String>) {
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
    let setup = |fix: &str| (Fault::Setup, Some(fix.to_owned()));
    match status {
        _ if status == 402 || mentions(NO_CREDIT) => setup("add credit to the account"),
        403 if mentions(&["flagged"]) => (Fault::Unusable, None),
        _ if matches!(status, 401 | 403) || mentions(BAD_KEY) => {
            setup(&format!("check {}", endpoint.key_place))
        }
        _ if status == 413 || mentions(TOO_LONG) => {
            let fix = "send less, or use a model with a larger context".to_owned();
            (Fault::TooLong { context_tokens: context_tokens(body) }, Some(fix))
        }
        404 if endpoint.protocol == Protocol::Ollama => setup("fetch the model with `ollama pull`"),
        300..=399 | 404 | 405 => setup("check the model's name and the provider's URL"),
        500 if mentions(BAD_SCHEMA) => (Fault::Rejected, None),
        408 | 409 | 429 | 500.. => (Fault::Unavailable { retry_after }, None),
        _ => (Fault::Rejected, None),
    }
}

/// The context's size, where llama.cpp, OpenAI or vLLM name it.
fn context_tokens(body: &str) -> Option<u64> {
    static SIZE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?:n_ctx[\\": ]+|maximum context length is )([0-9]+)"#).ok());
    SIZE.as_ref()?.captures(body)?.get(1)?.as_str().parse().ok()
}

fn gemini_retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    delay.parse::<Period>().ok().map(|period| period.0)
}
