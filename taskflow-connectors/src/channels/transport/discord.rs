//! Discord, as a bot or through a channel's webhook.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::digest;
use url::Url;

use super::web::{self, Bot};
use super::{Pending, Transport};
use crate::channels::render::split::{Capacity, length};
use crate::channels::render::{Draft, join, markdown};
use crate::channels::{Part, SendError};
use crate::http::{self, RequestBuilder, header};

const CAPACITY: Capacity = Capacity { limit: 2000, weigh: |block| length(&markdown::chat_block(block)) };
const SUPPRESS_EMBEDS: u32 = 1 << 2;
const LONGEST_NONCE: usize = 25;

pub enum Discord {
    Bot { bot: Bot, channel: u64 },
    Webhook(Url),
}

impl Discord {
    pub const API: &str = "https://discord.com/api/v10";

    async fn call(&self, request: RequestBuilder, now: Timestamp) -> Result<Value, SendError> {
        let agent = concat!("DiscordBot (taskflow, ", env!("CARGO_PKG_VERSION"), ")");
        let request = match self {
            Self::Bot { bot, .. } => request
                .header(header::AUTHORIZATION, format!("Bot {}", bot.token))
                .header(header::USER_AGENT, agent),
            Self::Webhook(_) => request,
        };
        let (response, answer) = web::exchange(request).await?;
        if response.status.is_success() {
            return Ok(answer);
        }
        let Some(words) = answer["message"].as_str() else { return Err(web::quoted_refusal(&response, now)) };
        let fix = match response.status.as_u16() {
            401 => "; check the token",
            403 => "; let the bot view the channel and send messages there",
            404 => "; check the channel's id or the webhook's URL",
            _ => "",
        };
        let wait = web::seconds(&answer["retry_after"]).or_else(|| response.retry_after(now));
        Err(web::refusal(response.status, format_args!("Discord answered: {words}{fix}"), wait))
    }
}

impl Transport for Discord {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        let bodies = CAPACITY.split(&draft.blocks).into_iter().enumerate().map(|(index, blocks)| {
            let mut body = json!({
                "content": join(&blocks, markdown::chat_block),
                "allowed_mentions": {"parse": []},
                "flags": SUPPRESS_EMBEDS,
            });
            // Discord remembers a nonce for a few minutes only: a help, but no licence to send again.
            if let Self::Bot { .. } = self {
                body["nonce"] = json!(digest(format!("{}-{index}", draft.id)).get(..LONGEST_NONCE));
                body["enforce_nonce"] = json!(true);
            }
            body.to_string()
        });
        Ok(bodies.collect())
    }

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let request = match self {
                Self::Bot { bot, channel } => {
                    web::post_json(&bot.url(&format!("channels/{channel}/messages"))?, &part.body)?
                }
                // Without `wait`, Discord reports success before it has saved the message.
                Self::Webhook(url) => web::post_json(url, &part.body)?.query(&[("wait", "true")]),
            };
            Ok(web::id(&self.call(request, now).await?["id"]))
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            let (url, found) = match self {
                Self::Bot { bot, channel } => {
                    (bot.url(&format!("channels/{channel}"))?, "the bot can see the channel")
                }
                Self::Webhook(url) => (url.clone(), "Discord knows the webhook"),
            };
            self.call(http::get(&url)?, Timestamp::now()).await?;
            Ok(found.to_owned())
        })
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }
}
