//! Starting queued runs, within the limit on concurrency.

use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::{Job, Overlap, Run, Trigger, jobs, runs};

/// A run that is now `running`. The caller creates its work in the same transaction, and then calls
/// [`runs::attach`].
#[derive(Debug, Clone, PartialEq)]
pub struct Start {
    pub job: Job,
    pub run: Run,
}

/// Starts queued runs, oldest first, until `concurrency` are running. One job gets at most half of the
/// places, so that a slow one starves no other.
pub fn start_queued(tx: &Tx, concurrency: u32) -> Result<Vec<Start>, StoreError> {
    let running = tx.one("SELECT count(*) FROM cron_runs WHERE state = 'running'", [], |row| row.get(0))?;
    let mut starts = Vec::new();
    let mut after = 0;
    for _ in running.unwrap_or(0)..concurrency {
        let next = tx.one(
            "SELECT id, job_id FROM cron_runs AS queued WHERE state = 'queued' AND id > ?1
               AND (SELECT count(*) FROM cron_runs WHERE job_id = queued.job_id AND ended_at IS NULL
                                                     AND state IN ('running', iif(queued.alone, 'waiting', '')))
                   < iif(alone, 1, ?2)
             ORDER BY id LIMIT 1",
            (after, concurrency.div_ceil(2)),
            |row| <(i64, String)>::try_from(row),
        )?;
        let Some((id, job_id)) = next else { break };
        after = id;
        if let Some(job) = jobs::usable(tx, &job_id)? {
            starts.extend(start(tx, job, id)?);
        }
    }
    Ok(starts)
}

/// Starts one job's oldest queued run whatever else is running, for a caller that works them off in turn.
pub fn start_next(tx: &Tx, job_id: &str) -> Result<Option<Start>, StoreError> {
    let sql =
        "SELECT id FROM cron_runs WHERE job_id = ?1 AND ended_at IS NULL AND state = 'queued' ORDER BY id";
    match tx.one(sql, [job_id], |row| row.get(0))?.zip(jobs::usable(tx, job_id)?) {
        Some((id, job)) => start(tx, job, id),
        None => Ok(None),
    }
}

/// Queues a run outside the schedule, for the present time, and gives its id. Gives `None` if one is queued
/// or running and the job does not allow overlap.
pub fn run_now(tx: &Tx, job: &Job) -> Result<Option<i64>, StoreError> {
    let (alone, load) = (job.spec.schedule.policy.overlap != Overlap::Allow, runs::load(tx, &job.id)?);
    if alone && load.going + load.queued > 0 {
        return Ok(None);
    }
    runs::enqueue(tx, job, Trigger::Manual, tx.now(), alone).map(Some)
}

fn start(tx: &Tx, job: Job, id: i64) -> Result<Option<Start>, StoreError> {
    tx.run("UPDATE cron_runs SET state = 'running', started_at = ?2 WHERE id = ?1", (id, Millis(tx.now())))?;
    Ok(runs::get(tx, id)?.map(|run| Start { job, run }))
}
