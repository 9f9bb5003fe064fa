//! Schedules and slots: when a job starts.
//!
//! A *slot* is one time at which a job is due. [`claim`] turns every due slot into a record, once:
//! queued, skipped or missed. [`start_queued`] then hands queued runs to the caller, who reports their
//! fate through [`runs`]. Everything joins the caller's transaction and nothing is held in memory, so a
//! crash, or a second scheduler on the same store, neither doubles nor loses a slot.
//!
//! ```
//! use std::sync::Arc;
//! use taskflow_core::{Clock, ManualClock, Store};
//! use taskflow_cron::{JobSpec, Payload, SCHEMA, ScheduleSpec, claim, jobs, runs, start_queued};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let clock = ManualClock::new("2027-01-04T06:00:00-05:00".parse()?);
//! let store = Store::in_memory(&[SCHEMA], Arc::new(clock.clone()))?;
//! let started = clock.now();
//!
//! let (cron, tz) = (Some("0 7 * * 1-5".into()), Some("America/New_York".into()));
//! let schedule = ScheduleSpec { cron, tz, ..ScheduleSpec::default() }.resolve(started)?;
//! let spec = JobSpec::new("Stand-up", schedule, Payload::Reminder { text: "Time to meet".into() });
//! let job = store.write(|tx| jobs::add(tx, spec, true)).await?;
//!
//! clock.set(job.next_slot.ok_or("no slot")?);
//! let starts = store.write(move |tx| {
//!     claim(tx, started, 100)?;
//!     start_queued(tx, 8)
//! });
//! assert_eq!(starts.await?[0].run.slot, "2027-01-04T12:00:00Z".parse()?);
//! # Ok(())
//! # }
//! ```

pub mod backfill;
mod calendar;
mod claim;
pub mod files;
mod job;
pub mod jobs;
mod plan;
mod queue;
mod run;
pub mod runs;
mod schedule;
mod timing;

use taskflow_core::Schema;

pub use calendar::Calendar;
pub use claim::{Notice, claim, claim_job, next_wake};
pub use job::{Command, Delivery, DeliveryMode, Job, JobSpec, Message, Payload, Workflow};
pub use plan::MOST_GATES;
pub use queue::{Start, run_now, start_next, start_queued};
pub use run::{Run, RunState, Trigger};
pub use schedule::{CatchUp, Overlap, Policy, Schedule, ScheduleError, ScheduleSpec, parse_time, zone};
pub use timing::{Slots, Timing};

pub const SCHEMA: Schema = Schema { layer: "cron", migrations: &[include_str!("schema.sql")] };

#[cfg(test)]
mod tests;
