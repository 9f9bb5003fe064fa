//! What flows and lone tasks have alike: logs and deliveries. A task with no flow has its page here.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use axum::response::IntoResponse;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use taskflow_core::id::short;
use taskflow_core::{count, flows};
use taskflow_delivery::Purpose;
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_runtime::access::Scope;
use taskflow_runtime::backend::Caller;
use taskflow_runtime::messaging::{self, Remedy};

use super::page::{Answer, Content, Section, go_to};
use super::parts::{self, When};
use super::steps::{self, Findings, Work};
use super::visitor::Visitor;
use crate::http::require;
use crate::service::log_tail;

#[derive(Template)]
#[template(path = "parts/receipts.html")]
pub struct Receipts {
    pub receipts: Vec<Receipt>,
    pub now: Timestamp,
}

impl HtmlSafe for Receipts {}

impl Receipts {
    /// The deliveries that wait for a person's word.
    pub fn troubled(&self) -> impl Iterator<Item = &Receipt> {
        self.receipts
            .iter()
            .filter(|receipt| receipt.status.is_trouble() && receipt.purpose != Purpose::Alert)
    }

    pub fn needs_force(&self) -> bool {
        self.troubled().any(|receipt| receipt.needs_force)
    }

    pub fn is_sending(&self) -> bool {
        self.receipts.iter().any(|receipt| receipt.next_attempt_at.is_some())
    }
}

fn attempts(receipt: &Receipt) -> String {
    count(receipt.attempts as usize, "attempt")
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage {
    work: Work,
    receipts: Receipts,
    may_act: bool,
}

impl Content for TaskPage {
    fn title(&self) -> &str {
        self.work.task.title()
    }

    fn refresh(&self) -> Option<u8> {
        (self.receipts.is_sending() || !self.work.task.status.is_final()).then_some(1)
    }
}

/// A job's run and a delivery name their work by an id, which is a flow's or a task's.
pub async fn show(visitor: Visitor, Path(id): Path<String>) -> Answer {
    let wanted = id.clone();
    if let Some(flow) = visitor.read(move |tx| flows::find(tx, &wanted)).await? {
        return Ok(go_to(&format!("/flows/{}", flow.flow_id)));
    }
    let (task, log) = visitor.logged_task(&id).await?;
    let task_id = task.task_id.clone();
    let receipts =
        Receipts { receipts: visitor.read(move |tx| outbox::of_work(tx, &task_id)).await?, now: visitor.now };
    let work = Work {
        attempt: 1,
        log: log_tail(&log).trim_end().into(),
        output: None,
        findings: Findings::of(&task),
        task,
    };
    visitor.page(Section::Overview, TaskPage { work, receipts, may_act: visitor.may(Scope::All) }).await
}

pub async fn log(visitor: Visitor, Path(id): Path<String>) -> Answer {
    Ok(visitor.logged_task(&id).await?.1.into_response())
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Resend,
    Force,
    Dismiss,
}

pub async fn remedy(visitor: Visitor, Path((id, act)): Path<(String, Act)>) -> Answer {
    require(&visitor.holder, Scope::All)?;
    let remedy = match act {
        Act::Resend => Remedy::Retry { force: false },
        Act::Force => Remedy::Retry { force: true },
        Act::Dismiss => Remedy::Dismiss,
    };
    let remedied = messaging::remedy(&*visitor.backend, &id, remedy, Caller::Leaves).await?;
    Ok(go_to(&format!("/work/{}", remedied.work_id)))
}
