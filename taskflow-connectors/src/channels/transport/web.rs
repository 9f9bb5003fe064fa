//! What the channels that speak HTTP have in common.

use std::fmt::Display;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use url::Url;

use super::PATIENCE;
use crate::channels::SendError;
use crate::http::{self, RequestBuilder, Response, StatusCode, header};

/// A chat's API, and the token for it.
pub struct Bot {
    pub base: String,
    pub token: String,
}

impl Bot {
    pub(super) fn url(&self, path: &str) -> Result<Url, SendError> {
        format!("{}/{path}", self.base).parse().map_err(SendError::permanent)
    }
}

pub(super) fn post_json(url: &Url, body: &str) -> Result<RequestBuilder, SendError> {
    Ok(http::post(url)?.header(header::CONTENT_TYPE, "application/json; charset=utf-8").body(body.to_owned()))
}

/// The answer, and its body if that is JSON.
pub(super) async fn exchange(request: RequestBuilder) -> Result<(Response, Value), SendError> {
    let response = http::send(request.timeout(PATIENCE)).await?;
    let json = response.json().unwrap_or_default();
    Ok((response, json))
}

/// What a status says of the message's fate. A success that lacks the acknowledgement leaves it in doubt,
/// and so does a proxy that lost patience, or its connection, after passing the request on.
pub(super) fn refusal(status: StatusCode, message: impl Display, retry_after: Option<Duration>) -> SendError {
    match status.as_u16() {
        408 | 425 | 429 | 500 | 503 => SendError::transient(message, retry_after),
        300..=499 | 501 => SendError::permanent(message),
        _ => SendError::unknown(message),
    }
}

/// [`refusal`], in the receiver's own words.
pub(super) fn quoted_refusal(response: &Response, now: Timestamp) -> SendError {
    let Response { host, status, .. } = response;
    let words = if status.is_redirection() {
        "redirects are not followed, so give the final address".to_owned()
    } else if response.header("content-type").is_some_and(|kind| kind.starts_with("text/html"))
        && response.text().contains("</")
    {
        // An error page says no more than its status does.
        String::new()
    } else {
        response.excerpt()
    };
    let message = format!("{host} answered {status}: {words}");
    refusal(*status, message.trim_end_matches([':', ' ']), response.retry_after(now))
}

/// A wait in seconds, as Telegram and Discord put it in the body.
pub(super) fn seconds(value: &Value) -> Option<Duration> {
    Duration::try_from_secs_f64(value.as_f64()?).ok()
}

/// An id, whether it is a string or a number.
pub(super) fn id(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}
