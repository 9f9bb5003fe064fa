//! One flow, and what can be done about it.

use askama::Template;
use axum::extract::Path;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Deserialize;
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_core::id::short;
use taskflow_runtime::access::Scope;
use taskflow_runtime::story::{Story, situation};

use super::page::{Answer, Content, Section, go_to};
use super::parts::{self, Pager, When};
use super::steps::{self, Findings, Step};
use super::visitor::{Listing, Visitor};
use super::work::Receipts;
use crate::http::require;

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

    /// A flow that is blocked on a delivery goes on by what is done about that.
    fn may_retry(&self) -> bool {
        let is_stuck = match self.flow().status {
            FlowStatus::Failed => self.story.retried_as.is_none(),
            FlowStatus::Blocked => self.receipts.troubled().next().is_none(),
            _ => self.story.is_stranded,
        };
        is_stuck && self.story.facts.is_some()
    }

    fn cost(&self) -> Option<String> {
        let usages = self.story.record.tasks.iter().filter_map(|task| Findings::of(task).usage);
        let spent =
            usages.filter(|usage| usage.requests > 0).map(|usage| usage.cost).reduce(|mut total, more| {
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
        (self.receipts.is_sending() || !self.flow().status.is_final()).then_some(1)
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

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    Cancel,
    Retry,
    Skip,
}

pub async fn act(visitor: Visitor, Path((id, act)): Path<(String, Act)>) -> Answer {
    require(&visitor.holder, Scope::All)?;
    let flow_id = match act {
        Act::Cancel => visitor.cancel(&id).await?.flow_id,
        Act::Retry | Act::Skip => visitor.retry(&id, act == Act::Skip).await?.flow_id,
    };
    Ok(go_to(&format!("/flows/{flow_id}")))
}
