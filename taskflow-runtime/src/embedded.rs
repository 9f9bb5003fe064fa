//! The [`Backend`] that keeps its flows in this machine's state folder.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::Value;
use taskflow_core::flows::{self, Flow, FlowError};
use taskflow_core::{Store, Tx};
use taskflow_lobster::machine::{Answer, Release};
use taskflow_session::SessionId;

use crate::backend::{Backend, Caller, Halt, Observer, Onward, Unattended};
use crate::driver::{self, Patience};
use crate::gates::{self, Gate, Ruling, Verdict};
use crate::jobs::start::{self, Starter};
use crate::jobs::{Begun, Changed, FileChange, JobChange, Slots};
use crate::managed::{Managed, Order};
use crate::memory::SessionChange;
use crate::messaging::Remedy;
use crate::{Engine, Error, Launch, claims, inbox, plain, presence, retry, upkeep};

/// How long, and how often, `cancel` looks whether another process has stopped the flow.
const CANCEL_PATIENCE: Duration = Duration::from_secs(5);
const CANCEL_POLL: Duration = Duration::from_millis(5);

#[async_trait]
impl Backend for Engine {
    fn engine(&self) -> &Engine {
        self
    }

    async fn is_attended(&self) -> Result<bool, Error> {
        Ok(self.daemon_is_up())
    }

    async fn records(&self) -> Result<Store, Error> {
        Ok(self.store.clone())
    }

    async fn start(&self, launch: Launch) -> Result<Onward, Error> {
        let onward = Onward { flow_id: launch.facts.flow_id.clone(), follow: !launch.detached };
        let me = if launch.detached { None } else { Some(self.process_name().await?) };
        self.keep_compiled(&launch.definition);
        self.store.write(move |tx| launch.record(tx, me.as_deref())).await?;
        if !onward.follow {
            self.wake_daemon();
        }
        Ok(onward)
    }

    async fn follow(&self, flow_id: &str, observer: Arc<dyn Observer>) -> Result<Halt, Error> {
        driver::drive(self, flow_id, observer, Patience::Foreground).await
    }

    async fn decide(&self, verdict: Verdict, caller: Caller) -> Result<(Gate, Onward), Error> {
        let decide = move |tx: &Tx| {
            let find = || gates::find(tx, &verdict.gate)?.ok_or_else(|| Error::from(verdict.gate.unknown()));
            let gate = find()?;
            let ruling = if gate.is_overdue(tx.now()) { Ruling::EXPIRED } else { verdict.ruling(&gate)? };
            gates::rule(tx, &gate.flow_id, &gate.key, &ruling)?;
            Ok((gate.flow_id, find()?))
        };
        let (onward, gate) = self.nudge(caller, decide).await?;
        if gate.ruling != Some(Ruling::EXPIRED) {
            return Ok((gate, onward));
        }
        // No daemon was there to notice in time, so the flow ends now.
        if onward.follow {
            self.follow(&onward.flow_id, Arc::new(Unattended)).await?;
        }
        Err(gates::GateError::Closed(gate.into()).into())
    }

    async fn signal(&self, flow_id: &str, event: &str, data: Value, caller: Caller) -> Result<Onward, Error> {
        let (flow_id, topic) = (flow_id.to_owned(), inbox::event_topic(event));
        let post = move |tx: &Tx| {
            require_unfinished_workflow(tx, &flow_id)?;
            inbox::admit_event(&flow_id, &data, inbox::count(tx, &flow_id)? as usize)?;
            inbox::post(tx, &flow_id, &topic, &Answer::Signalled(data))?;
            Ok((flow_id, ()))
        };
        Ok(self.nudge(caller, post).await?.0)
    }

    async fn retry(&self, flow_id: &str, release: Release, caller: Caller) -> Result<Onward, Error> {
        retry::retry(self, flow_id.to_owned(), release, caller).await
    }

    async fn amend_deliveries(&self, id: &str, remedy: Remedy) -> Result<(String, bool), Error> {
        let id = id.to_owned();
        self.store.write(move |tx| remedy.apply(tx, &id)).await
    }

    async fn change_job(&self, change: JobChange) -> Result<Changed, Error> {
        let here = self.clone();
        self.store.write(move |tx| change.apply(tx, &here)).await.inspect(|_| self.wake_daemon())
    }

    /// All that has changed takes effect in one commit.
    async fn change_files(&self, changes: Vec<FileChange>) -> Result<(), Error> {
        let here = self.clone();
        self.store.write(move |tx| changes.into_iter().try_for_each(|change| change.store(tx, &here))).await
    }

    async fn run_job(&self, job_id: &str, slots: Slots) -> Result<Vec<i64>, Error> {
        if !self.daemon_is_up() {
            // A run whose process has died must not count as going.
            upkeep::settle(self).await?;
        }
        let (here, job_id) = (self.clone(), job_id.to_owned());
        self.store.write(move |tx| slots.enqueue(tx, &here, &job_id)).await.inspect(|_| self.wake_daemon())
    }

    async fn take_queued_run(&self, job_id: &str) -> Result<Option<Begun>, Error> {
        if self.daemon_is_up() {
            return Ok(None);
        }
        let (here, me, job_id) = (self.clone(), self.process_name().await?, job_id.to_owned());
        let take = move |tx: &Tx| {
            let next = taskflow_cron::start_next(tx, &job_id)?;
            next.map(|next| start::begin(tx, &here, &next, Starter::Foreground(&me))).transpose()
        };
        self.store.write(take).await
    }

    async fn change_session(&self, session: SessionId, change: SessionChange) -> Result<(), Error> {
        self.store.write(move |tx| change.apply(tx, &session)).await
    }

    async fn manage(&self, order: Order) -> Result<Managed, Error> {
        self.store.write(|tx| order.apply(tx)).await
    }

    async fn cancel(&self, flow_id: &str) -> Result<Flow, Error> {
        let id = flow_id.to_owned();
        self.store.write(move |tx| request_cancel(tx, &id)).await?;
        plain::cancel_within(self, flow_id).await?;
        let give_up = Instant::now() + CANCEL_PATIENCE;
        loop {
            let id = flow_id.to_owned();
            let read = move |tx: &Tx| Ok::<_, Error>((flows::get(tx, &id)?, claims::find(tx, &id)?));
            let (flow, claim) = self.store.read(read).await?;
            let Some(claim) = claim.filter(|_| Instant::now() < give_up) else { return Ok(flow) };
            if let Some(driver) = claim.live_driver(&self.home) {
                presence::wake(&self.home, driver, flow_id);
                tokio::time::sleep(CANCEL_POLL).await;
            } else {
                self.follow(flow_id, Arc::new(Unattended)).await?;
            }
        }
    }
}

impl Engine {
    /// Commits `change`, which gives the flow that it names something to do, and finds it a driver.
    pub(crate) async fn nudge<T: Send + 'static>(
        &self,
        caller: Caller,
        change: impl FnOnce(&Tx) -> Result<(String, T), Error> + Send + 'static,
    ) -> Result<(Onward, T), Error> {
        let me = if caller == Caller::Stays { Some(self.process_name().await?) } else { None };
        let home = self.home.clone();
        let commit = move |tx: &Tx| {
            let (flow_id, value) = change(tx)?;
            let claim = claims::find(tx, &flow_id)?;
            let driver = claim.as_ref().and_then(|claim| claim.live_driver(&home)).map(str::to_owned);
            let follow = match me.filter(|_| claim.is_some_and(|claim| !claim.detached)) {
                _ if driver.is_some() => false,
                Some(me) => claims::take(tx, &home, &flow_id, &me)?,
                None => claims::release(tx, &flow_id, Some(tx.now())).map(|()| false)?,
            };
            Ok::<_, Error>((Onward { flow_id, follow }, driver, value))
        };
        let (onward, driver, value) = self.store.write(commit).await?;
        if !onward.follow {
            presence::wake(&self.home, driver.as_deref().unwrap_or(presence::DAEMON), &onward.flow_id);
        }
        Ok((onward, value))
    }
}

/// Asks for any flow to be cancelled. For a workflow's, its driver or else the daemon must then be woken.
pub(crate) fn request_cancel(tx: &Tx, flow_id: &str) -> Result<Flow, Error> {
    if claims::find(tx, flow_id)?.is_none() {
        return Ok(flows::cancel(tx, flow_id)?);
    }
    gates::withdraw(tx, flow_id, None)?;
    claims::make_due(tx, flow_id)?;
    Ok(flows::request_cancel(tx, flow_id)?)
}

pub(crate) fn require_unfinished_workflow(tx: &Tx, flow_id: &str) -> Result<claims::Claim, Error> {
    let flow = flows::get(tx, flow_id)?;
    if flow.status.is_final() {
        return Err(FlowError::Finished(flow.into()).into());
    }
    claims::find(tx, flow_id)?.ok_or_else(|| crate::journal::not_a_workflow(flow_id))
}
