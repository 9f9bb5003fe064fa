//! One flow, and what can be done about it.

use askama::Template;
use axum::extract::Path;
use axum::response::IntoResponse;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_core::id::short;
use taskflow_delivery::Purpose;
use taskflow_delivery::outbox::Receipt;
use taskflow_runtime::access::Scope;
use taskflow_runtime::backend::Caller;
use taskflow_runtime::messaging::{self, Remedy};
use taskflow_runtime::story::{Story, situation};

use super::briefings::Receipts;
use super::page::{Answer, Content, Section, go_to};
use super::parts::{self, Pager, When};
use super::steps::{self, Findings, Step};
use super::visitor::{Listing, Visitor};
use crate::http::require;
use crate::problem::Problem;

#[derive(Template)]
#[template(path = "flow.html")]
struct FlowPage {
    story: Story,
    steps: Vec<Step>,
    pager: Pager,
    receipts: Receipts,
    now: Timestamp,
    may_act: bool,
}

impl FlowPage {
    fn flow(&self) -> &Flow {
        &self.story.record.flow
    }

    fn may_retry(&self) -> bool {
        let has_stopped = matches!(self.flow().status, FlowStatus::Failed | FlowStatus::Blocked);
        let is_stuck = (has_stopped && self.story.retried_as.is_none()) || self.story.is_stranded;
        is_stuck && self.story.facts.is_some()
    }

    /// The deliveries that wait for a person's word.
    fn undelivered(&self) -> Vec<&Receipt> {
        let waits = |receipt: &&Receipt| receipt.status.is_trouble() && receipt.purpose != Purpose::Alert;
        self.story.receipts.iter().filter(waits).collect()
    }

    fn needs_force(&self) -> bool {
        self.undelivered().iter().any(|receipt| receipt.needs_force)
    }

    fn cost(&self) -> Option<String> {
        let usages = self.story.record.tasks.iter().filter_map(|task| Findings::of(task).usage);
        let spent = usages.map(|usage| usage.cost).reduce(|mut total, more| {
            total += more;
            total
        });
        spent.as_ref().map(steps::price)
    }

    /// What an outside controller keeps in its flow.
    fn state(&self) -> Option<String> {
        let state = self.flow().state.as_ref().filter(|_| self.story.facts.is_none());
        state.map(|state| format!("{state:#}"))
    }
}

impl Content for FlowPage {
    fn title(&self) -> &str {
        &self.flow().goal
    }

    fn refresh(&self) -> Option<u8> {
        let is_sending = self.story.receipts.iter().any(|receipt| receipt.next_attempt_at.is_some());
        (is_sending || !self.flow().status.is_final()).then_some(1)
    }
}

pub async fn show(visitor: Visitor, Path(id): Path<String>, listing: Listing) -> Answer {
    let story = visitor.story(&id).await?;
    let (engine, moments) = (visitor.engine().clone(), listing.window().cut(story.timeline()));
    let pager = listing.pager(moments.next_offset);
    let (steps, story) = visitor
        .read(move |tx| steps::read(tx, &engine, &story, moments.items).map(|steps| (steps, story)))
        .await?;
    let (now, may_act) = (visitor.now, visitor.may(Scope::All));
    let receipts = Receipts { receipts: story.receipts.clone(), now };
    visitor.page(Section::Flows, FlowPage { story, steps, pager, receipts, now, may_act }).await
}

pub async fn log(visitor: Visitor, Path(id): Path<String>) -> Answer {
    Ok(visitor.logged_task(&id).await?.1.into_response())
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    Cancel,
    Retry,
    Skip,
    Resend,
    ResendAnyway,
    Dismiss,
}

pub async fn act(visitor: Visitor, Path((id, act)): Path<(String, Act)>) -> Answer {
    require(&visitor.holder, Scope::All)?;
    let remedy = async |remedy| {
        let flow_id = visitor.flow(&id).await?.flow_id;
        messaging::remedy(&*visitor.backend, &flow_id, remedy, Caller::Leaves).await?;
        Ok::<_, Problem>(flow_id)
    };
    let flow_id = match act {
        Act::Cancel => visitor.cancel(&id).await?.flow_id,
        Act::Retry | Act::Skip => visitor.retry(&id, act == Act::Skip).await?.flow_id,
        Act::Resend | Act::ResendAnyway => remedy(Remedy::Retry { force: act == Act::ResendAnyway }).await?,
        Act::Dismiss => remedy(Remedy::Dismiss).await?,
    };
    Ok(go_to(&format!("/flows/{flow_id}")))
}
