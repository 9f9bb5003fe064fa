//! Scheduled jobs, in the JSON of `taskflow cron`.

use axum::Json;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use taskflow_core::flows::{Page, Window};
use taskflow_core::{StoreError, Tx};
use taskflow_cron::Job;
use taskflow_runtime::jobs::{self, JobChange, JobView, RunView, Slots};

use super::Paging;
use super::table::{Call, Nothing};
use crate::problem::Problem;
use crate::{Service, discreet};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Jobs {
    /// Soonest first, each as `taskflow cron show --json` prints it.
    jobs: Vec<Value>,
    next_offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Runs {
    /// Newest first, each as `taskflow cron runs --json` prints it.
    entries: Vec<Value>,
    next_offset: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Enqueued {
    run_id: String,
}

impl Service {
    /// By its id or its name.
    pub(crate) async fn job(&self, wanted: &str) -> Result<Job, Problem> {
        let wanted = wanted.to_owned();
        self.read(move |tx| jobs::lookup(tx, &wanted)).await
    }

    /// Each with its last `history` records.
    pub(crate) async fn jobs(&self, window: Window, history: u32) -> Result<Page<JobView>, Problem> {
        self.read(move |tx| {
            page_of(taskflow_cron::jobs::list(tx)?, window, |job| JobView::of(tx, job, history))
        })
        .await
    }

    pub(crate) async fn runs(&self, job: &Job, window: Window) -> Result<Page<RunView>, Problem> {
        let job_id = job.id.clone();
        self.read(move |tx| {
            page_of(taskflow_cron::runs::history(tx, &job_id)?, window, |run| RunView::of(tx, run))
        })
        .await
    }

    pub(crate) async fn run_now(&self, wanted: &str) -> Result<i64, Problem> {
        let busy =
            || Problem::conflict("already_running", "the job is running already, and allows no overlap");
        self.backend.run_job(&self.job(wanted).await?.id, Slots::Now).await?.pop().ok_or_else(busy)
    }

    pub(crate) async fn enable(&self, wanted: &str, enabled: bool) -> Result<Job, Problem> {
        Ok(self.backend.change_job(JobChange::Enable { id: self.job(wanted).await?.id, enabled }).await?.job)
    }
}

/// Only what is on the page is looked into.
fn page_of<T, View>(
    all: Vec<T>,
    window: Window,
    view: impl Fn(T) -> Result<View, StoreError>,
) -> Result<Page<View>, StoreError> {
    let Page { items, next_offset } = window.cut(all);
    Ok(Page { items: items.into_iter().map(view).collect::<Result<_, _>>()?, next_offset })
}

pub async fn list(call: Call, paging: Paging) -> Result<Json<Jobs>, Problem> {
    let Page { items, next_offset } = call.jobs(paging.window()?, 1).await?;
    Ok(Json(Jobs { jobs: items.iter().map(discreet::job).collect(), next_offset }))
}

pub async fn show(call: Call, _: Nothing) -> Result<Json<Value>, Problem> {
    describe(&call, call.job(&call.subject).await?).await
}

pub async fn runs(call: Call, paging: Paging) -> Result<Json<Runs>, Problem> {
    let Page { items, next_offset } = call.runs(&call.job(&call.subject).await?, paging.window()?).await?;
    Ok(Json(Runs { entries: items.iter().map(RunView::to_json).collect(), next_offset }))
}

pub async fn run(call: Call, _: Nothing) -> Result<(StatusCode, Json<Enqueued>), Problem> {
    call.rates.starts.spend(&call.holder.name)?;
    Ok((StatusCode::ACCEPTED, Json(Enqueued { run_id: call.run_now(&call.subject).await?.to_string() })))
}

pub async fn pause(call: Call, _: Nothing) -> Result<Json<Value>, Problem> {
    describe(&call, call.enable(&call.subject, false).await?).await
}

pub async fn resume(call: Call, _: Nothing) -> Result<Json<Value>, Problem> {
    describe(&call, call.enable(&call.subject, true).await?).await
}

async fn describe(call: &Call, job: Job) -> Result<Json<Value>, Problem> {
    Ok(Json(discreet::job(&call.read(move |tx: &Tx| JobView::of(tx, job, 1)).await?)))
}
