//! How things stand: whether the daemon is up, what fires next, and what needs a person.

use serde::Serialize;
use taskflow_connectors::channels::Destination;
use taskflow_core::flows::{self, FlowFilter, FlowStatus, Window};
use taskflow_core::id::short;
use taskflow_core::{Period, Tx};
use taskflow_cron::{Job, MOST_GATES, RunState, files, jobs};
use taskflow_delivery::outbox;

use crate::jobs::{JobView, alerts};
use crate::{Engine, Error, gates};

const MOST_UPCOMING: usize = 5;
/// A delivery in trouble that nobody has dealt with for this long is history.
const TROUBLE_LASTS: Period = Period::days(7);

#[derive(Debug, Clone)]
pub struct Status {
    pub daemon_up: bool,
    pub jobs: usize,
    pub enabled_jobs: usize,
    /// Soonest first.
    pub upcoming: Vec<Job>,
    /// Gates that wait for an answer.
    pub approvals: usize,
    /// What is wrong now.
    pub attention: Vec<Concern>,
    /// What is not wrong yet.
    pub warnings: Vec<Concern>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Concern {
    /// The name of a job, a flow, a file or a destination.
    pub subject: String,
    pub problem: String,
    /// A command, or a few words.
    pub fix: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
    /// The flow or task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work_id: Option<String>,
}

impl Concern {
    fn new(subject: impl Into<String>, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            subject: subject.into(),
            problem: problem.into(),
            fix: fix.into(),
            job_id: None,
            work_id: None,
        }
    }
}

impl Status {
    /// `is_attended` is what [`Backend::is_attended`](crate::Backend::is_attended) says.
    pub fn read(tx: &Tx, engine: &Engine, is_attended: bool) -> Result<Self, Error> {
        let jobs = jobs::list(tx)?;
        let due = jobs.iter().filter(|job| job.next_slot.is_some());
        let mut status = Self {
            daemon_up: is_attended,
            jobs: jobs.len(),
            enabled_jobs: jobs.iter().filter(|job| job.enabled).count(),
            upcoming: due.take(MOST_UPCOMING).cloned().collect(),
            approvals: gates::count_open(tx)? as usize,
            attention: Vec::new(),
            warnings: Vec::new(),
        };
        if !is_attended && engine.is_remote() {
            status.attention.push(Concern::new(
                "workers",
                "none is running, so nothing moves",
                "taskflow worker",
            ));
        } else if !status.daemon_up && !status.upcoming.is_empty() {
            let fix = "taskflow serve, or taskflow service install";
            status.attention.push(Concern::new("daemon", "it is not running, so no job fires", fix));
        }
        for job in jobs.into_iter().filter(|job| job.enabled) {
            status.examine(tx, engine, &JobView::of(tx, job, 1)?)?;
        }
        for (path, problem) in files::broken(tx)? {
            let path = path.display().to_string();
            status.attention.push(Concern::new(&path, problem, format!("taskflow validate {path}")));
        }
        status.add_stuck_work(tx)?;
        Ok(status)
    }

    fn examine(&mut self, tx: &Tx, engine: &Engine, view: &JobView) -> Result<(), Error> {
        let JobView { job, open, history, .. } = view;
        let (name, id) = (&job.spec.name, short(&job.id));
        let mut report = |problem: String, fix: String| {
            self.attention.push(Concern { job_id: Some(job.id.clone()), ..Concern::new(name, problem, fix) });
        };
        if let Some(problem) = &job.problem {
            report(problem.clone(), format!("taskflow cron show {id}"));
        }
        let last = history.first().map(|last| &last.run);
        let reason = |state| last.filter(|run| run.state == state).and_then(|run| run.reason.as_deref());
        if job.failures > 0 {
            let count = if job.failures == 1 { "run".into() } else { format!("{} runs", job.failures) };
            let cause = reason(RunState::Error).map(|reason| format!(": {reason}")).unwrap_or_default();
            report(format!("its last {count} failed{cause}"), format!("taskflow cron runs {id}"));
        } else if let Some(reason) = reason(RunState::Missed).filter(|_| open.is_empty()) {
            report(format!("its last slot was missed: {reason}"), format!("taskflow cron run {id}"));
        }
        if open.iter().filter(|run| run.state == RunState::AtGate).count() >= MOST_GATES {
            let problem = format!("its slots are skipped while {MOST_GATES} runs wait for approval");
            report(problem, "taskflow approvals".into());
        }
        if let Some(until) = job.dormant_until(tx.now()) {
            let problem = format!("the clock was set back, and it has no slots until {until:.0}");
            report(problem, "set the clock right, or add the job afresh".into());
        }
        let mut warn = |problem: &str, fix: &str| self.warnings.push(Concern::new(name, problem, fix));
        let waiting = open.iter().filter(|run| run.state == RunState::Waiting);
        if let Some(setback) = waiting.filter_map(|run| run.reason.as_deref()).next_back() {
            warn(setback, &format!("taskflow cron runs {id}"));
        }
        // Credentials are not checked, since this process may not have the daemon's variables.
        let told = alerts::watch(tx, engine, job)?.to;
        if told.is_empty() {
            warn(alerts::UNHEARD, "give it `on_failure`, or set one under [alerts] in config.toml");
        }
        for recipient in told {
            if let Destination::Named(unknown) = recipient.to
                && !engine.config.destinations.contains_key(&unknown)
            {
                let problem = format!("its failures go to `{unknown}`, and no destination has that name");
                warn(&problem, &format!("correct it, or add [destinations.{unknown}] to config.toml"));
            }
        }
        Ok(())
    }

    fn add_stuck_work(&mut self, tx: &Tx) -> Result<(), Error> {
        let filter = FlowFilter { status: Some(FlowStatus::Blocked), ..FlowFilter::default() };
        let mut blocked = flows::list(tx, &filter, Window::default())?.items;
        blocked.retain(|flow| flow.ended_at.is_none());
        for flow in &blocked {
            let problem =
                format!("blocked: {}", flow.blocked_summary.as_deref().unwrap_or("no reason given"));
            let fix = format!("taskflow flow show {}", short(&flow.flow_id));
            self.attention.push(Concern {
                work_id: Some(flow.flow_id.clone()),
                ..Concern::new(&flow.goal, problem, fix)
            });
        }
        for receipt in outbox::in_trouble(tx, TROUBLE_LASTS.before(tx.now()))? {
            let is_reported = |work_id: &&String| blocked.iter().any(|flow| flow.flow_id == **work_id);
            if let Some(work_id) = receipt.work_id.as_ref().filter(|work_id| !is_reported(work_id)) {
                let fix = format!("taskflow tasks retry {0}, or taskflow tasks dismiss {0}", short(work_id));
                let problem = receipt.trouble().unwrap_or_default();
                self.attention.push(Concern {
                    work_id: Some(work_id.clone()),
                    ..Concern::new(&receipt.destination, problem, fix)
                });
            }
        }
        Ok(())
    }
}
