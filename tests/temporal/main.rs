//! The program on a real Temporal server, which these tests start. `.ci/run` installs it.
#![recursion_limit = "256"]
#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test's helpers fail as the test itself does"
)]

mod conformance;
mod flows;
mod history;
mod jobs;
mod losses;
mod queue;
mod sessions;
