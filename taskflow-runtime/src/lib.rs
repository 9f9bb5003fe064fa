//! The taskflow engine: configuration, the driver and the daemon.

pub mod backend;
pub mod claims;
mod config;
pub mod daemon;
pub mod definition;
mod driver;
mod embedded;
mod engine;
pub mod envelope;
mod error;
pub mod gates;
mod home;
mod inbox;
pub mod jobs;
pub mod journal;
pub mod launch;
mod lifecycle;
pub mod logs;
pub mod memory;
pub mod messaging;
pub mod perform;
pub mod plain;
pub mod presence;
mod retry;
pub mod review;
pub mod status;
pub mod story;
pub mod supervisor;
pub mod upkeep;

pub use backend::Backend;
pub use config::Config;
pub use definition::Definition;
pub use engine::Engine;
pub use error::Error;
pub use home::Home;
pub use launch::{Facts, Launch};
