//! A [`sandbox`] for the built program, and a loopback HTTP server. The server runs on plain threads,
//! so synchronous and asynchronous tests use it alike.
//!
//! ```
//! use std::io::Write;
//! use taskflow_testkit::{Reply, Server};
//!
//! let server = Server::scripted([Reply::status(503), Reply::ok("recovered")]);
//! let mut client = std::net::TcpStream::connect(server.address())?;
//! client.write_all(b"GET /health HTTP/1.1\r\n\r\n")?;
//! assert_eq!(server.wait_for(1).path, "/health");
//! # Ok::<(), std::io::Error>(())
//! ```
#![expect(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    clippy::missing_panics_doc,
    reason = "a panic is how a test fails"
)]

mod chats;
mod client;
pub mod conformance;
mod registry;
mod reply;
mod request;
pub mod sandbox;
mod server;

pub use chats::Chats;
pub use client::{Answer, Client};
pub use registry::{Registry, zip};
pub use reply::{Latch, Reply};
pub use request::Request;
pub use server::{Server, refused_address};
