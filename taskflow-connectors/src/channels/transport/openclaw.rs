//! Any channel of an OpenClaw gateway, which converts Markdown for the channel itself.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::{Pending, Transport, web};
use crate::channels::render::split::{Capacity, length};
use crate::channels::render::{Draft, join, markdown};
use crate::channels::{Part, SendError};
use crate::gateway::{Gateway, GatewayError};
use crate::http::StatusCode;

/// Discord's limit, the least of the common chats, so that the gateway need not cut inside a point.
const CAPACITY: Capacity = Capacity { limit: 2000, weigh: |block| length(&markdown::chat_block(block)) };

pub struct OpenClaw {
    pub gateway: Gateway,
    pub channel: String,
    pub target: String,
}

impl Transport for OpenClaw {
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError> {
        Ok(CAPACITY.split(&draft.blocks).iter().map(|blocks| join(blocks, markdown::chat_block)).collect())
    }

    fn send<'a>(&'a self, part: &'a Part, _: Timestamp) -> Pending<'a, Option<String>> {
        Box::pin(async move {
            let args = json!({"channel": self.channel, "target": self.target, "message": part.body});
            let result = self.gateway.invoke("message", "send", args).await.map_err(refusal)?;
            let details = &result["details"];
            if details["ok"] == false {
                return Err(SendError::unknown("the gateway did not confirm the message; see its log"));
            }
            Ok(web::id(&details["messageId"]).or_else(|| web::id(&details["result"]["messageId"])))
        })
    }

    fn probe(&self) -> Pending<'_, String> {
        Box::pin(async move {
            self.gateway.probe("message").await.map_err(refusal)?;
            Ok("the gateway offers its message tool".to_owned())
        })
    }

    fn pace(&self) -> Duration {
        Duration::from_secs(1)
    }
}

fn refusal(error: GatewayError) -> SendError {
    match error {
        GatewayError::Http(error) => error.into(),
        // The gateway words a bad target and a send that timed out alike.
        GatewayError::Refused { status: StatusCode::INTERNAL_SERVER_ERROR, .. } => {
            SendError::unknown(format_args!("{error}; its log has the cause"))
        }
        GatewayError::Refused { status, .. } => web::refusal(status, error, None),
        _ => SendError::permanent(error),
    }
}
