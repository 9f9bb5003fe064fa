mod schedules;
mod slots;
mod year;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use taskflow_core::{Clock, ManualClock, Store, StoreError, Tx};

use crate::{
    Job, JobSpec, Notice, Payload, Run, RunState, SCHEMA, Schedule, ScheduleError, ScheduleSpec, claim, jobs,
    next_wake, runs, start_queued,
};

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn resolve(key: Value, now: Timestamp) -> Result<Schedule, ScheduleError> {
    serde_json::from_value::<ScheduleSpec>(key).unwrap().resolve(now)
}

fn spec(key: Value, now: Timestamp) -> JobSpec {
    JobSpec::new("brief", resolve(key, now).unwrap(), Payload::Reminder { text: "hello".into() })
}

/// A scheduler whose clock the test moves, and whose runs the test ends.
#[derive(Clone)]
struct Scheduler {
    store: Store,
    clock: ManualClock,
    awake_since: Timestamp,
    concurrency: u32,
}

impl Scheduler {
    fn at(start: &str) -> Self {
        let clock = ManualClock::new(time(start));
        let store = Store::in_memory(&[SCHEMA], Arc::new(clock.clone())).unwrap();
        Self { store, clock, awake_since: time(start), concurrency: 64 }
    }

    async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Tx) -> Result<T, StoreError> + Send + 'static,
    ) -> T {
        self.store.write(change).await.unwrap()
    }

    async fn add(&self, key: Value) -> String {
        let spec = spec(key, self.clock.now());
        self.write(|tx| jobs::add(tx, spec, true)).await.id
    }

    async fn change(
        &self,
        id: &str,
        change: impl FnOnce(&Tx, &mut Job) -> Result<(), StoreError> + Send + 'static,
    ) {
        let id = id.to_owned();
        self.write(move |tx| change(tx, &mut jobs::get(tx, &id)?.unwrap())).await;
    }

    /// Does all that is due at `now`.
    async fn tick(&self, now: Timestamp) -> (Vec<Run>, Vec<Notice>) {
        self.clock.set(now);
        let Self { awake_since, concurrency, .. } = *self;
        self.write(move |tx| {
            let mut notices = Vec::new();
            while next_wake(tx)?.is_some_and(|wake| wake <= tx.now()) {
                notices.extend(claim(tx, awake_since, 100)?.into_iter().map(|(_, notice)| notice));
            }
            let started: Vec<_> = start_queued(tx, concurrency)?.into_iter().map(|start| start.run).collect();
            for run in &started {
                runs::attach(tx, run.id, &run.id.to_string())?;
            }
            Ok((started, notices))
        })
        .await
    }

    async fn set_state(&self, runs: &[Run], state: RunState) {
        let runs = runs.to_vec();
        self.write(move |tx| runs.iter().try_for_each(|run| runs::set_state(tx, run, state, None))).await;
    }

    /// Runs all that is due at `now` to success, and gives the slots.
    async fn drain(&self, now: Timestamp) -> Vec<Timestamp> {
        let mut slots = Vec::new();
        loop {
            let (started, _) = self.tick(now).await;
            if started.is_empty() {
                return slots;
            }
            slots.extend(started.iter().map(|run| run.slot));
            self.set_state(&started, RunState::Ok).await;
        }
    }

    /// Oldest first.
    async fn history(&self, id: &str) -> Vec<Run> {
        let id = id.to_owned();
        self.write(move |tx| runs::history(tx, &id)).await.into_iter().rev().collect()
    }

    async fn states(&self, id: &str) -> Vec<(RunState, u64)> {
        self.history(id).await.iter().map(|run| (run.state, run.slots)).collect()
    }
}
