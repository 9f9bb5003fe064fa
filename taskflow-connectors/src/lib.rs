//! Sources, models and channels for briefings.

pub mod browser;
pub mod channels;
pub mod gateway;
pub mod http;
pub mod models;
pub mod sources;
