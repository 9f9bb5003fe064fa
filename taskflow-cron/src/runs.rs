//! The table of runs: every slot's record, and each job's history.

use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::Row;
use rusqlite::types::Type;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::plan::Load;
use crate::{Job, Run, RunState, Slots, Trigger, jobs};

const MOST_PER_JOB: u32 = 2000;

const SELECT: &str = "SELECT id, job_id, job_name, origin, slot, slots, last_slot, state, reason, summary,
                             work_id, started_at, ended_at FROM cron_runs";

fn word<T: FromStr<Err = strum::ParseError>>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let word = row.get_ref(column)?.as_str()?.parse::<T>();
    word.map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

fn read(row: &Row) -> rusqlite::Result<Run> {
    let optional_time = |column: usize| row.get(column).map(|time: Option<Millis>| time.map(|time| time.0));
    Ok(Run {
        id: row.get(0)?,
        job_id: row.get(1)?,
        job_name: row.get(2)?,
        trigger: word(row, 3)?,
        slot: row.get::<_, Millis>(4)?.0,
        slots: row.get::<_, i64>(5)?.unsigned_abs(),
        last_slot: row.get::<_, Millis>(6)?.0,
        state: word(row, 7)?,
        reason: row.get(8)?,
        summary: row.get(9)?,
        work_id: row.get(10)?,
        started_at: optional_time(11)?,
        ended_at: optional_time(12)?,
    })
}

pub fn get(tx: &Tx, id: i64) -> Result<Option<Run>, StoreError> {
    tx.one(&format!("{SELECT} WHERE id = ?1"), [id], read)
}

/// The run that a flow or task belongs to.
pub fn of_work(tx: &Tx, work_id: &str) -> Result<Option<Run>, StoreError> {
    tx.one(&format!("{SELECT} WHERE work_id = ?1"), [work_id], read)
}

/// Newest first.
pub fn history(tx: &Tx, job_id: &str) -> Result<Vec<Run>, StoreError> {
    tx.all(&format!("{SELECT} WHERE job_id = ?1 ORDER BY id DESC"), [job_id], read)
}

/// The id of the latest job on record that has this name, or whose id starts so. It may have been removed.
pub fn former_job(tx: &Tx, text: &str) -> Result<Option<String>, StoreError> {
    let sql = "SELECT job_id FROM cron_runs WHERE ?1 != '' AND (job_name = ?1 COLLATE NOCASE OR instr(job_id, ?1) = 1)
               ORDER BY id DESC LIMIT 1";
    tx.one(sql, [text], |row| row.get(0))
}

/// The newest `most` records that have ended, newest first.
pub fn latest_ended(tx: &Tx, job_id: &str, most: u32) -> Result<Vec<Run>, StoreError> {
    let sql = format!("{SELECT} WHERE job_id = ?1 AND ended_at NOT NULL ORDER BY id DESC LIMIT ?2");
    tx.all(&sql, (job_id, most), read)
}

/// When the newest run that succeeded ended.
pub fn last_success(tx: &Tx, job_id: &str) -> Result<Option<Timestamp>, StoreError> {
    let sql = "SELECT ended_at FROM cron_runs WHERE job_id = ?1 AND state = 'ok' ORDER BY id DESC LIMIT 1";
    tx.one(sql, [job_id], |row| row.get(0).map(|Millis(time)| time))
}

/// The runs that are queued, running or parked.
pub fn open(tx: &Tx, job_id: &str) -> Result<Vec<Run>, StoreError> {
    tx.all(&format!("{SELECT} WHERE job_id = ?1 AND ended_at IS NULL"), [job_id], read)
}

/// Whether a run of any job waits for its turn.
pub fn any_queued(tx: &Tx) -> Result<bool, StoreError> {
    Ok(tx.one("SELECT 1 FROM cron_runs WHERE state = 'queued'", [], |_| Ok(()))?.is_some())
}

/// How many of the job's recorded slots and runs ended in each way.
pub fn outcomes(tx: &Tx, job_id: &str) -> Result<Vec<(RunState, i64)>, StoreError> {
    let sql =
        "SELECT state, sum(slots) FROM cron_runs WHERE job_id = ?1 AND ended_at NOT NULL GROUP BY state";
    tx.all(sql, [job_id], |row| Ok((word(row, 0)?, row.get(1)?)))
}

/// The records of the slots in a range, newest first.
pub(crate) fn covering(
    tx: &Tx,
    job_id: &str,
    from: Timestamp,
    to: Timestamp,
) -> Result<Vec<Run>, StoreError> {
    tx.all(
        &format!("{SELECT} WHERE job_id = ?1 AND last_slot >= ?2 AND slot <= ?3 ORDER BY id DESC"),
        (job_id, Millis(from), Millis(to)),
        read,
    )
}

pub(crate) fn load(tx: &Tx, job_id: &str) -> Result<Load, StoreError> {
    let sql = "SELECT state FROM cron_runs WHERE job_id = ?1 AND ended_at IS NULL";
    let states = tx.all(sql, [job_id], |row| word::<RunState>(row, 0))?;
    let count = |wanted| states.iter().filter(|&&state| state == wanted).count();
    Ok(Load {
        queued: count(RunState::Queued),
        going: count(RunState::Running) + count(RunState::Waiting),
        at_gate: count(RunState::AtGate),
    })
}

pub(crate) fn enqueue(
    tx: &Tx,
    job: &Job,
    trigger: Trigger,
    slot: Timestamp,
    alone: bool,
) -> Result<i64, StoreError> {
    tx.run(
        "INSERT INTO cron_runs (job_id, job_name, origin, slot, last_slot, slots, state, alone)
         VALUES (?1, ?2, ?3, ?4, ?4, 1, 'queued', ?5)",
        (&job.id, &job.spec.name, <&str>::from(trigger), Millis(slot), alone),
    )?;
    Ok(tx.last_insert_rowid())
}

/// Records slots that will not run.
pub(crate) fn pass_over(
    tx: &Tx,
    job: &Job,
    slots: Slots,
    state: RunState,
    reason: &str,
) -> Result<(), StoreError> {
    let (first, last, count) = (Millis(slots.first), Millis(slots.last), slots.count.cast_signed());
    tx.run(
        "INSERT INTO cron_runs (job_id, job_name, origin, slot, last_slot, slots, state, alone, reason, ended_at)
         VALUES (?1, ?2, 'schedule', ?3, ?4, ?5, ?6, 0, ?7, ?8)",
        (&job.id, &job.spec.name, first, last, count, <&str>::from(state), reason, Millis(tx.now())),
    )?;
    Ok(())
}

pub(crate) fn skip_queued(tx: &Tx, job_id: &str, reason: &str) -> Result<(), StoreError> {
    let sql = "UPDATE cron_runs SET state = 'skipped', reason = ?2, ended_at = ?3
               WHERE job_id = ?1 AND ended_at IS NULL AND state = 'queued'";
    tx.run(sql, (job_id, reason, Millis(tx.now()))).map(drop)
}

/// Names the flow or task that does a started run's work.
pub fn attach(tx: &Tx, id: i64, work_id: &str) -> Result<(), StoreError> {
    tx.run("UPDATE cron_runs SET work_id = ?2 WHERE id = ?1", (id, work_id)).map(drop)
}

pub fn set_summary(tx: &Tx, id: i64, summary: &str) -> Result<(), StoreError> {
    tx.run("UPDATE cron_runs SET summary = ?2 WHERE id = ?1", (id, summary)).map(drop)
}

/// Follows a started run as it parks, goes on, ends or is retried.
pub fn set_state(tx: &Tx, run: &Run, state: RunState, reason: Option<&str>) -> Result<(), StoreError> {
    tx.run(
        "UPDATE cron_runs SET state = ?2, reason = ?3, ended_at = ?4 WHERE id = ?1",
        (run.id, <&str>::from(state), reason, state.has_ended().then(|| Millis(tx.now()))),
    )?;
    match state {
        RunState::Error => {
            tx.run("UPDATE cron_jobs SET failures = failures + 1 WHERE id = ?1", [&run.job_id]).map(drop)
        }
        RunState::Ok => succeeded(tx, &run.job_id),
        _ => Ok(()),
    }
}

fn succeeded(tx: &Tx, job_id: &str) -> Result<(), StoreError> {
    tx.run("UPDATE cron_jobs SET failures = 0 WHERE id = ?1 AND failures > 0", [job_id])?;
    let spent = "SELECT 1 FROM cron_jobs WHERE id = ?1 AND enabled AND next_slot IS NULL AND spec ->> 'deleteAfterRun'";
    if tx.one(spent, [job_id], |_| Ok(()))?.is_some()
        && let Some(job) = jobs::get(tx, job_id)?
    {
        jobs::remove(tx, job)?;
    }
    Ok(())
}

/// Deletes records that ended before `before`, and all but each job's newest 2,000, and counts them. A job
/// always keeps its last record.
pub fn prune(tx: &Tx, before: Timestamp) -> Result<usize, StoreError> {
    let pruned = tx.all(
        "DELETE FROM cron_runs WHERE id IN (
            SELECT run.id
            FROM (SELECT id, job_id, last_slot, ended_at,
                         row_number() OVER (PARTITION BY job_id ORDER BY id DESC) AS age
                  FROM cron_runs WHERE ended_at NOT NULL) AS run
            LEFT JOIN cron_jobs AS job ON job.id = run.job_id
            WHERE (ended_at < ?1 OR age > ?2) AND (job.id IS NULL OR age > 1 AND last_slot <= ?3))
         RETURNING job_id, last_slot",
        (Millis(before), MOST_PER_JOB, Millis(tx.now())),
        |row| <(String, i64)>::try_from(row),
    )?;
    // With its record gone, only this keeps a slot from running again if the clock is set back.
    for (job_id, slot) in &pruned {
        tx.run(
            "UPDATE cron_jobs SET since = min(?2, handled_through) WHERE id = ?1 AND since < ?2",
            (job_id, slot),
        )?;
    }
    Ok(pruned.len())
}
