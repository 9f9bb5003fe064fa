//! Sessions: what a recurring run remembers.
//!
//! A named session holds summaries of its latest runs, standing notes, and the stories that each
//! destination has received. Every function joins the caller's transaction, so that memory commits
//! together with the outcome of the run that made it.
//!
//! ```
//! use std::sync::Arc;
//! use taskflow_core::{Store, SystemClock};
//! use taskflow_session::{SCHEMA, SessionId, Story, stories, summaries};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let store = Store::in_memory(&[SCHEMA], Arc::new(SystemClock))?;
//! let session: SessionId = "market-intel".parse()?;
//! let readers = ["slack:C0MARKETS".to_owned()];
//! let sent = [Story { keys: vec!["news.example/rates".into()], title: "Rates held".into() }];
//!
//! let seen = store.write(move |tx| {
//!     stories::reserve(tx, &session, "run-1", &sent, &readers)?;
//!     // The briefing goes out, and the run succeeds.
//!     stories::confirm(tx, &session, "run-1", &sent, &readers)?;
//!     summaries::add(tx, &session, "run-1", "The central bank held rates.")?;
//!     stories::seen(tx, &session, &readers)
//! });
//! assert!(seen.await?.contains("news.example/rates"));
//! # Ok(())
//! # }
//! ```

mod context;
mod key;
pub mod notes;
pub mod sessions;
pub mod stories;
pub mod summaries;

use taskflow_core::Schema;

pub use context::{Context, Memory};
pub use key::{Session, SessionError, SessionId};
pub use notes::{Note, NoteError};
pub use sessions::Overview;
pub use stories::{Repeat, Story};
pub use summaries::Summary;

pub const SCHEMA: Schema = Schema { layer: "session", migrations: &[include_str!("schema.sql")] };

#[cfg(test)]
mod tests;
