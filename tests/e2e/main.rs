//! End-to-end tests of the built program, one module a topic.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test's helpers fail as the test itself does"
)]

use taskflow_testkit::sandbox;

mod authoring;
mod briefing;
mod chaos;
mod crashes;
mod delivery;
mod gates;
mod lobster;
mod packages;
mod processes;
mod scheduling;
mod server;
mod testing;
mod tracking;
#[cfg(not(feature = "temporal"))]
mod without_temporal;
