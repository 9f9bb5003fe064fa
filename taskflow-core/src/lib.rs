//! Durable flows and tasks on SQLite, and the vocabulary that taskflow's layers share.

pub mod audit;
mod briefing;
mod clock;
mod count;
mod dated;
mod env;
mod failure;
pub mod flows;
pub mod id;
pub mod import;
mod json_path;
pub mod maintenance;
mod one_or_many;
mod params;
mod period;
mod secret;
pub mod store;
pub mod tasks;
mod text;

pub use briefing::{Briefing, Collected, FailedSource, Item, Point, Source};
pub use clock::{Clock, ManualClock, Sleep, SystemClock};
pub use count::{count, one_line, relative};
pub use dated::{DateError, Dated};
pub use env::Env;
pub use failure::{Failure, FailureKind, Spend};
pub use id::digest;
pub use json_path::json_at;
pub use one_or_many::OneOrMany;
pub use params::Params;
pub use period::{Period, PeriodError};
pub use secret::{Masker, SecretError, SecretRef};
pub use store::{Schema, Store, StoreError, Tx};
pub use text::{Blobs, Handle, Text, TextWriter};
