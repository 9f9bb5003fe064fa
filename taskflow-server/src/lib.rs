//! taskflow's three ways in for others: the dashboard, the HTTP API and the MCP server.
//!
//! All three are thin. They check who asks, and pass the request to a [`taskflow_runtime::Backend`].

mod api;
mod catalog;
mod dashboard;
mod discreet;
mod http;
pub mod mcp;
mod problem;
mod service;

pub use http::{Listener, Server};
pub use service::Service;
