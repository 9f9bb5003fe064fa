//! Where a message goes, as authors write it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::ZonedDateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use lettre::Address;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use taskflow_core::{digest, id};
use url::Url;

use crate::http;

/// A place to send to. It serialises as it was written, and displays without secrets.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Destination {
    Stdout,
    File(DatedPath),
    Webhook(Url),
    Slack(String),
    Telegram {
        chat: String,
        topic: Option<u64>,
    },
    Discord(u64),
    Email(Address),
    OpenClaw {
        channel: String,
        target: String,
    },
    /// A `[destinations.NAME]` table of the configuration.
    Named(String),
}

/// No variant quotes what follows the colon, which may be a secret that was pasted in.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DestinationError {
    #[error(
        "not a destination; write stdout, file:PATH, webhook:URL, slack:CHANNEL, telegram:CHAT, \
         discord:CHANNEL_ID, email:ADDRESS, openclaw:CHANNEL:TARGET, or a name from the configuration"
    )]
    Unrecognised,
    #[error("this destination is not usable; write {0}")]
    Malformed(&'static str),
    #[error(
        "a {0} webhook's URL is a secret; give it a name in config.toml, under `[destinations.NAME]` \
         with `{0}_webhook = {{env = \"VARIABLE\"}}`, and send to that name"
    )]
    SecretUrl(String),
}

impl Destination {
    /// The destination that OpenClaw's `--channel` and `--to` stand for. A channel that taskflow does not
    /// speak itself goes through the gateway.
    pub fn from_openclaw(channel: &str, to: &str) -> Result<Self, DestinationError> {
        let channel = channel.to_ascii_lowercase();
        let to = to.strip_prefix(&format!("{channel}:")).unwrap_or(to);
        match channel.as_str() {
            "stdout" => Ok(Self::Stdout),
            "slack" | "telegram" | "discord" | "email" | "file" | "webhook" => {
                format!("{channel}:{to}").parse()
            }
            _ => format!("openclaw:{channel}:{to}").parse(),
        }
    }

    fn spelling(&self) -> String {
        match self {
            Self::Stdout => "stdout".to_owned(),
            Self::File(path) => format!("file:{}", path.0),
            Self::Webhook(url) => format!("webhook:{url}"),
            Self::Slack(channel) => format!("slack:{channel}"),
            Self::Telegram { chat, topic: None } => format!("telegram:{chat}"),
            Self::Telegram { chat, topic: Some(topic) } => format!("telegram:{chat}:topic:{topic}"),
            Self::Discord(channel) => format!("discord:{channel}"),
            Self::Email(address) => format!("email:{address}"),
            Self::OpenClaw { channel, target } => format!("openclaw:{channel}:{target}"),
            Self::Named(name) => name.clone(),
        }
    }
}

impl FromStr for Destination {
    type Err = DestinationError;

    fn from_str(text: &str) -> Result<Self, DestinationError> {
        let Some((kind, target)) = text.split_once(':') else { return bare(text.trim()) };
        let (kind, target) = (kind.trim().to_ascii_lowercase(), target.trim());
        let (parsed, form) = match kind.as_str() {
            "slack" | "discord" if target.contains("://") => return Err(DestinationError::SecretUrl(kind)),
            "file" => (
                DatedPath::new(target).map(Self::File),
                "file:PATH, where {date} or %Y-%m-%d is the date and %% a percent sign",
            ),
            "webhook" => (web_url(target).map(Self::Webhook), "webhook:https://HOST/PATH"),
            "slack" => (slack(target), "slack:C0123456789 or slack:#channel"),
            "telegram" => {
                (telegram(target), "telegram:CHAT_ID, telegram:@channel or telegram:CHAT_ID:topic:ID")
            }
            "discord" => (
                target.trim_start_matches("channel:").parse().ok().map(Self::Discord),
                "discord:CHANNEL_ID, with the channel's numeric id",
            ),
            "email" => (target.parse().ok().map(Self::Email), "email:NAME@DOMAIN, one address to an entry"),
            "openclaw" => (openclaw(target), "openclaw:CHANNEL:TARGET"),
            _ => return Err(DestinationError::Unrecognised),
        };
        parsed.ok_or(DestinationError::Malformed(form))
    }
}

fn bare(word: &str) -> Result<Destination, DestinationError> {
    if word.eq_ignore_ascii_case("stdout") {
        Ok(Destination::Stdout)
    } else if is_name(word) {
        Ok(Destination::Named(word.to_owned()))
    } else {
        Err(DestinationError::Unrecognised)
    }
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
}

pub(super) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn slack(target: &str) -> Option<Destination> {
    let channel = target.trim_start_matches("channel:").trim_start_matches("user:");
    is_name(channel.trim_start_matches('#')).then(|| Destination::Slack(channel.to_owned()))
}

fn telegram(target: &str) -> Option<Destination> {
    let (chat, topic) = match target.split_once(":topic:") {
        Some((chat, topic)) => (chat, Some(topic.parse().ok()?)),
        None => (target, None),
    };
    let usable = chat.strip_prefix('@').map_or(chat.parse::<i64>().is_ok(), is_name);
    usable.then(|| Destination::Telegram { chat: chat.to_owned(), topic })
}

fn openclaw(target: &str) -> Option<Destination> {
    let (channel, target) = target.split_once(':')?;
    (is_name(channel) && !target.is_empty())
        .then(|| Destination::OpenClaw { channel: channel.to_owned(), target: target.to_owned() })
}

/// Distinct destinations display differently, so the text also serves as a key.
impl fmt::Display for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Webhook(url) => {
                write!(out, "webhook:{}#{}", http::host_of(url), id::short(&digest(url.as_str())))
            }
            public => out.write_str(&public.spelling()),
        }
    }
}

impl fmt::Debug for Destination {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl TryFrom<String> for Destination {
    type Error = DestinationError;

    fn try_from(text: String) -> Result<Self, DestinationError> {
        text.parse()
    }
}

impl From<Destination> for String {
    fn from(destination: Destination) -> Self {
        destination.spelling()
    }
}

impl JsonSchema for Destination {
    fn schema_name() -> Cow<'static, str> {
        "Destination".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "description": "stdout, file:PATH, webhook:URL, slack:CHANNEL, telegram:CHAT, discord:CHANNEL_ID, \
                            email:ADDRESS, openclaw:CHANNEL:TARGET, or a name from the configuration.",
        })
    }
}

/// A file's path, which may hold `{date}` or `strftime` fields.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatedPath(String);

impl DatedPath {
    fn new(pattern: &str) -> Option<Self> {
        let path = Self(pattern.to_owned());
        let names_a_file = !pattern.is_empty() && !pattern.ends_with('/');
        (names_a_file && path.at(&jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC)).is_ok())
            .then_some(path)
    }

    pub(super) fn at(&self, time: &ZonedDateTime) -> Result<String, jiff::Error> {
        strtime::format(self.0.replace("{date}", "%F"), time)
    }
}
