//! Whether a run can succeed, found out before it does any work.
//!
//! A [`Probe`] is any question that can be answered without side effects. [`run`] asks them all at
//! once, and its [`Report`] names every failure with its fix.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() {
//! use taskflow_core::Env;
//! use taskflow_preflight::checks::{self, Need, Probe, local};
//!
//! let env = &Env::from_iter([("QUOTES_KEY", "k-123")]);
//! let variable = |name| Probe::new("env", name, move || async move { local::variable(name, env) });
//! let report = checks::run(vec![variable("QUOTES_KEY"), variable("CHARTS_KEY").need(Need::Optional)]).await;
//! assert_eq!(report.summary(), "1 passed, 1 warning");
//! assert!(report.failure().is_none());
//! # }
//! ```

pub mod local;
mod probe;
mod report;
mod spec;
#[cfg(test)]
mod tests;
mod web;

pub use probe::{Need, Probe, run};
pub use report::{Finding, Report, Status};
pub use spec::{BrowserCheck, Check, Kind, Preflight};
pub use web::{Gauge, Http, Quota, Request};
