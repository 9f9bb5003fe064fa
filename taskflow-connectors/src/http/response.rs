use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822;
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde::de::DeserializeOwned;

use super::HttpError;

const EXCERPT_CHARS: usize = 300;

/// A complete answer.
#[derive(Debug, Clone)]
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The host and port that answered.
    pub host: String,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    pub fn json<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }

    /// The start of the body on one line, to quote in an error.
    pub fn excerpt(&self) -> String {
        let text = self.text();
        let words: Vec<_> = text.split_whitespace().take(EXCERPT_CHARS).collect();
        words.join(" ").chars().filter(|c| !c.is_control()).take(EXCERPT_CHARS).collect()
    }

    /// The wait that `Retry-After` asks for, given in seconds or as a date.
    pub fn retry_after(&self, now: Timestamp) -> Option<Duration> {
        let value = self.header("retry-after")?.trim();
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let until = rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(now.duration_until(until).try_into().unwrap_or_default())
    }

    /// The error that this status stands for, unless it is a success.
    pub fn status_error(&self) -> Option<HttpError> {
        (!self.status.is_success())
            .then(|| HttpError::Status { host: self.host.clone(), status: self.status })
    }

    pub fn error_for_status(self) -> Result<Self, HttpError> {
        self.status_error().map_or(Ok(self), Err)
    }
}
