//! Checks of a web service: what to ask it, and what its answer means.

use serde_json::{Map, Value};
use taskflow_core::{Failure, OneOrMany, Params, SecretRef, json_at};
use url::Url;

use super::spec::{take, takes};

/// A `GET`, which may carry credentials.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    pub url: Url,
    pub headers: Params,
    pub query: Params,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Http {
    pub request: Request,
    /// The statuses that pass. With none, any success does.
    pub status: Vec<u16>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Quota {
    pub request: Request,
    pub gauge: Gauge,
    pub min: f64,
}

/// Where an answer says how much is left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Gauge {
    Header(String),
    Field(String),
}

pub(super) fn web_url(value: &Value) -> Option<Url> {
    Url::parse(value.as_str()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl Request {
    fn parse(key: &str, url: &Value, keys: &mut Map<String, Value>) -> serde_json::Result<Self> {
        Ok(Self {
            url: web_url(url).ok_or_else(|| takes(key, "a URL that starts with https:// or http://"))?,
            headers: take(keys, "headers")?.unwrap_or_default(),
            query: take(keys, "query")?.unwrap_or_default(),
        })
    }

    fn secrets(&self) -> impl Iterator<Item = &SecretRef> {
        self.headers.secrets().chain(self.query.secrets())
    }

    fn judge(&self, status: u16) -> Result<(), Failure> {
        let has_credentials = self.secrets().next().is_some() || self.url.password().is_some();
        let advice = match status {
            200..300 => return Ok(()),
            401 | 403 if has_credentials => {
                "the credentials were refused, so renew them or widen their scope"
            }
            401 | 403 => "give it credentials under `headers` or `query`",
            408 | 429 | 500.. => {
                return Err(Failure::transient(format_args!("it answered {status}; try again later")));
            }
            _ => "check the URL",
        };
        Err(Failure::permanent(format_args!("it answered {status}; {advice}")))
    }
}

impl Http {
    pub(super) fn parse(url: &Value, keys: &mut Map<String, Value>) -> serde_json::Result<Self> {
        let status: OneOrMany<u16> = take(keys, "status")?.unwrap_or_default();
        Ok(Self { request: Request::parse("http", url, keys)?, status: status.0 })
    }

    pub fn judge(&self, status: u16) -> Result<String, Failure> {
        if !self.status.contains(&status) {
            self.request.judge(status)?;
            if !self.status.is_empty() {
                return Err(Failure::permanent(format_args!(
                    "it answered {status}; `status` expects {:?}",
                    self.status
                )));
            }
        }
        Ok(format!("answers {status}"))
    }
}

impl Quota {
    pub(super) fn parse(url: &Value, keys: &mut Map<String, Value>) -> serde_json::Result<Self> {
        let gauge = match (take(keys, "header")?, take(keys, "field")?) {
            (Some(name), None) => Gauge::Header(name),
            (None, Some(path)) => Gauge::Field(path),
            _ => return Err(takes("quota", "a URL, and beside it either `header: NAME` or `field: PATH`")),
        };
        Ok(Self {
            request: Request::parse("quota", url, keys)?,
            gauge,
            min: take(keys, "min")?.unwrap_or(1.0),
        })
    }

    pub fn judge(
        &self,
        status: u16,
        header: impl Fn(&str) -> Option<String>,
        body: &[u8],
    ) -> Result<String, Failure> {
        let (reading, place) = match &self.gauge {
            Gauge::Header(name) => (header(name), format!("the header {name}")),
            Gauge::Field(path) => (field(body, path), format!("the field `{path}`")),
        };
        let left = reading.and_then(|text| text.trim().parse::<f64>().ok()).filter(|left| left.is_finite());
        // A service that has run out often says so with an error status.
        if let Some(left) = left.filter(|left| *left < self.min) {
            return Err(Failure::permanent(format_args!(
                "{left} left, and a run needs {}; wait for the quota to reset, or raise it",
                self.min
            )));
        }
        self.request.judge(status)?;
        left.map(|left| format!("{left} left")).ok_or_else(|| {
            Failure::permanent(format_args!(
                "the answer has no number in {place}; check the name against the service's manual"
            ))
        })
    }
}

fn field(body: &[u8], path: &str) -> Option<String> {
    let body = serde_json::from_slice(body).ok()?;
    json_at(&body, path).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}
