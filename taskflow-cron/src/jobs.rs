//! The table of jobs.

use std::path::PathBuf;

use rusqlite::Row;
use taskflow_core::store::sql::{Json, Millis};
use taskflow_core::{StoreError, Tx, id};

use crate::claim::{advance, close_schedule};
use crate::{Job, JobSpec, runs};

const SELECT: &str = "SELECT id, spec, enabled, problem, failures, next_slot, created_at, updated_at, since,
                             handled_through FROM cron_jobs";

fn read(row: &Row) -> rusqlite::Result<Job> {
    let time = |column: usize| row.get(column).map(|Millis(time)| time);
    Ok(Job {
        id: row.get(0)?,
        spec: row.get::<_, Json<_>>(1)?.0,
        enabled: row.get(2)?,
        problem: row.get(3)?,
        failures: row.get(4)?,
        next_slot: row.get::<_, Option<Millis>>(5)?.map(|slot| slot.0),
        created_at: time(6)?,
        updated_at: time(7)?,
        since: time(8)?,
        handled_through: time(9)?,
    })
}

pub fn get(tx: &Tx, id: &str) -> Result<Option<Job>, StoreError> {
    tx.one(&format!("{SELECT} WHERE id = ?1"), [id], read)
}

/// Like [`get`], but a row that can no longer be read is switched off, so that it stops no other job.
pub(crate) fn usable(tx: &Tx, id: &str) -> Result<Option<Job>, StoreError> {
    match tx.one(&format!("{SELECT} WHERE id = ?1"), [id], |row| Ok(read(row)))?.transpose() {
        Ok(job) => Ok(job),
        Err(error) => {
            let problem = format!("the job cannot be read: {error}");
            let sql = "UPDATE cron_jobs SET enabled = 0, next_slot = NULL, wake_at = NULL, problem = ?2 WHERE id = ?1";
            tx.run(sql, (id, &problem))?;
            runs::skip_queued(tx, id, &problem).map(|()| None)
        }
    }
}

pub fn declared(tx: &Tx, key: &str) -> Result<Option<Job>, StoreError> {
    tx.one(&format!("{SELECT} WHERE declaration_key = ?1"), [key], read)
}

/// The jobs that someone may mean by `text`: those of that id or name, or else those whose id starts so.
pub fn find(tx: &Tx, text: &str) -> Result<Vec<Job>, StoreError> {
    let exact = tx.all(&format!("{SELECT} WHERE id = ?1 OR name = ?1 COLLATE NOCASE"), [text], read)?;
    if !exact.is_empty() || text.is_empty() {
        return Ok(exact);
    }
    tx.all(&format!("{SELECT} WHERE id > ?1 AND id < ?1 || '~'"), [text], read)
}

/// Soonest first.
pub fn list(tx: &Tx) -> Result<Vec<Job>, StoreError> {
    tx.all(&format!("{SELECT} ORDER BY wake_at NULLS LAST, name"), [], read)
}

/// The folder and the file of each job that a served folder declares.
pub fn served(tx: &Tx) -> Result<Vec<(PathBuf, PathBuf)>, StoreError> {
    let sql =
        "SELECT spec ->> 'folder' AS folder, spec ->> '$.payload.path' FROM cron_jobs WHERE folder NOT NULL";
    tx.all(sql, [], |row| row.try_into().map(|(folder, file): (String, String)| (folder.into(), file.into())))
}

/// Adds a job, whose slots start now.
pub fn add(tx: &Tx, spec: JobSpec, enabled: bool) -> Result<Job, StoreError> {
    add_as(tx, id::new(), spec, enabled)
}

/// Like [`add`], for a job that has an id from elsewhere.
pub fn add_as(tx: &Tx, id: String, spec: JobSpec, enabled: bool) -> Result<Job, StoreError> {
    let now = tx.now();
    tx.run(
        "INSERT INTO cron_jobs (id, name, declaration_key, enabled, spec, since, handled_through, created_at, updated_at)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?6, ?6)",
        (&id, &spec.name, &spec.declaration_key, enabled, Json(&spec), Millis(now)),
    )?;
    let mut job = Job {
        id,
        spec,
        enabled,
        problem: None,
        failures: 0,
        next_slot: None,
        created_at: now,
        updated_at: now,
        since: now,
        handled_through: now,
    };
    advance(tx, &mut job)?;
    Ok(job)
}

/// Changes a job. A new timing applies from now; under the same one, no slot moves.
pub fn update(tx: &Tx, job: &mut Job, mut spec: JobSpec) -> Result<(), StoreError> {
    spec.schedule.timing.keep_anchor(&job.spec.schedule.timing);
    if spec == job.spec {
        return Ok(());
    }
    if spec.schedule.timing != job.spec.schedule.timing {
        close_schedule(tx, job, "the schedule was changed before a scheduler reached it")?;
    }
    job.spec = spec;
    save(tx, job)
}

/// A disabled job has no slots, so enabling it catches nothing up.
pub fn set_enabled(tx: &Tx, job: &mut Job, enabled: bool) -> Result<(), StoreError> {
    if job.enabled == enabled {
        return Ok(());
    }
    withdraw(tx, job, "the job was disabled before it started")?;
    job.enabled = enabled;
    save(tx, job)
}

/// Removes a job. Its history stays, and its started runs go on.
pub fn remove(tx: &Tx, mut job: Job) -> Result<(), StoreError> {
    withdraw(tx, &mut job, "the job was removed before it started")?;
    runs::skip_queued(tx, &job.id, "the job was removed before it started")?;
    tx.run("DELETE FROM cron_jobs WHERE id = ?1", [&job.id]).map(drop)
}

fn withdraw(tx: &Tx, job: &mut Job, reason: &str) -> Result<(), StoreError> {
    if job.enabled {
        runs::skip_queued(tx, &job.id, reason)?;
    }
    close_schedule(tx, job, reason)
}

fn save(tx: &Tx, job: &mut Job) -> Result<(), StoreError> {
    job.updated_at = tx.now();
    tx.run(
        "UPDATE cron_jobs SET name = ?2, declaration_key = ?3, enabled = ?4, spec = ?5, updated_at = ?6 WHERE id = ?1",
        (&job.id, &job.spec.name, &job.spec.declaration_key, job.enabled, Json(&job.spec), Millis(tx.now())),
    )?;
    advance(tx, job)
}

/// Records why the job's workflow cannot be loaded, or that it can, and says whether that is news.
pub fn set_problem(tx: &Tx, id: &str, problem: Option<&str>) -> Result<bool, StoreError> {
    Ok(tx.run("UPDATE cron_jobs SET problem = ?2 WHERE id = ?1 AND problem IS NOT ?2", (id, problem))? > 0)
}
