//! Starting, following and answering flows.

use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use serde_json::Value;
use taskflow_core::flows::{self, FlowStatus};
use taskflow_core::{Tx, id, tasks};
use taskflow_lobster::machine::Release;
use taskflow_runtime::backend::{Caller, Halt, Happening, Observer, Onward};
use taskflow_runtime::gates::{self, Gate, GateError, Ruling, Verdict};
use taskflow_runtime::messaging::Remedy;
use taskflow_runtime::{Backend, Definition, Engine, Error, Launch, journal, remote};
use temporalio_client::WorkflowExecuteUpdateOptions as UpdateOptions;

use super::{Temporal, mirror};
use crate::flow::{Carried, Decision, Entry, Flow, Phase, Remarks, Signal};
use crate::ledger::Scope;
use crate::refusals;
use crate::replica::Replica;
use crate::rows::Rows;

/// A follower looks often at first, and less as the flow goes on.
const SHORTEST_POLL: Duration = Duration::from_millis(10);
const LONGEST_POLL: Duration = Duration::from_millis(500);
/// How long a flow may stand still before its follower asks whether there is a worker.
const QUIET: Duration = Duration::from_secs(3);
const CANCEL_PATIENCE: Duration = Duration::from_secs(15);

impl Temporal {
    /// `inherited` is what the flow takes over from a failed one.
    pub(super) async fn launch(&self, launch: Launch, inherited: Vec<Arc<Entry>>) -> Result<Onward, Error> {
        refusals::check_launch(&self.engine.config, &launch)?;
        let (flow_id, detached) = (launch.facts.flow_id.clone(), launch.detached);
        let scope = self.hub.scope_of_flow(&launch.facts);
        let scope = Scope { subject: scope.subject.filter(|_| launch.facts.slot.is_some()), ..scope };
        let id = flow_id.clone();
        let history = self
            .change(scope, move |tx, _| launch.record(tx, None).and_then(|()| journal::read(tx, &id)))
            .await?;

        let flow = Carried::new(self.hub.opening(history.facts, history.start), inherited);
        let opening = Arc::clone(&flow.opening);
        if !self.hub.start(flow).await? {
            return Err(Error::refused(format_args!(
                "it was already retried, as flow {}",
                id::short(&flow_id)
            )));
        }
        self.engine.store.write(move |tx| mirror::open(tx, &opening)).await?;
        if detached && !self.hub.has_workers().await? {
            tracing::warn!("the flow waits: {}", self.no_worker());
        }
        Ok(self.onward(&flow_id, 0, if detached { Caller::Leaves } else { Caller::Stays }))
    }

    fn onward(&self, flow_id: &str, cursor: usize, caller: Caller) -> Onward {
        let follow = caller == Caller::Stays;
        if follow {
            self.cursors.lock().unwrap_or_else(PoisonError::into_inner).insert(flow_id.into(), cursor);
        }
        Onward { flow_id: flow_id.into(), follow }
    }

    fn no_worker(&self) -> crate::Error {
        crate::Error::NoWorker(self.hub.config.task_queue.clone())
    }

    pub(super) async fn watch(&self, flow_id: &str, observer: &dyn Observer) -> Result<Halt, crate::Error> {
        let mut cursor =
            self.cursors.lock().unwrap_or_else(PoisonError::into_inner).remove(flow_id).unwrap_or(0);
        let (began, mut mark, mut has_looked_for_workers) = (Instant::now(), None, false);
        loop {
            let standing = self.hub.standing(flow_id).await?;
            let new_mark = Some(standing.as_ref().map(|standing| standing.mark.clone()));
            if new_mark != mark {
                match self.look_at(flow_id, standing, cursor).await {
                    Ok(sight) => {
                        let happenings = sight.entries.iter().flat_map(|entry| entry.happenings());
                        happenings.for_each(|happening| observer.observe(happening));
                        (cursor, mark) = (cursor + sight.entries.len(), new_mark);
                        if sight.phase != Phase::Going {
                            return self.halt(flow_id).await;
                        }
                    }
                    Err(crate::Error::NoWorker(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            if began.elapsed() > QUIET
                && !std::mem::replace(&mut has_looked_for_workers, true)
                && !self.hub.has_workers().await?
            {
                observer.observe(Happening::Warned(format!("the flow waits: {}", self.no_worker())));
            }
            tokio::time::sleep((began.elapsed() / 10).clamp(SHORTEST_POLL, LONGEST_POLL)).await;
        }
    }

    async fn look_again(&self, flow_id: &str) -> Result<Phase, Error> {
        Ok(self.look_at(flow_id, self.hub.standing(flow_id).await?, usize::MAX).await?.phase)
    }

    async fn find_gate(&self, verdict: &Verdict) -> Result<Option<Gate>, Error> {
        let gate = verdict.gate.clone();
        Ok(self.engine.store.read(move |tx| gates::find(tx, &gate)).await?)
    }

    /// The workflow has the last word. The copy is asked too, since its refusals are typed.
    pub(super) async fn close_gate(&self, verdict: Verdict, caller: Caller) -> Result<(Gate, Onward), Error> {
        if self.find_gate(&verdict).await?.is_none() {
            self.records().await?;
        }
        let unknown = || verdict.gate.unknown();
        let gate = self.find_gate(&verdict).await?.ok_or_else(unknown)?;
        let flow = self.hub.flow(&gate.flow_id);
        let decision = Decision { key: gate.key.clone(), verdict: verdict.clone() };
        let decided =
            self.hub.update(flow.execute_update(Flow::decide, decision, UpdateOptions::default())).await;
        if let Err(error @ crate::Error::NoWorker(_)) = decided {
            return Err(error.into());
        }
        self.look_again(&gate.flow_id).await?;
        let gate = self.find_gate(&verdict).await?.ok_or_else(unknown)?;
        match decided {
            Ok(_) if gate.ruling == Some(Ruling::EXPIRED) => Err(GateError::Closed(gate.into()).into()),
            Ok(cursor) => Ok((gate.clone(), self.onward(&gate.flow_id, cursor, caller))),
            Err(refusal) => Err(verdict.ruling(&gate).map_or_else(Into::into, |_| refusal.into())),
        }
    }

    async fn require_unfinished(&self, flow_id: &str) -> Result<(), Error> {
        let id = flow_id.to_owned();
        self.engine.store.read(move |tx| remote::require_unfinished(tx, &id)).await
    }

    pub(super) async fn send_event(
        &self,
        flow_id: &str,
        event: &str,
        data: Value,
        caller: Caller,
    ) -> Result<Onward, Error> {
        remote::admit_event(flow_id, &data, 0)?;
        self.require_unfinished(flow_id).await?;
        let (flow, signal) = (self.hub.flow(flow_id), Signal { event: event.into(), data });
        let cursor =
            self.hub.update(flow.execute_update(Flow::signal, signal, UpdateOptions::default())).await?;
        Ok(self.onward(flow_id, cursor, caller))
    }

    pub(super) async fn go_on_with(
        &self,
        flow_id: &str,
        release: Release,
        caller: Caller,
    ) -> Result<Onward, Error> {
        let id = flow_id.to_owned();
        let read = move |tx: &Tx| {
            remote::require_unretried(tx, &id)?;
            Ok::<_, Error>((flows::get(tx, &id)?, journal::read(tx, &id)?))
        };
        let (record, history) = self.engine.store.read(read).await?;
        if record.status != FlowStatus::Failed {
            self.require_unfinished(flow_id).await?;
            let flow = self.hub.flow(flow_id);
            let cursor = self
                .hub
                .update(flow.execute_update(Flow::release, release, UpdateOptions::default()))
                .await?;
            return Ok(self.onward(flow_id, cursor, caller));
        }
        let definition = Arc::new(Definition::compile(&history.start.source)?);
        let mut launch = Launch {
            detached: caller == Caller::Leaves,
            ..remote::successor(&self.engine, history, definition, release)
        };
        launch.facts.flow_id = successor_id(flow_id);
        let failed = Replica::fetch(&self.hub, flow_id).await?;
        let remarks = Remarks {
            said: Vec::new(),
            parcels: failed.entries.iter().flat_map(|entry| entry.remarks.parcels.clone()).collect(),
            mail: Rows::default().changes_to(&failed.mail),
        };
        let inherited = Entry { at: launch.start.at, remarks, ..Entry::default() };
        self.launch(launch, vec![Arc::new(inherited)]).await
    }

    pub(super) async fn stop(&self, flow_id: &str) -> Result<flows::Flow, Error> {
        self.require_unfinished(flow_id).await?;
        self.hub.cancel(flow_id).await?;
        let ended = async {
            while self.look_again(flow_id).await.ok() != Some(Phase::Over) {
                tokio::time::sleep(SHORTEST_POLL * 5).await;
            }
        };
        let _ = tokio::time::timeout(CANCEL_PATIENCE, ended).await;
        let id = flow_id.to_owned();
        Ok(self.engine.store.read(move |tx| flows::get(tx, &id)).await?)
    }

    pub(super) async fn apply_remedy(&self, id: String, remedy: Remedy) -> Result<(String, bool), Error> {
        let named = id.clone();
        let find_flow = move |tx: &Tx| match tasks::lookup(tx, &named) {
            Ok(task) => Ok(task.parent_flow_id.unwrap_or_default()),
            Err(_) => flows::lookup(tx, &named).map(|flow| flow.flow_id),
        };
        let flow_id = self.records().await?.read(find_flow).await?;
        let mut replica = Replica::fetch(&self.hub, &flow_id).await?;
        let scratch = replica.records(&self.engine, replica.entries.len()).await?;
        let scope = self.hub.scope_of_flow(&replica.opening.facts);
        let apply = move |tx: &Tx, _: &Engine| remedy.apply(tx, &id);
        let (outcome, mail) = self.hub.transact(&scratch, &scope, &id::new(), apply).await?;
        if !mail.is_empty() {
            let flow = self.hub.flow(&flow_id);
            self.hub.update(flow.execute_update(Flow::amend, mail, UpdateOptions::default())).await?;
        }
        Ok(outcome)
    }
}

/// It follows from the failed flow's id, so Temporal takes only one of two retries that race.
fn successor_id(failed: &str) -> String {
    let mut id = id::digest(failed).split_off(32);
    for place in [20, 16, 12, 8] {
        id.insert(place, '-');
    }
    id
}
