//! The `session:` key.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const PREFIX: &str = "session:";
const MAIN: &str = "main";
const LONGEST_ID: usize = 128;

/// What a run remembers.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Session {
    /// Starts empty and leaves nothing behind.
    #[default]
    Isolated,
    Named(SessionId),
}

/// The name of a persistent session, without the `session:` prefix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct SessionId(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SessionError {
    #[error("`{0}` is not a session; write `isolated`, `main` or `session:{0}`")]
    NoPrefix(String),
    #[error("the session `current` is an OpenClaw chat, and there is none here; use `session:ID`")]
    Current,
    #[error(
        "a session's name is 1 to {LONGEST_ID} characters with no spaces, such as `session:market-intel`"
    )]
    BadName,
}

impl Session {
    pub fn id(&self) -> Option<&SessionId> {
        match self {
            Self::Isolated => None,
            Self::Named(id) => Some(id),
        }
    }
}

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn without_prefix(text: &str) -> Option<&str> {
    let (prefix, name) = text.split_at_checked(PREFIX.len())?;
    prefix.eq_ignore_ascii_case(PREFIX).then_some(name)
}

impl FromStr for SessionId {
    type Err = SessionError;

    /// Takes a name with or without its prefix.
    fn from_str(text: &str) -> Result<Self, SessionError> {
        let name = without_prefix(text.trim()).unwrap_or(text).trim();
        let fits = (1..=LONGEST_ID).contains(&name.chars().count());
        let plain = !name.contains(|c: char| c.is_whitespace() || c.is_control());
        (fits && plain).then(|| Self(name.to_owned())).ok_or(SessionError::BadName)
    }
}

impl FromStr for Session {
    type Err = SessionError;

    fn from_str(text: &str) -> Result<Self, SessionError> {
        let text = text.trim();
        match text.to_lowercase().as_str() {
            "isolated" => Ok(Self::Isolated),
            MAIN => MAIN.parse().map(Self::Named),
            "current" => Err(SessionError::Current),
            _ if text.is_empty() || without_prefix(text).is_some() => text.parse().map(Self::Named),
            _ => Err(SessionError::NoPrefix(text.to_owned())),
        }
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl fmt::Display for Session {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.id().map(SessionId::as_str) {
            None => out.write_str("isolated"),
            Some(MAIN) => out.write_str(MAIN),
            Some(name) => write!(out, "{PREFIX}{name}"),
        }
    }
}

impl TryFrom<String> for Session {
    type Error = SessionError;

    fn try_from(text: String) -> Result<Self, SessionError> {
        text.parse()
    }
}

impl From<Session> for String {
    fn from(session: Session) -> Self {
        session.to_string()
    }
}

impl JsonSchema for Session {
    fn schema_name() -> Cow<'static, str> {
        "Session".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "description": "What runs remember: `isolated` (nothing, the default), `main` or `session:ID`.",
            "examples": ["isolated", "session:market-intel"],
        })
    }
}
