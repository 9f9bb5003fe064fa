//! The channels that carry briefings and alerts.
//!
//! A [`Destination`] is opened as a [`Channel`], which renders a [`Message`] as one or more [`Part`]s
//! and sends them one at a time. Nothing here tries again: a [`SendError`] says whether that is safe.
//!
//! ```
//! # use taskflow_connectors::channels::{Channels, Content, Message};
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let channels = Channels {
//!     accounts: &Default::default(),
//!     named: &Default::default(),
//!     gateway: &Default::default(),
//!     env: &Default::default(),
//!     folder: folder.path(),
//! };
//! let now = jiff::Timestamp::now();
//! let message = Message::new("standup", now, Content::Text("All quiet.".into()));
//! let channel = channels.open(&"file:standup.html".parse()?)?;
//! for part in channel.render("standup-1", &message, None)? {
//!     channel.send(&part, now).await?;
//! }
//! assert!(folder.path().join("standup.html").exists());
//! # Ok(()) }
//! ```

mod channel;
mod config;
mod destination;
mod error;
mod message;
mod open;
mod recipients;
mod render;
#[cfg(test)]
mod tests;
mod transport;

pub use channel::{Channel, Part};
pub use config::{
    BotConfig, ChannelsConfig, EmailConfig, NamedDestination, NamedDestinations, SmtpTls, WebhookConfig,
};
pub use destination::{DatedPath, Destination, DestinationError};
pub use error::{SendError, SendErrorKind};
pub use message::{Content, Message, Notice};
pub use open::Channels;
pub use recipients::{Recipient, Recipients};
pub use render::Template;
pub use transport::{Recorded, Recorder};
