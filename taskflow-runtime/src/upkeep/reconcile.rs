//! Work whose process has died.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use taskflow_core::Tx;
use taskflow_core::flows::{self, Change, Flow, FlowStatus};
use taskflow_core::id::short;
use taskflow_core::maintenance::Abandoned;
use taskflow_core::tasks::{self, Task};
use tokio::task::JoinSet;

use super::Upkeep;
use crate::backend::{Backend, Unattended};
use crate::launch::CONTROLLER;
use crate::lifecycle::Lifecycle;
use crate::plain::{self, Assignment, Restart};
use crate::{Engine, Error, claims, journal, presence};

/// How long to wait for what was taken up. A command that runs longer is seen out by whoever stays.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Leftovers {
    /// What can only be ended.
    abandoned: Abandoned,
    /// Plain tasks, whose commands may still be running.
    orphans: Vec<Task>,
    /// Foreground runs, which only a person can continue.
    stranded: Vec<Flow>,
    /// Workflows that are to be cancelled, and have no driver to do it.
    cancelled: Vec<String>,
}

impl Leftovers {
    fn find(tx: &Tx, engine: &Engine) -> Result<Self, Error> {
        let mut abandoned = Abandoned::find(tx, CONTROLLER, |owner| presence::is_alive(&engine.home, owner))?;
        let orphans = abandoned.tasks.extract_if(.., |(task, _)| Assignment::of(task).is_some());
        let orphans = orphans.map(|(task, _)| task).collect();
        let mut found = Self { abandoned, orphans, ..Self::default() };

        let sql = "SELECT flow_id FROM claims JOIN flow_runs USING (flow_id)
                   WHERE driver IS NOT NULL OR cancel_requested_at IS NOT NULL";
        for flow_id in tx.all(sql, [], |row| row.get::<_, String>(0))? {
            let claim = claims::find(tx, &flow_id)?.filter(|claim| claim.live_driver(&engine.home).is_none());
            let Some(claim) = claim else { continue };
            let flow = flows::get(tx, &flow_id)?;
            if flow.cancel_requested_at.is_some() {
                found.cancelled.push(flow_id);
            } else if !claim.detached && flow.status != FlowStatus::Blocked {
                found.stranded.push(flow);
            }
        }
        Ok(found)
    }

    /// Does what needs nothing but the database.
    fn settle(&self, tx: &Tx, engine: &Engine) -> Result<(), Error> {
        self.abandoned.end(tx)?;
        self.stranded.iter().try_for_each(|flow| block(tx, engine, flow))
    }

    fn count(&self, upkeep: &mut Upkeep) {
        upkeep.tasks.reconciled = self.abandoned.tasks.len();
        upkeep.tasks.recovered = self.orphans.len();
        upkeep.task_flows.reconciled =
            self.abandoned.cancels.len() + self.stranded.len() + self.cancelled.len();
    }
}

/// Not `lost`, which is final: the flow's finished steps are safe, and a retry goes on from them.
fn block(tx: &Tx, engine: &Engine, flow: &Flow) -> Result<(), Error> {
    let id = &flow.flow_id;
    let reason = format!("the process that ran it died; `taskflow flow retry {}` continues it", short(id));
    let begun = tasks::active_in(tx, id)?.pop().map(|task| task.task_id);
    let change = begun.into_iter().fold(Change::block().because(reason), Change::by_task);
    let blocked = flows::update(tx, id, flow.revision, change)?;
    match journal::facts(tx, id)? {
        Some(facts) => Lifecycle { tx, engine, facts: &facts }.status_changed(&blocked),
        None => Ok(()),
    }
}

pub(super) async fn preview(engine: &Engine, upkeep: &mut Upkeep) -> Result<(), Error> {
    let here = engine.clone();
    engine.store.read(move |tx| Leftovers::find(tx, &here)).await?.count(upkeep);
    Ok(())
}

pub(super) async fn apply(engine: &Engine, restart: Restart, upkeep: &mut Upkeep) -> Result<(), Error> {
    let here = engine.clone();
    let settle = move |tx: &Tx| {
        let found = Leftovers::find(tx, &here)?;
        found.settle(tx, &here).map(|()| found)
    };
    let found = engine.store.write(settle).await?;
    found.count(upkeep);

    let mut taken_up = JoinSet::new();
    for task in found.orphans {
        taken_up.spawn(logged(plain::recover(engine.clone(), task.task_id, restart)));
    }
    for flow_id in found.cancelled {
        let engine = engine.clone();
        taken_up.spawn(logged(async move { engine.follow(&flow_id, Arc::new(Unattended)).await.map(drop) }));
    }
    let _ = tokio::time::timeout(PATIENCE, async { while taken_up.join_next().await.is_some() {} }).await;
    taken_up.detach_all();
    if !found.stranded.is_empty() {
        engine.flush_outbox().await;
    }
    sweep_ledgers(engine).await
}

/// A ticket is a task's id. Ledgers are listed under the write lock, so that no task begins unseen meanwhile.
async fn sweep_ledgers(engine: &Engine) -> Result<(), Error> {
    let here = engine.clone();
    let sweep = move |tx: &Tx| {
        let active: HashSet<_> = tasks::active(tx)?.into_iter().map(|task| task.task_id).collect();
        here.supervisor.sweep(|ticket| active.contains(ticket)).map_err(Error::io("tidy", &here.home.run()))
    };
    engine.store.write(sweep).await
}

async fn logged(work: impl Future<Output = Result<(), Error>>) {
    if let Err(error) = work.await {
        tracing::error!("cannot take up what a dead process left: {error}");
    }
}
