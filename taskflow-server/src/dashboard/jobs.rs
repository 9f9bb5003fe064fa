//! Jobs: their rows on the overview, and each one's history.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use jiff::Timestamp;
use serde::Deserialize;
use taskflow_cron::{Job, Payload, Run, RunState};
use taskflow_delivery::outbox::Receipt;
use taskflow_runtime::access::Scope;
use taskflow_runtime::jobs::{JobView, RunView};

use super::page::{Answer, Content, Section, go_to};
use super::parts::{self, Badge, Pager, When, badge};
use super::sign_in::own_path;
use super::visitor::{Listing, Submission, Visitor};
use crate::http::require;

pub const STRIP_LENGTH: u32 = 14;

#[derive(Template)]
#[template(path = "parts/jobs.html")]
pub struct JobTable {
    pub jobs: Vec<JobView>,
    pub now: Timestamp,
    pub may_act: bool,
}

impl HtmlSafe for JobTable {}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    view: JobView,
    runs: Vec<RunView>,
    pager: Pager,
    now: Timestamp,
    may_act: bool,
}

impl Content for JobPage {
    fn title(&self) -> &str {
        name(&self.view.job)
    }

    fn refresh(&self) -> Option<u8> {
        Some(3)
    }
}

/// One cell of a job's strip.
struct Mark {
    tone: &'static str,
    label: String,
    link: String,
}

fn name(job: &Job) -> &str {
    job.spec.display_name.as_deref().unwrap_or(&job.spec.name)
}

fn work(job: &Job) -> String {
    match &job.spec.payload {
        Payload::Workflow(workflow) => workflow.path.display().to_string(),
        Payload::Command(_) => "a command".into(),
        Payload::Message(_) => "a message to a model".into(),
        Payload::Reminder { .. } => "a reminder".into(),
    }
}

fn in_its_zone(job: &Job, at: Timestamp) -> When {
    When::dated(at, job.spec.schedule.timing.zone())
}

/// A run that ended well has succeeded only if its result arrived.
fn outcome(run: &Run, delivery: Option<&Receipt>) -> Badge {
    match delivery.filter(|_| run.state == RunState::Ok) {
        Some(receipt) if receipt.status.is_trouble() => badge("not delivered"),
        Some(receipt) => badge(receipt.status),
        None => badge(run.state),
    }
}

fn standing(view: &JobView) -> Badge {
    match view.history.first() {
        Some(last) if view.job.enabled && view.open.is_empty() => outcome(&last.run, last.delivery.as_ref()),
        _ => badge(view.status()),
    }
}

fn remark(view: &RunView) -> String {
    let trouble = view.delivery.as_ref().and_then(Receipt::trouble);
    let text = trouble.as_ref().or(view.run.reason.as_ref()).or(view.run.summary.as_ref());
    text.and_then(|text| text.lines().next()).unwrap_or_default().into()
}

fn link(run: &Run) -> String {
    run.work_id.as_ref().map_or_else(|| format!("/jobs/{}", run.job_id), |work| format!("/work/{work}"))
}

/// Oldest first.
fn strip(view: &JobView) -> Vec<Mark> {
    let ended = view.history.iter().map(|ended| (&ended.run, ended.delivery.as_ref()));
    let mut runs: Vec<_> = ended.chain(view.open.iter().map(|run| (run, None))).collect();
    runs.sort_by_key(|(run, _)| run.id);
    let mark = |&(run, delivery): &(&Run, _)| {
        let (Badge { label, tone }, slot) =
            (outcome(run, delivery), parts::dated(run.slot, view.job.spec.schedule.timing.zone()));
        Mark { tone, label: format!("{slot}: {label}"), link: link(run) }
    };
    runs[runs.len().saturating_sub(STRIP_LENGTH as usize)..].iter().map(mark).collect()
}

pub async fn show(visitor: Visitor, Path(id): Path<String>, listing: Listing) -> Answer {
    let job = visitor.job(&id).await?;
    let runs = visitor.runs(&job, listing.window()).await?;
    let page = JobPage {
        view: visitor.read(move |tx| JobView::of(tx, job, 1)).await?,
        pager: listing.pager(runs.next_offset),
        runs: runs.items,
        now: visitor.now,
        may_act: visitor.may(Scope::All),
    };
    visitor.page(Section::Overview, page).await
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Run,
    Pause,
    Resume,
}

pub async fn act(visitor: Visitor, Path((id, act)): Path<(String, Act)>, form: Submission) -> Answer {
    require(&visitor.holder, Scope::All)?;
    match act {
        Act::Run => drop(visitor.run_now(&id).await?),
        Act::Pause => drop(visitor.enable(&id, false).await?),
        Act::Resume => drop(visitor.enable(&id, true).await?),
    }
    Ok(go_to(own_path(form.get("next"))))
}
