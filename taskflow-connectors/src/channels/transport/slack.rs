//! Slack, through `chat.postMessage` or an incoming webhook.
//!
//! Messages are rich-text blocks, whose text Slack never parses. Its `mrkdwn` has no way to escape `*` or `_`.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use url::Url;

use super::web::{self, Bot};
use super::{Pending, Transport};
use crate::channels::render::split::{Capacity, length};
use crate::channels::render::{Block, Draft, Kind, Span, Style, groups, html, join, plain};
use crate::channels::{Part, SendError};
use crate::http::{self, Response};

/// Slack asks for `text` of at most 4,000 characters, and takes 50 blocks.
const CAPACITY: Capacity = Capacity { limit: 4000, weigh: |block| length(&fallback(block)).max(4000 / 50) };

pub enum Slack {
    Bot { bot: Bot, channel: String },
    Webhook(Url),
}

impl Slack {
    pub const API: &str = "https://slack.com/api";
}

impl Transport for Slack {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        let bodies = CAPACITY.split(&draft.blocks).into_iter().map(|blocks| {
            let mut body = json!({
                "text": join(&blocks, fallback),
                "blocks": groups(&blocks).filter_map(rich_text).collect::<Vec<_>>(),
                "mrkdwn": false,
                "unfurl_links": false,
                "unfurl_media": false,
            });
            if let Self::Bot { channel, .. } = self {
                body["channel"] = json!(channel);
            }
            body.to_string()
        });
        Ok(bodies.collect())
    }

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            match self {
                Self::Bot { bot, .. } => {
                    let answer = call(bot, "chat.postMessage", &part.body, now).await?;
                    Ok(web::id(&answer["ts"]))
                }
                Self::Webhook(url) => {
                    let (response, _) = web::exchange(web::post_json(url, &part.body)?).await?;
                    if response.status.is_success() {
                        Ok(None)
                    } else {
                        Err(web::quoted_refusal(&response, now))
                    }
                }
            }
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            match self {
                // Looking the channel up would take scopes that posting does not need.
                Self::Bot { bot, .. } => {
                    call(bot, "auth.test", "{}", Timestamp::now()).await?;
                    Ok("Slack accepts the token".to_owned())
                }
                Self::Webhook(url) => Ok(format!("a webhook at {} is configured", http::host_of(url))),
            }
        })
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }
}

async fn call(bot: &Bot, method: &str, body: &str, now: Timestamp) -> Result<Value, SendError> {
    let (response, answer) =
        web::exchange(web::post_json(&bot.url(method)?, body)?.bearer_auth(&bot.token)).await?;
    match answer["error"].as_str() {
        _ if response.status.is_success() && answer["ok"] == true => Ok(answer),
        Some(code) if response.status.is_success() => Err(refusal(code, &response, now)),
        _ => Err(web::quoted_refusal(&response, now)),
    }
}

/// Slack answers 200 with `ok: false`.
fn refusal(code: &str, response: &Response, now: Timestamp) -> SendError {
    let message = format!("Slack answered {code}");
    let fix = match code {
        "ratelimited" | "rate_limited" | "service_unavailable" | "request_timeout" => {
            return SendError::transient(message, response.retry_after(now));
        }
        // Slack says of these that part of the operation may have succeeded.
        "internal_error" | "fatal_error" => return SendError::unknown(message),
        "not_in_channel" => "invite the bot to the channel",
        "channel_not_found" => "check the channel's id, and invite the bot if it is private",
        "is_archived" => "unarchive the channel or choose another",
        "missing_scope" => "give the app the chat:write scope",
        "invalid_auth" | "not_authed" | "token_revoked" | "token_expired" | "account_inactive" => {
            "check the bot token"
        }
        _ => "see the errors of Slack's chat.postMessage",
    };
    SendError::permanent(format_args!("{message}; {fix}"))
}

/// What notifications and screen readers get. Escaping `<` rules out mentions and disguised links.
fn fallback(block: &Block) -> String {
    html::escape_text(&plain::line(block))
}

fn rich_text(group: &[Block]) -> Option<Value> {
    let sections: Vec<_> = group.iter().filter(|block| !block.spans.is_empty()).map(section).collect();
    (!sections.is_empty()).then(|| json!({"type": "rich_text", "elements": sections}))
}

fn section(block: &Block) -> Value {
    let marker = Some(Span::plain(&block.marker())).filter(|marker| !marker.text.is_empty());
    let elements: Vec<_> = marker.iter().chain(&block.spans).map(|span| element(block, span)).collect();
    let kind = if block.kind == Kind::Code { "rich_text_preformatted" } else { "rich_text_section" };
    json!({"type": kind, "elements": elements})
}

fn element(block: &Block, span: &Span) -> Value {
    let mut element = match &span.link {
        Some(link) => json!({"type": "link", "url": link, "text": span.text}),
        None => json!({"type": "text", "text": span.text}),
    };
    let style = match block.chat_style(span) {
        Style::Plain => return element,
        Style::Strong | Style::Flag => "bold",
        Style::Emphasis => "italic",
        Style::Code => "code",
    };
    element["style"] = json!({style: true});
    element
}
