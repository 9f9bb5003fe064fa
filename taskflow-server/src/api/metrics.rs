//! Prometheus metrics. Each is read from the records, so it counts the work of every process.

use std::fmt::{Display, Write};
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use jiff::Timestamp;
use strum::VariantArray;
use taskflow_core::flows::{self, FlowStatus};
use taskflow_core::{StoreError, Tx};
use taskflow_cron::{Trigger, runs};
use taskflow_runtime::gates;
use taskflow_runtime::jobs::JobView;

use crate::http::App;
use crate::problem::Problem;

/// How far back to look for a run that its schedule started.
const RUNS_SEARCHED: u32 = 3;

type Measure = fn(&JobView) -> Option<f64>;

const OF_EACH_JOB: [(&str, &str, Measure); 5] = [
    ("job_enabled", "Whether the job fires.", |view| Some(view.job.enabled.into())),
    ("job_consecutive_failures", "Runs that failed since the last success.", |view| {
        Some(view.job.failures.into())
    }),
    ("job_last_success_timestamp_seconds", "When a run last succeeded.", |view| {
        view.last_success.map(seconds)
    }),
    ("job_next_run_timestamp_seconds", "When the next run is due.", |view| {
        view.job.next_start().map(seconds)
    }),
    ("job_lateness_seconds", "How long after it was due the latest scheduled run started.", lateness),
];

pub async fn scrape(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<impl IntoResponse, Problem> {
    app.token_holder(&headers)?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], app.read(measure).await?))
}

fn measure(tx: &Tx) -> Result<String, StoreError> {
    let (mut text, flows, jobs) =
        (String::new(), flows::count_by_status(tx)?, JobView::all(tx, RUNS_SEARCHED)?);
    let with_status = |status| (format!("{{status=\"{status}\"}}"), flows.get(status).unwrap_or(&0));
    gauge(&mut text, "flows", "Flows on record.", FlowStatus::VARIANTS.iter().map(with_status));
    gauge(
        &mut text,
        "approvals_pending",
        "Gates that wait for a person.",
        [(String::new(), gates::count_open(tx)?)],
    );
    for (name, help, measure) in OF_EACH_JOB {
        gauge(
            &mut text,
            name,
            help,
            jobs.iter().filter_map(|view| Some((format!("{{{}}}", labels(view)), measure(view)?))),
        );
    }
    let mut outcomes = Vec::new();
    for view in &jobs {
        let label = |(state, slots)| (format!("{{{},outcome=\"{state}\"}}", labels(view)), slots);
        outcomes.extend(runs::outcomes(tx, &view.job.id)?.into_iter().map(label));
    }
    gauge(&mut text, "job_runs", "Runs and slots on record that have ended.", outcomes);
    Ok(text)
}

fn gauge(
    text: &mut String,
    name: &str,
    help: &str,
    samples: impl IntoIterator<Item = (String, impl Display)>,
) {
    let _ = writeln!(text, "# HELP taskflow_{name} {help}\n# TYPE taskflow_{name} gauge");
    for (labels, value) in samples {
        let _ = writeln!(text, "taskflow_{name}{labels} {value}");
    }
}

/// Not `job`, which is Prometheus's own label for what it scrapes. Names need not be unique.
fn labels(view: &JobView) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("name=\"{}\",id=\"{}\"", escape(&view.job.spec.name), escape(&view.job.id))
}

fn lateness(view: &JobView) -> Option<f64> {
    let runs = view.open.iter().chain(view.history.iter().map(|ended| &ended.run));
    let scheduled = runs.filter(|run| run.trigger == Trigger::Schedule && run.started_at.is_some());
    let latest = scheduled.max_by_key(|run| run.id)?;
    let due = view.job.spec.schedule.policy.delay(&view.job.id).after(latest.slot);
    Some(latest.started_at?.duration_since(due).as_secs_f64())
}

fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}
