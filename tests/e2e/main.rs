//! End-to-end tests of the built program, one module a topic.
#![expect(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test itself does")]

#[path = "../sandbox/mod.rs"]
mod sandbox;

mod authoring;
mod gates;
