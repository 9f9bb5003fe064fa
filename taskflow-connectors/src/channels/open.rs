//! Finds the credentials and the transport for a destination.

use std::path::Path;

use taskflow_core::{Env, Failure, Masker, SecretRef};
use url::Url;

use super::destination::web_url;
use super::transport::{Bot, Discord, Email, File, OpenClaw, Slack, Stdout, Telegram, Transport, Webhook};
use super::{
    BotConfig, Channel, ChannelsConfig, Destination, NamedDestination, NamedDestinations, SendError,
};
use crate::gateway::{Gateway, GatewayConfig};

/// Everything that it takes to open a destination.
#[derive(Clone, Copy)]
pub struct Channels<'a> {
    pub accounts: &'a ChannelsConfig,
    pub named: &'a NamedDestinations,
    pub gateway: &'a GatewayConfig,
    pub env: &'a Env,
    /// Where relative paths start.
    pub folder: &'a Path,
}

impl Channels<'_> {
    /// Reads the destination's secrets. It contacts nobody.
    pub fn open(&self, destination: &Destination) -> Result<Channel, SendError> {
        let mut opener = Opener { channels: *self, masker: Masker::default() };
        let transport = match &self.accounts.recorder {
            Some(recorder) => recorder.transport(destination),
            None => opener.direct(destination, &NamedDestination::default())?,
        };
        Ok(Channel { transport, masker: opener.masker })
    }

    /// Opens the destination and checks it, without sending anything.
    pub async fn probe(&self, destination: &Destination) -> Result<String, Failure> {
        Ok(self.open(destination)?.probe().await?)
    }
}

struct Opener<'a> {
    channels: Channels<'a>,
    masker: Masker,
}

type Opened = Result<Box<dyn Transport>, SendError>;

impl Opener<'_> {
    fn direct(&mut self, destination: &Destination, options: &NamedDestination) -> Opened {
        let Channels { accounts, gateway, env, folder, .. } = self.channels;
        Ok(match destination.clone() {
            Destination::Stdout => Box::new(Stdout),
            Destination::File(path) => {
                Box::new(File { folder: folder.to_owned(), home: env.get("HOME"), path })
            }
            Destination::Webhook(url) => self.webhook(url, options)?,
            Destination::Slack(channel) => {
                let bot = self.bot(&accounts.slack, options, ChannelsConfig::SLACK_TOKEN, Slack::API)?;
                Box::new(Slack::Bot { bot, channel })
            }
            Destination::Telegram { chat, topic } => {
                let bot =
                    self.bot(&accounts.telegram, options, ChannelsConfig::TELEGRAM_TOKEN, Telegram::API)?;
                Box::new(Telegram { bot, chat, topic })
            }
            Destination::Discord(channel) => {
                let bot =
                    self.bot(&accounts.discord, options, ChannelsConfig::DISCORD_TOKEN, Discord::API)?;
                Box::new(Discord::Bot { bot, channel })
            }
            Destination::Email(to) => {
                let advice = "no mail server is configured; set `host` and `from` under [channels.email] in config.toml";
                let config = accounts.email.clone().ok_or_else(|| SendError::permanent(advice))?;
                let password = self.optional(config.password.as_ref())?;
                Box::new(Email { config, password, to })
            }
            Destination::OpenClaw { channel, target } => {
                let gateway = Gateway::find(gateway, env).map_err(SendError::permanent)?;
                Box::new(OpenClaw { gateway, channel, target })
            }
            Destination::Named(name) => self.named(&name)?,
        })
    }

    fn named(&mut self, name: &str) -> Opened {
        let Some(named) = self.channels.named.get(name) else {
            let known: Vec<_> = self.channels.named.keys().map(String::as_str).collect();
            let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
            return Err(SendError::permanent(format_args!(
                "no destination is named `{name}` (config.toml has {known}); add [destinations.{name}], \
                 or write one out, such as slack:C0123456789"
            )));
        };
        match (&named.to, &named.webhook, &named.slack_webhook, &named.discord_webhook) {
            (Some(to), None, None, None) if !matches!(to, Destination::Named(_) | Destination::Stdout) => {
                self.direct(to, named)
            }
            (None, Some(url), None, None) => {
                let url = self.url(url)?;
                self.webhook(url, named)
            }
            (None, None, Some(url), None) => Ok(Box::new(Slack::Webhook(self.url(url)?))),
            (None, None, None, Some(url)) => Ok(Box::new(Discord::Webhook(self.url(url)?))),
            _ => Err(SendError::permanent(format_args!(
                "[destinations.{name}] needs exactly one of `to` (not stdout or another name), `webhook`, \
                 `slack_webhook` and `discord_webhook`"
            ))),
        }
    }

    fn webhook(&mut self, url: Url, options: &NamedDestination) -> Opened {
        let declared = options.secret.as_ref().or(self.channels.accounts.webhook.secret.as_ref());
        let secret =
            self.optional(declared)?.or_else(|| self.channels.env.get(ChannelsConfig::WEBHOOK_SECRET));
        let token = self.optional(options.token.as_ref())?;
        self.hide(&url);
        Ok(Box::new(Webhook { url, secret, token, deduplicates: options.deduplicates }))
    }

    fn bot(
        &mut self,
        account: &BotConfig,
        options: &NamedDestination,
        variable: &str,
        api: &str,
    ) -> Result<Bot, SendError> {
        let usual = SecretRef::Env(variable.to_owned());
        let token = self.secret(options.token.as_ref().or(account.token.as_ref()).unwrap_or(&usual))?;
        let base = account.base_url.as_ref().map_or(api, Url::as_str).trim_end_matches('/').to_owned();
        Ok(Bot { base, token })
    }

    fn url(&mut self, reference: &SecretRef) -> Result<Url, SendError> {
        let advice = "the webhook's secret is not a URL; it should start with https://";
        let url = web_url(&self.secret(reference)?).ok_or_else(|| SendError::permanent(advice))?;
        self.hide(&url);
        Ok(url)
    }

    /// Masks the pieces of an address that are long enough to be its key.
    fn hide(&mut self, url: &Url) {
        let pieces = url.path().split('/').chain(url.query().unwrap_or_default().split(['&', '=']));
        pieces.filter(|piece| piece.len() >= 8).for_each(|piece| self.masker.add(piece));
    }

    fn optional(&mut self, reference: Option<&SecretRef>) -> Result<Option<String>, SendError> {
        reference.map(|reference| self.secret(reference)).transpose()
    }

    fn secret(&mut self, reference: &SecretRef) -> Result<String, SendError> {
        let secret = reference.read(self.channels.env)?;
        self.masker.add(&secret);
        Ok(secret)
    }
}
