//! Each channel's own wire format, limits and errors.

mod atom;
mod discord;
mod email;
mod file;
mod openclaw;
mod recorder;
mod slack;
mod stdout;
mod telegram;
mod web;
mod webhook;

use std::time::Duration;

use futures_util::future::BoxFuture;
use jiff::Timestamp;

pub use self::discord::Discord;
pub use self::email::Email;
pub use self::file::File;
pub use self::openclaw::OpenClaw;
pub use self::recorder::{Recorded, Recorder};
pub use self::slack::Slack;
pub use self::stdout::Stdout;
pub use self::telegram::Telegram;
pub use self::web::Bot;
pub use self::webhook::Webhook;
use super::render::Draft;
use super::{Part, SendError};

/// How long a receiver has to acknowledge.
const PATIENCE: Duration = Duration::from_secs(30);

type Pending<'a, T> = BoxFuture<'a, Result<T, SendError>>;

/// What [`Channel`](super::Channel) does, as each channel does it.
pub trait Transport: Send + Sync {
    /// The body of each part.
    fn render(&self, draft: &Draft) -> Result<Vec<String>, SendError>;

    fn send<'a>(&'a self, part: &'a Part, now: Timestamp) -> Pending<'a, Option<String>>;

    fn probe(&self) -> Pending<'_, String>;

    fn deduplicates(&self) -> bool {
        false
    }

    fn pace(&self) -> Duration {
        Duration::ZERO
    }
}
