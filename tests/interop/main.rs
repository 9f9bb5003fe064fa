//! Tests against other people's programs, which `.ci/run` installs.
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test's helpers fail as the test itself does"
)]

use taskflow_testkit::sandbox;

mod acp;
mod browser;
mod clawhub;
mod clients;
mod dashboard;
mod email;
mod lobster;
mod terminal;
