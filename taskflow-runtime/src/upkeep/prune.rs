//! Records that are past keeping.

use std::time::Duration;

use taskflow_core::maintenance::Expired;
use taskflow_core::{StoreError, Tx};
use taskflow_delivery::outbox;

use super::{RetentionConfig, Upkeep, files};
use crate::{Engine, Error, gates};

/// Flows to a transaction: few enough that no running flow waits long for its commit.
const BATCH: u32 = 200;
/// Between transactions. A process that waits for the lock tries every 100 ms, and must find it free.
const BREATHER: Duration = Duration::from_millis(110);

pub(super) async fn preview(engine: &Engine, upkeep: &mut Upkeep) -> Result<(), Error> {
    let keep = engine.config.retention;
    let count = move |tx: &Tx| {
        let expired = Expired::find(tx, keep.flows, u32::MAX)?;
        Ok::<_, StoreError>((expired.flows.len(), expired.task_count(tx)?))
    };
    (upkeep.task_flows.pruned, upkeep.tasks.pruned) = engine.store.read(count).await?;
    // The layers count their records by deleting them, so that is done and undone.
    let rehearse = move |tx: &Tx| {
        tx.run("SAVEPOINT rehearsal", [])?;
        let count = prune_records(tx, keep)?;
        tx.run("ROLLBACK TO rehearsal", []).map(|_| count)
    };
    upkeep.records.pruned = engine.store.write(rehearse).await?;
    Ok(())
}

pub(super) async fn apply(engine: &Engine, upkeep: &mut Upkeep) -> Result<(), Error> {
    let keep = engine.config.retention;
    let prune_batch = move |tx: &Tx| {
        let expired = Expired::find(tx, keep.flows, BATCH)?;
        let is_last = expired.flows.len().max(expired.lone_tasks.len()) < BATCH as usize;
        let counts = (expired.flows.len(), expired.task_count(tx)?, is_last);
        expired.delete(tx).map(|()| counts)
    };
    loop {
        let (flows, tasks, is_last) = engine.store.write(prune_batch).await?;
        upkeep.task_flows.pruned += flows;
        upkeep.tasks.pruned += tasks;
        if is_last {
            break;
        }
        tokio::time::sleep(BREATHER).await;
    }
    upkeep.records.pruned = engine.store.write(move |tx| prune_records(tx, keep)).await?;
    files::remove_dead_pipes(&engine.home)?;
    files::remove_ownerless(engine).await
}

fn prune_records(tx: &Tx, keep: RetentionConfig) -> Result<usize, StoreError> {
    let before = keep.records.max(keep.flows).before(tx.now());
    Ok(gates::prune(tx, before)? + outbox::prune(tx, before)? + taskflow_cron::runs::prune(tx, before)?)
}
