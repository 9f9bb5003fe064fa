//! Runs taskflow's workflows on Temporal.
//!
//! There are two kinds of Temporal workflow:
//!
//! - A *flow* hosts the step machine. Its work is done by activities, its gates and events are updates, and
//!   its waits are timers. It keeps a chronicle, from which any process rebuilds the machine or the records.
//! - A *ledger* holds what outlives a flow, as rows of the embedded driver's own tables: a session, or the
//!   slots, alerts and notices of a job or workflow file.
//!
//! No rule is written here. A worker loads the rows into a scratch store, runs the runtime's code on them,
//! and commits the difference. [`Temporal`] is the [`Backend`](taskflow_runtime::Backend), and [`serve`] a worker.

// The futures of the SDK's client nest deeply.
#![recursion_limit = "256"]

mod backend;
mod error;
mod flow;
pub mod history;
mod hub;
mod ledger;
mod refusals;
mod replica;
mod rows;
mod shelf;
mod worker;

pub use backend::Temporal;
pub use error::Error;
pub use worker::serve;
