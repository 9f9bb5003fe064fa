//! Telegram's Bot API.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::web::{self, Bot};
use super::{Pending, Transport};
use crate::channels::render::split::{Capacity, length};
use crate::channels::render::{Block, Draft, Kind, Span, Style, html, join};
use crate::channels::{Part, SendError};

/// A message holds 4,096 characters, and Telegram silently drops its links and styles after the hundredth.
const CAPACITY: Capacity = Capacity {
    limit: 4096,
    weigh: |block| {
        let markup = markup(block);
        length(&markup).max(markup.matches("</").count() * 4096_usize.div_ceil(100))
    },
};

pub struct Telegram {
    pub bot: Bot,
    pub chat: String,
    pub topic: Option<u64>,
}

impl Telegram {
    pub const API: &str = "https://api.telegram.org";

    async fn call(&self, method: &str, body: &str, now: Timestamp) -> Result<Value, SendError> {
        let url = self.bot.url(&format!("bot{}/{method}", self.bot.token))?;
        let (response, mut answer) = web::exchange(web::post_json(&url, body)?).await?;
        if answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        let Some(description) = answer["description"].as_str() else {
            return Err(web::quoted_refusal(&response, now));
        };
        let fix = match (answer["parameters"]["migrate_to_chat_id"].as_i64(), response.status.as_u16()) {
            (Some(moved), _) => format!("; send to telegram:{moved}"),
            (_, 401 | 404) => "; check the bot token".to_owned(),
            (_, 400 | 403) => "; check the chat's id, and that the bot may post there".to_owned(),
            _ => String::new(),
        };
        let wait = web::seconds(&answer["parameters"]["retry_after"]);
        Err(web::refusal(response.status, format_args!("Telegram answered: {description}{fix}"), wait))
    }
}

impl Transport for Telegram {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        let bodies = CAPACITY.split(&draft.blocks).into_iter().map(|blocks| {
            let mut body = json!({
                "chat_id": self.chat,
                "text": join(&blocks, markup),
                "parse_mode": "HTML",
                "link_preview_options": {"is_disabled": true},
            });
            if let Some(topic) = self.topic {
                body["message_thread_id"] = json!(topic);
            }
            body.to_string()
        });
        Ok(bodies.collect())
    }

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move { Ok(web::id(&self.call("sendMessage", &part.body, now).await?["message_id"])) })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            self.call("getChat", &json!({"chat_id": self.chat}).to_string(), Timestamp::now()).await?;
            Ok("the bot can see the chat".to_owned())
        })
    }

    /// One message a second to a person, and twenty a minute to a group or channel.
    fn pace(&self) -> Duration {
        Duration::from_secs(if self.chat.starts_with(['-', '@']) { 3 } else { 1 })
    }
}

fn markup(block: &Block) -> String {
    if block.kind == Kind::Code {
        return format!("<pre>{}</pre>", html::escape_text(&block.text()));
    }
    block.marker() + &block.spans.iter().map(|span| inline(span, block.chat_style(span))).collect::<String>()
}

fn inline(span: &Span, style: Style) -> String {
    let text = html::escape_text(&span.text);
    let styled = match style {
        Style::Strong | Style::Flag => format!("<b>{text}</b>"),
        Style::Emphasis => format!("<i>{text}</i>"),
        // Code cannot be part of another entity.
        Style::Code if span.link.is_none() => format!("<code>{text}</code>"),
        Style::Plain | Style::Code => text,
    };
    match &span.link {
        Some(link) => format!("<a href=\"{}\">{styled}</a>", html::escape(link.as_str())),
        None => styled,
    }
}
