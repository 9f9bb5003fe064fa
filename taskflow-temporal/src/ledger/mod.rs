//! The Temporal workflow that holds what outlives a flow: a session, or a job's or file's slots, alerts and notices.

mod draft;

use std::collections::VecDeque;
use std::time::Duration;

use futures_util::future::{Either, pending, select, try_join};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_core::Period;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{
    ContinueAsNewOptions, SignalWorkflowOptions, SyncWorkflowContext, TimerOptions, WorkflowContext,
    WorkflowContextView, WorkflowResult,
};

pub use self::draft::Scope;
use crate::flow::{Opening, Refusal, patient, time};
use crate::rows::{Change, Rows};
use crate::worker::Activities;

pub const WORKFLOW_TYPE: &str = "taskflow.ledger";
/// The refusal of a commit whose basis is no longer the latest.
const STALE: &str = "the ledger has changed";
const TICKETS_KEPT: usize = 200;
/// A ledger that holds only history closes after this long.
const LINGER: Period = Period::days(30);

#[workflow]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    rows: Rows,
    /// Those of the latest commits, newest first.
    tickets: VecDeque<String>,
    lost_after: Period,
    /// Flows that have a run on record, and have yet to be started.
    starts: VecDeque<Opening>,
    /// When the job, and the letters, next need a worker.
    job_due: Option<Timestamp>,
    mail_due: Option<Timestamp>,
    /// The times at which the job's Temporal Schedule fires.
    planned: Vec<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub rows: Rows,
    /// The ticket of the latest commit. Empty before the first.
    pub version: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Commit {
    /// A second commit with the same ticket changes nothing.
    pub ticket: String,
    /// The version that it was drafted on. Without one, it is merged with whatever has changed since.
    pub basis: Option<String>,
    pub changes: Vec<Change>,
    pub starts: Vec<Opening>,
    pub author: Author,
}

/// The ledger's own chores need not be done again because of what they commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Outsider,
    Scheduler,
    Post,
}

/// How a job stands after the scheduler's turn.
#[derive(Debug, Serialize, Deserialize)]
pub struct Outlook {
    pub planned: Vec<Timestamp>,
    /// A start too near to hand to the Temporal Schedule.
    pub imminent: Option<Timestamp>,
}

#[workflow_methods]
impl Ledger {
    #[init]
    pub fn new(_ctx: &WorkflowContextView, state: Ledger) -> Self {
        state
    }

    #[run(name = "taskflow.ledger")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        // Side by side, so that a slow receiver delays no slot.
        let chores = try_join(keep_job(ctx), keep_mail(ctx));
        match select(Box::pin(chores), Box::pin(linger(ctx))).await {
            Either::Left((left_off, _)) => left_off?,
            Either::Right((spent, _)) => return spent,
        };
        match ctx.continue_as_new(ctx.state(Self::clone), ContinueAsNewOptions::default())? {}
    }

    #[query]
    pub fn snapshot(&self, _ctx: &WorkflowContextView) -> Snapshot {
        Snapshot { rows: self.rows.clone(), version: self.tickets.front().cloned().unwrap_or_default() }
    }

    #[update_validator(commit)]
    fn may_commit(&self, _ctx: &WorkflowContextView, commit: &Commit) -> Result<(), Refusal> {
        let version = self.tickets.front().map_or("", String::as_str);
        let is_stale = commit.basis.as_ref().is_some_and(|basis| basis != version);
        if is_stale && !self.tickets.contains(&commit.ticket) { Err(STALE.into()) } else { Ok(()) }
    }

    #[update]
    pub fn commit(&mut self, _ctx: &mut SyncWorkflowContext<Self>, commit: Commit) {
        let Commit { ticket, changes, starts, author, .. } = commit;
        if self.tickets.contains(&ticket) {
            return;
        }
        self.tickets.push_front(ticket);
        self.tickets.truncate(TICKETS_KEPT);
        self.rows.apply(&changes);
        self.starts.extend(starts);
        let touches = |prefix| changes.iter().any(|change| change.table.starts_with(prefix));
        if author != Author::Scheduler && touches("cron_") {
            self.job_due = Some(Timestamp::UNIX_EPOCH);
        }
        if author != Author::Post && touches("deliveries") {
            self.mail_due = Some(Timestamp::UNIX_EPOCH);
        }
    }

    #[signal]
    pub fn wake(&mut self, _ctx: &mut SyncWorkflowContext<Self>) {
        self.job_due = Some(Timestamp::UNIX_EPOCH);
    }
}

impl Ledger {
    fn is_spent(&self) -> bool {
        let is_needed =
            ["sessions", "cron_jobs", "cron_broken_files", "alerts"].iter().any(|table| self.rows.has(table));
        !is_needed && self.starts.is_empty() && self.job_due.or(self.mail_due).is_none()
    }
}

async fn keep_job(ctx: &WorkflowContext<Ledger>) -> WorkflowResult<()> {
    let options = || patient(ctx.state(|ledger| ledger.lost_after));
    loop {
        while let Some(opening) = ctx.state(|ledger| ledger.starts.front().cloned()) {
            ctx.execute_activity(Activities::start, opening, options()).await?;
            ctx.state_mut(|ledger| ledger.starts.pop_front());
        }
        if !is_due(ctx, |ledger| ledger.job_due).await? {
            return Ok(());
        }
        let planned = ctx.state_mut(|ledger| {
            ledger.job_due = None;
            ledger.planned.clone()
        });
        let Outlook { planned, imminent } =
            ctx.execute_activity(Activities::schedule, planned, options()).await?;
        ctx.state_mut(|ledger| (ledger.planned, ledger.job_due) = (planned, ledger.job_due.or(imminent)));
    }
}

async fn keep_mail(ctx: &WorkflowContext<Ledger>) -> WorkflowResult<()> {
    loop {
        if !is_due(ctx, |ledger| ledger.mail_due).await? {
            return Ok(());
        }
        let lost_after = ctx.state_mut(|ledger| {
            ledger.mail_due = None;
            ledger.lost_after
        });
        let next = ctx.execute_activity(Activities::post, (), patient(lost_after)).await?;
        ctx.state_mut(|ledger| ledger.mail_due = ledger.mail_due.or(next));
    }
}

/// Ends once the ledger has been spent for long enough.
async fn linger(ctx: &WorkflowContext<Ledger>) -> WorkflowResult<()> {
    loop {
        ctx.wait_condition(Ledger::is_spent).await?;
        if lasts(ctx, Some(LINGER.0), Ledger::is_spent).await? {
            return Ok(());
        }
    }
}

/// Waits for the time that `due` gives. `false` if the history has grown long first.
async fn is_due(
    ctx: &WorkflowContext<Ledger>,
    due: fn(&Ledger) -> Option<Timestamp>,
) -> WorkflowResult<bool> {
    while !ctx.continue_as_new_suggested() {
        let awaited = ctx.state(due);
        let left =
            awaited.map(|due| time(ctx.workflow_time()).duration_until(due).try_into().unwrap_or_default());
        let is_unchanged = |ledger: &Ledger| due(ledger) == awaited && !ctx.continue_as_new_suggested();
        if left == Some(Duration::ZERO) || lasts(ctx, left, is_unchanged).await? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether `state` holds for the whole of `duration`. With none, this waits until it does not.
async fn lasts(
    ctx: &WorkflowContext<Ledger>,
    duration: Option<Duration>,
    state: impl Fn(&Ledger) -> bool,
) -> WorkflowResult<bool> {
    let stop = ctx.cancellation_token().child_token();
    let timer = async {
        let Some(duration) = duration else { return pending().await };
        ctx.timer(TimerOptions::builder(duration).cancellation_token(stop.clone()).build()).await
    };
    let Either::Left((changed, _)) =
        select(Box::pin(ctx.wait_condition(|ledger| !state(ledger))), Box::pin(timer)).await
    else {
        return Ok(true);
    };
    stop.cancel();
    Ok(changed.map(|()| false)?)
}

/// What a job's Temporal Schedule starts: it has the job's ledger look at the time.
#[workflow]
#[derive(Default)]
pub struct Slot;

#[workflow_methods]
impl Slot {
    #[run(name = "taskflow.slot")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, ledger: String) -> WorkflowResult<()> {
        Ok(ctx
            .external_workflow(ledger, None)
            .signal(Ledger::wake, (), SignalWorkflowOptions::default())
            .await?)
    }
}
