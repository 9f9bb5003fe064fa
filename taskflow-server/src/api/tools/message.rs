//! The `message` tool.

use serde::Deserialize;
use serde_json::{Value, json};
use taskflow_connectors::channels::{Content, Destination, Message};
use taskflow_core::{digest, id};

use super::failed;
use crate::api::table::Call;
use crate::problem::Problem;

#[derive(Deserialize)]
pub struct Args {
    action: Option<String>,
    #[serde(alias = "provider")]
    channel: String,
    /// Telegram's chats are numbers.
    #[serde(alias = "to")]
    target: Value,
    message: String,
}

pub struct Sending {
    to: Destination,
    chat: String,
    text: String,
}

impl Sending {
    pub fn of(Args { action, channel, target, message }: Args) -> Result<Self, Problem> {
        if action.is_some_and(|action| action != "send") {
            return Err(Problem::invalid("the only action of `message` is `send`"));
        }
        if message.trim().is_empty() {
            return Err(Problem::invalid("the message is empty"));
        }
        let chat = target.as_str().map_or_else(|| target.to_string(), Into::into);
        // A file or a URL of the caller's choosing would give it this machine's disk and network.
        match Destination::from_openclaw(&channel, &chat).map_err(Problem::invalid)? {
            to @ (Destination::Slack(_)
            | Destination::Telegram { .. }
            | Destination::Discord(_)
            | Destination::Email(_)) => Ok(Self { to, chat, text: message }),
            _ => Err(Problem::invalid("`channel` is slack, telegram, discord or email")),
        }
    }

    pub async fn send(self, call: &Call, idempotency_key: Option<String>) -> Result<Value, Problem> {
        let (engine, sender) = (call.engine(), &call.holder.name);
        let once = idempotency_key.filter(|key| !key.is_empty()).unwrap_or_else(id::token);
        let key = format!("message/{}", digest(json!([sender, self.to, once]).to_string()));
        let message = Message::new(sender, engine.clock.now(), Content::Text(self.text));
        let sent = engine.send_now(key, message, self.to, &engine.env, engine.home.path(), &|_| ()).await;
        let receipt = sent.map_err(|failure| failed(call, &failure))?;
        Ok(
            json!({"ok": true, "messageId": receipt.message_ids.first(), "chatId": self.chat, "receipt": receipt}),
        )
    }
}
