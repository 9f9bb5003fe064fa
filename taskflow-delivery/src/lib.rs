//! Messages that arrive once, or are reported.
//!
//! Deciding, storing and sending are apart. [`Progress`] and [`alerts::Standing`] decide, and are plain
//! serialisable state. [`outbox`] and [`alerts`] store them inside a caller's transaction. A [`Post`] sends.
//!
//! ```
//! use std::sync::Arc;
//! use taskflow_connectors::channels::{Channels, Content, Destination, Message};
//! use taskflow_core::{Store, SystemClock};
//! use taskflow_delivery::{Letter, Post, Purpose, SCHEMA, Status, outbox};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! let store = Store::in_memory(&[SCHEMA], Arc::new(SystemClock))?;
//! let message = Message::new("standup", store.clock().now(), Content::Text("All quiet.".into()));
//! let to: Destination = "file:standup.md".parse()?;
//! let letter = Letter::new("monday", Purpose::Result, message, [to], folder.path()).about("run-1");
//! store.write(move |tx| outbox::enqueue(tx, &letter)).await?;
//!
//! let channels = Channels {
//!     accounts: &Default::default(),
//!     named: &Default::default(),
//!     gateway: &Default::default(),
//!     env: &Default::default(),
//!     folder: folder.path(),
//! };
//! Post { store: &store, channels, print: &|text| println!("{text}") }.flush().await?;
//!
//! let receipts = store.read(|tx| outbox::of_work(tx, "run-1")).await?;
//! assert_eq!(receipts[0].status, Status::Delivered);
//! # Ok(()) }
//! ```

pub mod alerts;
mod config;
mod letter;
pub mod outbox;
mod post;
mod progress;
#[cfg(test)]
mod tests;
pub mod updates;

use taskflow_core::Schema;

pub use self::config::{AlertsConfig, DeliveryConfig, Heartbeat};
pub use self::letter::{Letter, Purpose};
pub use self::post::Post;
pub use self::progress::{Limits, Next, Progress, Route, Status};

/// The tables `letters`, `deliveries`, `destination_pace` and `alerts`.
pub const SCHEMA: Schema = Schema { layer: "delivery", migrations: &[include_str!("schema.sql")] };
