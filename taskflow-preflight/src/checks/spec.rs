//! The `preflight` key as a workflow writes it.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{DeserializeOwned, Error};
use serde_json::{Map, Value, from_value, json};
use taskflow_core::{OneOrMany, Params, Period};
use url::Url;

use super::web::web_url;
use super::{Http, Quota};

const KINDS: [&str; 10] =
    ["env", "bin", "http", "tcp", "quota", "browser", "tool", "model", "failure_destination", "run"];
const USER_BROWSER: &str = "http://127.0.0.1:9222";

/// Checks to make before the first step, beside those that follow from the steps.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Preflight(pub OneOrMany<Check>);

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Check {
    pub kind: Kind,
    /// Its failure is only a warning.
    pub optional: bool,
    pub timeout: Option<Period>,
    /// The author's own advice for when it fails.
    pub fix: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Env(Vec<String>),
    Bin(Vec<String>),
    Http(Http),
    /// Each is `HOST:PORT`.
    Tcp(Vec<String>),
    Quota(Quota),
    Browser(BrowserCheck),
    Tool(Vec<String>),
    /// One of these is usable or, if there are none, the default model.
    Model(Vec<String>),
    FailureDestination,
    Run(String),
    /// Switched off with `false`, as an arg can do.
    Off,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BrowserCheck {
    Managed,
    /// The user's own Chrome, at its debugging address.
    User(Url),
}

impl TryFrom<Value> for Check {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let mut keys = if let Value::Object(keys) = value { keys } else { Map::new() };
        Ok(Self {
            optional: take(&mut keys, "optional")?.unwrap_or_default(),
            timeout: take(&mut keys, "timeout")?,
            fix: take(&mut keys, "fix")?,
            kind: Kind::parse(keys)?,
        })
    }
}

impl Kind {
    fn parse(mut keys: Map<String, Value>) -> serde_json::Result<Self> {
        let name = match KINDS.into_iter().filter(|kind| keys.contains_key(*kind)).collect::<Vec<_>>()[..] {
            [name] => name,
            [] => {
                return Err(Error::custom(format_args!(
                    "a check needs one of the keys {}",
                    KINDS.join(", ")
                )));
            }
            [one, other, ..] => {
                return Err(Error::custom(format_args!(
                    "`{one}` and `{other}` are two checks; start each with `- `"
                )));
            }
        };
        let value = keys.shift_remove(name).unwrap_or_default();
        let kind = match (name, value) {
            (_, Value::Bool(false)) => return Ok(Self::Off),
            ("http", url) => Self::Http(Http::parse(&url, &mut keys)?),
            ("quota", url) => Self::Quota(Quota::parse(&url, &mut keys)?),
            ("env", value) => Self::Env(words(name, value, "a variable's name, without `$`", is_variable)?),
            ("bin", value) => Self::Bin(words(name, value, "a program's name or path", |_| true)?),
            ("tcp", value) => Self::Tcp(words(name, value, "HOST:PORT", is_address)?),
            ("tool", value) => Self::Tool(words(name, value, "a tool's name, such as llm-task", |_| true)?),
            ("model", Value::Bool(true)) => Self::Model(Vec::new()),
            ("model", value) => Self::Model(words(name, value, "true, or PROVIDER/NAME", |_| true)?),
            ("browser", value) => Self::Browser(BrowserCheck::parse(&value)?),
            ("run", Value::String(command)) => Self::Run(command),
            ("run", _) => return Err(takes(name, "a shell command, as text")),
            (_, Value::Bool(true)) => Self::FailureDestination,
            _ => return Err(takes(name, "true; the destination itself goes in `on_failure`")),
        };
        match keys.keys().next() {
            Some(key) => Err(Error::custom(format_args!("unknown field `{key}` in a check of `{name}`"))),
            None => Ok(kind),
        }
    }
}

impl BrowserCheck {
    fn parse(value: &Value) -> serde_json::Result<Self> {
        let address = match value.as_str().map(str::to_lowercase).as_deref() {
            _ if *value == true => return Ok(Self::Managed),
            Some("managed") => return Ok(Self::Managed),
            Some("user") => web_url(&USER_BROWSER.into()),
            _ => web_url(value),
        };
        address.map(Self::User).ok_or_else(|| {
            takes("browser", "managed, user, or a debugging address such as http://127.0.0.1:9222")
        })
    }
}

pub(super) fn take<T: DeserializeOwned>(
    keys: &mut Map<String, Value>,
    key: &str,
) -> serde_json::Result<Option<T>> {
    keys.shift_remove(key)
        .map_or(Ok(None), from_value)
        .map_err(|cause| Error::custom(format_args!("`{key}`: {cause}")))
}

pub(super) fn takes(key: &str, wanted: &str) -> serde_json::Error {
    Error::custom(format_args!("`{key}` takes {wanted}"))
}

/// The value is not quoted back, as it may be a secret that was written in place of its name.
fn words(
    key: &str,
    value: Value,
    wanted: &str,
    is_valid: fn(&str) -> bool,
) -> serde_json::Result<Vec<String>> {
    let words = from_value::<OneOrMany<String>>(value).ok().map(|words| words.0);
    let words = words.filter(|words| words.iter().all(|word| !word.is_empty() && is_valid(word)));
    words.ok_or_else(|| takes(key, &format!("{wanted}, or a list of them")))
}

fn is_variable(name: &str) -> bool {
    name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn is_address(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| !host.contains('/') && port.parse::<u16>().is_ok())
}

impl JsonSchema for Check {
    fn schema_name() -> Cow<'static, str> {
        "PreflightCheck".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let key = |types: &[&str], description| json!({"type": types, "description": description});
        let (names, text) = (["string", "array", "boolean"], ["string", "boolean"]);
        let params = generator.subschema_for::<Params>();
        json_schema!({
            "type": "object",
            "properties": {
                "env": key(&names, "Variables that must be set."),
                "bin": key(&names, "Programs that must be installed."),
                "http": key(&text, "A URL that must answer, and accept any credentials."),
                "tcp": key(&names, "Addresses, as HOST:PORT, that must accept a connection."),
                "quota": key(&text, "A URL whose answer says how much quota is left."),
                "browser": key(&text, "`managed`, `user`, or the debugging address of a running Chrome."),
                "tool": key(&names, "Tools that must be enabled, here or on the gateway."),
                "model": key(&names, "Models of which one must be usable, or `true` for the default."),
                "failure_destination": key(&["boolean"], "A failure must have somewhere to go."),
                "run": key(&text, "A shell command that must succeed."),
                "headers": params,
                "query": params,
                "status": key(&["integer", "array"], "For `http`: the statuses that pass, in place of any 2xx."),
                "header": key(&["string"], "For `quota`: the header that holds what is left."),
                "field": key(&["string"], "For `quota`: the path of what is left in the JSON answer."),
                "min": key(&["number"], "For `quota`: the least that a run needs (1)."),
                "optional": key(&["boolean"], "A failure is only a warning."),
                "timeout": generator.subschema_for::<Period>(),
                "fix": key(&["string"], "What to tell whoever sees it fail."),
            },
            "additionalProperties": false,
            "oneOf": KINDS.map(|kind| json!({"required": [kind]})),
        })
    }
}
