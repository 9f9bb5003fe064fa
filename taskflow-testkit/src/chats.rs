use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::{Reply, Request, Server};

/// Slack, Telegram and Discord, with the limits and errors that they document.
///
/// The APIs are at `/slack`, `/telegram` and `/discord`, and webhooks at `/slack/hook` and `/discord/hook`.
pub struct Chats {
    server: Server,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    posts: Vec<String>,
    /// Milliseconds, if rates are limited.
    clock: Option<Box<dyn Fn() -> i64 + Send>>,
    last_post: HashMap<String, i64>,
}

impl Chats {
    /// The only token that is accepted.
    pub const TOKEN: &str = "123:bot-token";
    /// The id of a chat that does not exist.
    pub const MISSING: &str = "404";

    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = Arc::clone(&state);
        Self { server: Server::start(move |request| shared.lock().unwrap().answer(request)), state }
    }

    /// Also refuses more than one message a second to a chat, by this clock of milliseconds.
    pub fn paced(clock: impl Fn() -> i64 + Send + 'static) -> Self {
        let chats = Self::start();
        chats.state.lock().unwrap().clock = Some(Box::new(clock));
        chats
    }

    pub fn url(&self) -> String {
        self.server.url("")
    }

    /// The text of each message that was accepted.
    pub fn posts(&self) -> Vec<String> {
        self.state.lock().unwrap().posts.clone()
    }

    /// How many requests came, refused ones included.
    pub fn calls(&self) -> usize {
        self.server.requests().len()
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        let body = serde_json::from_slice(&request.body).unwrap_or(Value::Null);
        match request.path.split('/').skip(1).collect::<Vec<_>>()[..] {
            ["slack", method] => self.slack(request, method, &body),
            ["telegram", bot, method] => self.telegram(bot, method, &body),
            ["discord", "hook"] => self.discord(request, "hook", &body),
            ["discord", "channels", channel, ..] => self.discord(request, channel, &body),
            _ => Reply::status(404),
        }
    }

    /// The new message's number, unless it comes too soon.
    fn post(&mut self, chat: String, text: &str) -> Option<usize> {
        if let Some(now) = self.clock.as_ref().map(|clock| clock()) {
            if self.last_post.get(&chat).is_some_and(|last| now - last < 1000) {
                return None;
            }
            self.last_post.insert(chat, now);
        }
        self.posts.push(text.to_owned());
        Some(self.posts.len())
    }

    fn slack(&mut self, request: &Request, method: &str, body: &Value) -> Reply {
        let hook = method == "hook";
        let refuse = |code: &str| {
            if hook {
                Reply::status(400).body(code)
            } else {
                Reply::json(&json!({"ok": false, "error": code}))
            }
        };
        let text = body["text"].as_str().unwrap_or_default();
        if !hook && request.header("authorization") != Some(&format!("Bearer {}", Chats::TOKEN)) {
            refuse("invalid_auth")
        } else if method == "auth.test" {
            Reply::json(&json!({"ok": true}))
        } else if !hook && body["channel"].as_str().is_none_or(|channel| channel == Chats::MISSING) {
            refuse("channel_not_found")
        } else if body["blocks"]
            .as_array()
            .is_some_and(|blocks| blocks.len() > 50 || blocks.iter().any(is_hollow))
        {
            refuse("invalid_blocks")
        } else if length(text) > 4000 {
            refuse("msg_too_long")
        } else {
            match self.post(format!("slack {}", body["channel"]), text) {
                None => Reply::status(429).header("Retry-After", "1"),
                Some(_) if hook => Reply::ok("ok"),
                Some(number) => Reply::json(&json!({"ok": true, "ts": format!("{number}.000100")})),
            }
        }
    }

    fn telegram(&mut self, bot: &str, method: &str, body: &Value) -> Reply {
        let refuse = |status, words: &str| {
            let parameters = (status == 429).then(|| json!({"retry_after": 1}));
            Reply::status(status).json_body(
                &json!({"ok": false, "error_code": status, "description": words, "parameters": parameters}),
            )
        };
        let text = body["text"].as_str().unwrap_or_default();
        match parse_telegram_html(text) {
            _ if bot.strip_prefix("bot") != Some(Chats::TOKEN) => refuse(401, "Unauthorized"),
            _ if body["chat_id"] == Chats::MISSING => refuse(400, "Bad Request: chat not found"),
            _ if method == "getChat" => Reply::json(&json!({"ok": true, "result": {}})),
            None => refuse(400, "Bad Request: can't parse entities"),
            Some((shown, _)) if shown.trim().is_empty() => refuse(400, "Bad Request: message text is empty"),
            Some((shown, _)) if length(&shown) > 4096 => refuse(400, "Bad Request: message is too long"),
            // The real one drops the rest silently, which no test would notice.
            Some((_, 101..)) => refuse(400, "Bad Request: too many entities"),
            Some(_) => match self.post(format!("telegram {}", body["chat_id"]), text) {
                None => refuse(429, "Too Many Requests: retry after 1"),
                Some(number) => Reply::json(&json!({"ok": true, "result": {"message_id": number}})),
            },
        }
    }

    fn discord(&mut self, request: &Request, channel: &str, body: &Value) -> Reply {
        let refuse = |status, words: &str| Reply::status(status).json_body(&json!({"message": words}));
        let text = body["content"].as_str().unwrap_or_default();
        if channel != "hook" && request.header("authorization") != Some(&format!("Bot {}", Chats::TOKEN)) {
            refuse(401, "401: Unauthorized")
        } else if channel == Chats::MISSING {
            refuse(404, "Unknown Channel")
        } else if request.method == "GET" {
            Reply::json(&json!({"id": channel}))
        } else if text.trim().is_empty() {
            refuse(400, "Cannot send an empty message")
        } else if length(text) > 2000 || body["nonce"].as_str().is_some_and(|nonce| nonce.len() > 25) {
            refuse(400, "Invalid Form Body")
        } else {
            match self.post(format!("discord {channel}"), text) {
                None => Reply::status(429)
                    .json_body(&json!({"message": "You are being rate limited.", "retry_after": 1.0})),
                Some(_) if channel == "hook" && request.query != "wait=true" => Reply::status(204),
                Some(number) => Reply::json(&json!({"id": number.to_string()})),
            }
        }
    }
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Slack refuses an element with no text, and a container with no elements.
fn is_hollow(element: &Value) -> bool {
    let inner = element["elements"].as_array();
    inner.map_or(element["text"] == "", |inner| inner.is_empty() || inner.iter().any(is_hollow))
}

/// What readers would see and how many entities style it, if Telegram would accept the HTML.
fn parse_telegram_html(html: &str) -> Option<(String, usize)> {
    let mut pieces = html.split('<');
    let (mut shown, mut open, mut entities) = (pieces.next()?.to_owned(), Vec::new(), 0);
    for piece in pieces {
        let (tag, text) = piece.split_once('>')?;
        if let Some(name) = tag.strip_prefix('/') {
            open.pop().filter(|opened| *opened == name)?;
        } else {
            open.push(tag.split(' ').next().filter(|name| ["a", "b", "i", "code", "pre"].contains(name))?);
            entities += 1;
        }
        shown.push_str(text);
    }
    let shown = shown.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    open.is_empty().then_some((shown, entities))
}
