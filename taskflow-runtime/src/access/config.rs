//! The `[server]` table of the configuration.

use std::num::NonZeroU32;

use serde::Deserialize;
use url::Url;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    /// `HOST:PORT`
    pub listen: String,
    /// Where people reach the dashboard, if that is not where it listens.
    pub public_url: Option<PublicUrl>,
    /// For each token.
    pub requests_per_second: NonZeroU32,
    /// For each token: the requests that start a workflow, call a model or send a message.
    pub starts_per_minute: NonZeroU32,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:8275".into(),
            public_url: None,
            requests_per_second: const { NonZeroU32::new(20_000).unwrap() },
            starts_per_minute: const { NonZeroU32::new(1200).unwrap() },
        }
    }
}

/// A scheme, a host and perhaps a port.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct PublicUrl(pub Url);

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_origin = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == format!("{}/", url.origin().ascii_serialization())
        };
        let origin = text.parse().ok().filter(is_origin);
        origin
            .map(Self)
            .ok_or("`public_url` takes a scheme and a host with no path, like https://briefs.example")
    }
}
