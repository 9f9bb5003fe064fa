use std::time::Duration;

use jiff::{Timestamp, ZonedDateTime};
use taskflow_core::Masker;

use super::render::Draft;
use super::transport::Transport;
use super::{Message, SendError, Template};

/// More than this would flood a chat.
const MOST_PARTS: usize = 50;

/// A destination with its credentials, ready to send.
pub struct Channel {
    pub(super) transport: Box<dyn Transport>,
    /// A receiver's error may quote the request, and with it a token.
    pub(super) masker: Masker,
}

/// What one request carries: a whole message, or as much of it as the channel allows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part {
    /// The same on every attempt, so that a receiver can recognise a repeat.
    pub key: String,
    pub body: String,
    pub(super) dated: ZonedDateTime,
}

impl Channel {
    /// The same arguments give the same parts. `id` is unique to this message and destination.
    pub fn render(
        &self,
        id: &str,
        message: &Message,
        template: Option<&Template>,
    ) -> Result<Vec<Part>, SendError> {
        let bodies = self.transport.render(&Draft::new(id, message, template)?)?;
        let count = bodies.len();
        if count == 0 {
            return Err(SendError::permanent("the message has no visible text; check its template"));
        }
        if count > MOST_PARTS {
            return Err(SendError::permanent(format_args!(
                "it would take {count} messages, and the limit is {MOST_PARTS}; shorten it, or send it by email or to a file"
            )));
        }
        let dated = message.local_time();
        let parts = (1..).zip(bodies).map(|(number, body)| {
            let key = if count == 1 { id.to_owned() } else { format!("{id}-{number}") };
            Part { key, body, dated: dated.clone() }
        });
        Ok(parts.collect())
    }

    /// Makes one attempt. Success is the channel's acknowledgement, with the message's id if it gives one.
    pub async fn send(&self, part: &Part, now: Timestamp) -> Result<Option<String>, SendError> {
        self.transport.send(part, now).await.map_err(|error| self.masked(&error))
    }

    /// Checks as much as can be checked without sending, and says what that was.
    pub async fn probe(&self) -> Result<String, SendError> {
        self.transport.probe().await.map_err(|error| self.masked(&error))
    }

    /// Whether sending a part again cannot show it to readers twice.
    pub fn deduplicates(&self) -> bool {
        self.transport.deduplicates()
    }

    /// The time to leave between two messages.
    pub fn pace(&self) -> Duration {
        self.transport.pace()
    }

    fn masked(&self, error: &SendError) -> SendError {
        SendError { message: self.masker.mask(&error.message), kind: error.kind }
    }
}
