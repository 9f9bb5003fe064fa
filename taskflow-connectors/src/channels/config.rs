//! The `[channels]` and `[destinations]` tables of the configuration.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lettre::message::Mailbox;
use serde::{Deserialize, Deserializer, de};
use taskflow_core::SecretRef;
use url::Url;

use super::{Destination, Recorder};

/// `[channels]`: the accounts that messages are sent from.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelsConfig {
    pub slack: BotConfig,
    pub telegram: BotConfig,
    pub discord: BotConfig,
    pub email: Option<EmailConfig>,
    pub webhook: WebhookConfig,
    /// Takes every message, in place of its channel.
    #[serde(skip)]
    pub recorder: Option<Recorder>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BotConfig {
    /// By default `SLACK_BOT_TOKEN`, `TELEGRAM_BOT_TOKEN` or `DISCORD_BOT_TOKEN`.
    pub token: Option<SecretRef>,
    pub base_url: Option<Url>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// Signs requests. By default `TASKFLOW_WEBHOOK_SECRET`, if that is set.
    pub secret: Option<SecretRef>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmailConfig {
    pub host: String,
    /// By default 587, or 465 for implicit TLS.
    pub port: Option<u16>,
    /// By default STARTTLS, or implicit on port 465.
    pub tls: Option<SmtpTls>,
    #[serde(deserialize_with = "mailbox")]
    pub from: Mailbox,
    /// By default the address in `from`.
    pub username: Option<String>,
    pub password: Option<SecretRef>,
    /// A private authority's certificate, in PEM.
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SmtpTls {
    Starttls,
    Implicit,
    None,
}

/// `[destinations]`, by name.
pub type NamedDestinations = BTreeMap<String, NamedDestination>;

/// `[destinations.NAME]`. It has one of `to`, `webhook`, `slack_webhook` and `discord_webhook`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NamedDestination {
    pub to: Option<Destination>,
    pub webhook: Option<SecretRef>,
    pub slack_webhook: Option<SecretRef>,
    pub discord_webhook: Option<SecretRef>,
    /// A bot token to use in place of the channel's, or a webhook's bearer token.
    pub token: Option<SecretRef>,
    /// Signs a webhook's requests, in place of the channel's secret.
    pub secret: Option<SecretRef>,
    /// The webhook ignores an idempotency key that it has seen, so a message in doubt may be sent again.
    pub deduplicates: bool,
}

impl ChannelsConfig {
    pub(super) const SLACK_TOKEN: &str = "SLACK_BOT_TOKEN";
    pub(super) const TELEGRAM_TOKEN: &str = "TELEGRAM_BOT_TOKEN";
    pub(super) const DISCORD_TOKEN: &str = "DISCORD_BOT_TOKEN";
    pub(super) const WEBHOOK_SECRET: &str = "TASKFLOW_WEBHOOK_SECRET";

    /// The variable that holds the token for `destination`, unless the configuration names another.
    pub fn token_variable(destination: &Destination) -> Option<&'static str> {
        match destination {
            Destination::Slack(_) => Some(Self::SLACK_TOKEN),
            Destination::Telegram { .. } => Some(Self::TELEGRAM_TOKEN),
            Destination::Discord(_) => Some(Self::DISCORD_TOKEN),
            _ => None,
        }
    }

    /// Every secret that a channel may read, for masking.
    pub fn secrets(&self, named: &NamedDestinations) -> Vec<SecretRef> {
        let usual = [Self::SLACK_TOKEN, Self::TELEGRAM_TOKEN, Self::DISCORD_TOKEN, Self::WEBHOOK_SECRET];
        let accounts = [&self.slack.token, &self.telegram.token, &self.discord.token, &self.webhook.secret];
        let of_names = named.values().flat_map(|named| {
            [&named.webhook, &named.slack_webhook, &named.discord_webhook, &named.token, &named.secret]
        });
        let declared =
            accounts.into_iter().chain(self.email.iter().map(|email| &email.password)).chain(of_names);
        declared.flatten().cloned().chain(usual.map(|name| SecretRef::Env(name.to_owned()))).collect()
    }
}

fn mailbox<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mailbox, D::Error> {
    let advice = "write the sender as `briefings@example.com` or `Briefings <briefings@example.com>`";
    String::deserialize(deserializer)?.parse().map_err(|_| de::Error::custom(advice))
}
