//! The [`Backend`] that keeps its flows in Temporal.

mod flows;
mod jobs;
mod mirror;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use async_trait::async_trait;
use serde_json::Value;
use taskflow_core::flows::Flow;
use taskflow_core::{Store, StoreError, Tx, id};
use taskflow_lobster::machine::Release;
use taskflow_runtime::backend::{Caller, Halt, Observer, Onward};
use taskflow_runtime::gates::{Gate, Verdict};
use taskflow_runtime::jobs::{Begun, Changed, FileChange, JobChange, Slots};
use taskflow_runtime::managed::{Managed, Order};
use taskflow_runtime::memory::SessionChange;
use taskflow_runtime::messaging::Remedy;
use taskflow_runtime::{Backend, Engine, Error, Launch};
use taskflow_session::SessionId;

use crate::hub::Hub;
use crate::ledger::Scope;

pub struct Temporal {
    /// Its store is the copy.
    engine: Engine,
    hub: Hub,
    /// When the latest sync began. It is held during one.
    synced: tokio::sync::Mutex<Option<Instant>>,
    /// For each flow that the caller is about to follow, the first entry that it has not been told of.
    cursors: Mutex<HashMap<String, usize>>,
}

impl Temporal {
    /// Connects to the server that `engine` is configured for.
    pub async fn connect(engine: Engine) -> Result<Self, Error> {
        let hub = Hub::connect(&engine).await?;
        engine.store.administer(|tx| tx.execute_batch(mirror::TABLES).map_err(StoreError::from)).await?;
        Ok(Self { engine, hub, synced: None.into(), cursors: Mutex::default() })
    }

    fn scratch(&self) -> Result<Engine, Error> {
        self.engine.scratch(self.engine.home.clone(), self.engine.env.clone(), None)
    }

    /// Commits `change` to the ledgers of `scope`.
    async fn change<T: Send + 'static>(
        &self,
        scope: Scope,
        change: impl FnOnce(&Tx, &Engine) -> Result<T, Error> + Clone + Send + 'static,
    ) -> Result<T, Error> {
        let (value, _) = self.hub.transact(&self.scratch()?, &scope, &id::new(), change).await?;
        self.expect(scope).await?;
        Ok(value)
    }
}

#[async_trait]
impl Backend for Temporal {
    fn engine(&self) -> &Engine {
        &self.engine
    }

    async fn is_attended(&self) -> Result<bool, Error> {
        Ok(self.hub.has_workers().await?)
    }

    /// Callers that come together share a sync.
    async fn records(&self) -> Result<Store, Error> {
        let asked = Instant::now();
        let mut synced = self.synced.lock().await;
        if synced.is_none_or(|began| began < asked) {
            let began = Instant::now();
            self.sync().await?;
            *synced = Some(began);
        }
        Ok(self.engine.store.clone())
    }

    async fn start(&self, launch: Launch) -> Result<Onward, Error> {
        self.launch(launch, Vec::new()).await
    }

    async fn follow(&self, flow_id: &str, observer: Arc<dyn Observer>) -> Result<Halt, Error> {
        Ok(self.watch(flow_id, &*observer).await?)
    }

    async fn decide(&self, verdict: Verdict, caller: Caller) -> Result<(Gate, Onward), Error> {
        self.close_gate(verdict, caller).await
    }

    async fn signal(&self, flow_id: &str, event: &str, data: Value, caller: Caller) -> Result<Onward, Error> {
        self.send_event(flow_id, event, data, caller).await
    }

    async fn retry(&self, flow_id: &str, release: Release, caller: Caller) -> Result<Onward, Error> {
        Box::pin(self.go_on_with(flow_id, release, caller)).await
    }

    async fn cancel(&self, flow_id: &str) -> Result<Flow, Error> {
        self.stop(flow_id).await
    }

    async fn amend_deliveries(&self, id: &str, remedy: Remedy) -> Result<(String, bool), Error> {
        self.apply_remedy(id.into(), remedy).await
    }

    async fn change_job(&self, change: JobChange) -> Result<Changed, Error> {
        self.apply_job_change(change).await
    }

    async fn change_files(&self, changes: Vec<FileChange>) -> Result<(), Error> {
        for change in changes {
            self.apply_file_change(change).await?;
        }
        Ok(())
    }

    async fn run_job(&self, job_id: &str, slots: Slots) -> Result<Vec<i64>, Error> {
        let id = job_id.to_owned();
        self.change(self.hub.scope_of_job(job_id), move |tx, engine| slots.enqueue(tx, engine, &id)).await
    }

    async fn take_queued_run(&self, _job_id: &str) -> Result<Option<Begun>, Error> {
        Ok(None)
    }

    async fn change_session(&self, session: SessionId, change: SessionChange) -> Result<(), Error> {
        self.change(self.hub.scope_of_session(&session), move |tx, _| change.apply(tx, &session)).await
    }

    async fn manage(&self, _order: Order) -> Result<Managed, Error> {
        Err(taskflow_runtime::remote::meaningless("a flow with an outside controller"))
    }
}
