//! What each step of a flow printed, gave and found.

use std::collections::HashMap;
use std::io::Read;

use askama::Template;
use askama::filters::HtmlSafe;
use serde::Deserialize;
use serde_json::Value;
use taskflow_connectors::models::Usage;
use taskflow_core::tasks::Task;
use taskflow_core::{FailedSource, Masker, SecretError, Spend, Text, Tx, count};
use taskflow_lobster::machine::{Answer, Outcome};
use taskflow_preflight::checks::{Finding, Report, Status};
use taskflow_runtime::story::{Moment, Story};
use taskflow_runtime::{Engine, Error, Facts, journal, logs};

use super::parts::{self, Outlink};
use crate::service::log_tail;

const SHOWN_OUTPUT: usize = 8 << 10;
/// Read beyond what is shown, so that a secret which straddles the cut is still masked.
const LONGEST_SECRET: usize = 8 << 10;
const MOST_OMISSIONS: usize = 100;

/// A line of the timeline.
pub struct Step {
    pub moment: Moment,
    pub work: Option<Work>,
}

pub struct Work {
    pub task: Task,
    /// From 1.
    pub attempt: usize,
    pub log: String,
    pub output: Option<String>,
    pub findings: Findings,
}

/// What a task's `detail` may hold.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Findings {
    pub preflight: Option<Report>,
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub omissions: Omissions,
}

/// What was collected or written, and is not in the briefing.
#[derive(Default, Deserialize, Template)]
#[serde(default, rename_all = "camelCase")]
#[template(path = "parts/omissions.html")]
pub struct Omissions {
    dropped: Vec<DroppedItem>,
    dropped_points: Vec<DroppedPoint>,
    failed_sources: Vec<FailedSource>,
    tampered: Vec<String>,
    left_out: Vec<String>,
}

impl HtmlSafe for Omissions {}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DroppedItem {
    source_url: String,
    title: String,
    message: String,
}

#[derive(Deserialize)]
struct DroppedPoint {
    text: String,
    problems: Vec<String>,
}

impl Findings {
    pub fn of(task: &Task) -> Self {
        task.detail.as_ref().and_then(|detail| Self::deserialize(detail).ok()).unwrap_or_default()
    }
}

impl Omissions {
    pub fn of<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Self {
        let mut all = Self::default();
        for more in tasks.into_iter().map(|task| Findings::of(task).omissions) {
            all.dropped.extend(more.dropped);
            all.dropped_points.extend(more.dropped_points);
            all.failed_sources.extend(more.failed_sources);
            all.tampered.extend(more.tampered);
            all.left_out.extend(more.left_out);
        }
        all
    }

    pub fn count(&self) -> usize {
        let items = self.dropped.len() + self.tampered.len() + self.left_out.len();
        items + self.dropped_points.len() + self.failed_sources.len()
    }

    fn unlisted(&self) -> Option<String> {
        let beyond = [self.dropped.len(), self.left_out.len()].map(|all| all.saturating_sub(MOST_OMISSIONS));
        Some(beyond.iter().sum()).filter(|&more| more > 0).map(|more| count(more, "more item"))
    }
}

pub fn verdict(check: &Finding) -> &'static str {
    match check.status {
        Status::Passed => "passed",
        Status::Warning => "warning",
        Status::Failed => "failed",
    }
}

pub fn price(spend: &Spend) -> String {
    match &spend.unpriced {
        None => format!("${:.4}", spend.usd),
        Some(model) if spend.usd > 0.0 => format!("over ${:.4} ({model} has no price)", spend.usd),
        Some(model) => format!("unknown ({model} has no price)"),
    }
}

/// A secret of the workflow's that this process lacks. It could be anywhere in what the steps gave.
pub fn unmaskable(engine: &Engine, facts: &Facts) -> Option<SecretError> {
    facts.held_secrets.iter().find_map(|secret| secret.read(&engine.env).err())
}

pub fn read(tx: &Tx, engine: &Engine, story: &Story, moments: Vec<Moment>) -> Result<Vec<Step>, Error> {
    let (tasks, flow_id) = (&story.record.tasks, &story.record.flow.flow_id);
    let showable = story.facts.as_ref().filter(|facts| unmaskable(engine, facts).is_none());
    let masker = engine.masker(showable.map_or(&[], |facts| &facts.secrets), &engine.env);
    let outputs = if showable.is_some() { outputs(tx, flow_id)? } else { HashMap::new() };
    let work = |place: usize| {
        let task = &tasks[place];
        let log = log_tail(&logs::read(tx, &engine.home, task)?).trim_end().to_owned();
        let output = task.run_id.as_ref().and_then(|key| outputs.get(key));
        let output =
            output.and_then(|output| excerpt(engine.home.blobs(flow_id).open(output).ok()?, &masker));
        let attempt = tasks[..=place].iter().filter(|earlier| earlier.title() == task.title()).count();
        let output = output.filter(|output| !output.is_empty() && *output != log);
        Ok::<_, Error>(Work { task: task.clone(), attempt, log, output, findings: Findings::of(task) })
    };
    let step = |moment: Moment| {
        let place = tasks.iter().position(|task| Some(&task.task_id) == moment.task_id.as_ref());
        Ok(Step { work: place.map(work).transpose()?, moment })
    };
    moments.into_iter().map(step).collect()
}

/// By the key of the work that gave each.
fn outputs(tx: &Tx, flow_id: &str) -> Result<HashMap<String, Text>, Error> {
    let events = journal::read(tx, flow_id)?.events.into_iter();
    let outputs = events.filter_map(|event| match event.answer {
        Answer::Performed(report) => match report.outcome {
            Outcome::Done(output) => Some((event.key, output.stdout().or(output.json())?.clone())),
            _ => None,
        },
        _ => None,
    });
    Ok(outputs.collect())
}

fn excerpt(output: impl Read, masker: &Masker) -> Option<String> {
    let (mut start, most) = (Vec::new(), SHOWN_OUTPUT + LONGEST_SECRET);
    let is_whole = output.take(most as u64).read_to_end(&mut start).ok()? < most;
    let text = masker.mask(&String::from_utf8_lossy(&start));
    if !is_whole {
        return Some(format!(
            "{}…",
            &text[..text.floor_char_boundary(text.len().saturating_sub(LONGEST_SECRET))]
        ));
    }
    Some(match serde_json::from_str(&text) {
        Ok(json @ (Value::Array(_) | Value::Object(_))) => format!("{json:#}"),
        _ => text.trim_end().into(),
    })
}
