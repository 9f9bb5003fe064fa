//! Giving every due slot its record.

use jiff::Timestamp;
use taskflow_core::store::sql::Millis;
use taskflow_core::{StoreError, Tx};

use crate::plan::{Admission, INSTANT, Obstacle, Progress, admit};
use crate::{CatchUp, Job, Overlap, Policy, RunState, Slots, Trigger, jobs, runs};

/// What the caller must act on, in the transaction of the claim.
#[derive(Debug, Clone, PartialEq)]
pub enum Notice {
    Missed {
        slots: Slots,
        reason: String,
    },
    /// A slot was skipped because the job has [`MOST_GATES`](crate::MOST_GATES) unanswered gates.
    TooManyGates,
    /// A new slot replaces this flow or task, and starts once it has stopped.
    Cancel {
        work_id: String,
    },
}

const AHEAD_OF_THE_CLOCK: &str =
    "SELECT id FROM cron_jobs WHERE handled_through > ?1 AND handled_through > since AND enabled";

/// When [`claim`] next has something to do.
pub fn next_wake(tx: &Tx) -> Result<Option<Timestamp>, StoreError> {
    if tx.one(AHEAD_OF_THE_CLOCK, [Millis(tx.now())], |_| Ok(()))?.is_some() {
        return Ok(Some(tx.now()));
    }
    let sql = "SELECT wake_at FROM cron_jobs WHERE wake_at IS NOT NULL ORDER BY wake_at LIMIT 1";
    tx.one(sql, [], |row| row.get(0).map(|Millis(time)| time))
}

/// Records the due slots of up to `most_jobs` jobs, for a scheduler that has been up since `awake_since`.
pub fn claim(tx: &Tx, awake_since: Timestamp, most_jobs: u32) -> Result<Vec<(Job, Notice)>, StoreError> {
    let now = Millis(tx.now());
    for id in tx.all(AHEAD_OF_THE_CLOCK, [now], |row| row.get::<_, String>(0))? {
        if let Some(mut job) = jobs::usable(tx, &id)? {
            rewind(tx, &mut job)?;
        }
    }
    let mut notices = Vec::new();
    let due = "SELECT id FROM cron_jobs WHERE wake_at <= ?1 ORDER BY wake_at LIMIT ?2";
    for id in tx.all(due, (now, most_jobs), |row| row.get::<_, String>(0))? {
        if let Some(mut job) = jobs::usable(tx, &id)? {
            let own = claim_job(tx, &mut job, awake_since)?;
            notices.extend(own.into_iter().map(|notice| (job.clone(), notice)));
        }
    }
    Ok(notices)
}

/// Like [`claim`], for one job.
pub fn claim_job(tx: &Tx, job: &mut Job, awake_since: Timestamp) -> Result<Vec<Notice>, StoreError> {
    let policy = job.spec.schedule.policy;
    // A staggered job lives that much behind the clock.
    let delay = policy.delay(&job.id);
    let plan = progress(tx, job)?.plan(&job.spec.schedule, delay.before(tx.now()), delay.before(awake_since));
    let mut notices = Vec::new();
    if let Some(plan) = plan {
        for slots in plan.missed {
            let reason = outage(&policy);
            runs::pass_over(tx, job, slots, RunState::Missed, &reason)?;
            notices.push(Notice::Missed { slots, reason });
        }
        if !plan.run.is_empty() {
            notices.extend(enqueue(tx, job, &plan.run, plan.is_late)?);
        }
        job.handled_through = plan.handled_through;
    }
    advance(tx, job)?;
    Ok(notices)
}

fn outage(policy: &Policy) -> String {
    let rule = match policy.catch_up {
        CatchUp::None => "catch_up is none".to_owned(),
        CatchUp::Latest => format!("only the latest slot within {} is caught up", policy.catch_up_window),
        CatchUp::All => format!("only slots within {} are caught up", policy.catch_up_window),
    };
    format!("the scheduler was stopped or asleep, or the clock jumped; {rule}")
}

/// Slots that are caught up together are admitted together, so that they do not skip or replace each other.
fn enqueue(tx: &Tx, job: &Job, slots: &[Timestamp], is_late: bool) -> Result<Vec<Notice>, StoreError> {
    let overlap = job.spec.schedule.policy.overlap;
    let mut notices = Vec::new();
    match admit(overlap, runs::load(tx, &job.id)?, is_late) {
        Admission::Skip(obstacle) => {
            for &slot in slots {
                runs::pass_over(tx, job, Slots::one(slot), RunState::Skipped, &obstacle.to_string())?;
            }
            return Ok(Vec::from_iter((obstacle == Obstacle::Gates).then_some(Notice::TooManyGates)));
        }
        Admission::Replace => {
            runs::skip_queued(tx, &job.id, "a later slot replaced it")?;
            let open = runs::open(tx, &job.id)?.into_iter().filter_map(|run| run.work_id);
            notices.extend(open.map(|work_id| Notice::Cancel { work_id }));
        }
        Admission::Queue => {}
    }
    for &slot in slots {
        runs::enqueue(tx, job, Trigger::Schedule, slot, overlap != Overlap::Allow)?;
    }
    Ok(notices)
}

/// The clock was set back. Slots written off as missed that now lie ahead can run after all; the slots that
/// ran keep their records, and so do not run again.
fn rewind(tx: &Tx, job: &mut Job) -> Result<(), StoreError> {
    let reopened = tx.all(
        "DELETE FROM cron_runs WHERE job_id = ?1 AND state = 'missed' AND last_slot > ?2 AND slot > ?3
         RETURNING slot",
        (&job.id, Millis(tx.now()), Millis(job.since)),
        |row| row.get(0).map(|Millis(slot)| INSTANT.before(slot)),
    )?;
    job.handled_through = reopened.into_iter().fold(tx.now(), Timestamp::min).max(job.since);
    advance(tx, job)
}

/// Accounts for the slots that are due under a schedule that is about to stop applying.
pub(crate) fn close_schedule(tx: &Tx, job: &mut Job, reason: &str) -> Result<(), StoreError> {
    if job.enabled {
        if job.handled_through > tx.now() {
            rewind(tx, job)?;
        }
        for slots in progress(tx, job)?.unrecorded(&job.spec.schedule.timing, tx.now()) {
            runs::pass_over(tx, job, slots, RunState::Missed, reason)?;
        }
    }
    job.since = job.since.max(tx.now());
    job.handled_through = job.since;
    Ok(())
}

/// Stores how far the job has got, and when it is next due.
pub(crate) fn advance(tx: &Tx, job: &mut Job) -> Result<(), StoreError> {
    job.next_slot = if job.enabled { progress(tx, job)?.next_slot(&job.spec.schedule.timing) } else { None };
    tx.run(
        "UPDATE cron_jobs SET since = ?2, handled_through = ?3, next_slot = ?4, wake_at = ?5 WHERE id = ?1",
        (
            &job.id,
            Millis(job.since),
            Millis(job.handled_through),
            job.next_slot.map(Millis),
            job.next_start().map(Millis),
        ),
    )?;
    Ok(())
}

fn progress(tx: &Tx, job: &Job) -> Result<Progress, StoreError> {
    let taken = tx.all(
        "SELECT slot FROM cron_runs WHERE job_id = ?1 AND slot > ?2 AND origin = 'schedule'",
        (&job.id, Millis(job.handled_through)),
        |row| row.get(0).map(|Millis(slot)| slot),
    )?;
    Ok(Progress { handled_through: job.handled_through, taken: taken.into_iter().collect() })
}
