//! The list of flows.

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;
use strum::VariantNames;
use taskflow_core::flows::{self, Flow, FlowFilter, FlowStatus};
use taskflow_core::id::short;
use taskflow_runtime::launch;
use taskflow_runtime::story::situation;

use super::page::{Answer, Content, Section};
use super::parts::{self, Pager, When};
use super::visitor::{Listing, Visitor};
use crate::problem::Problem;

#[derive(Template)]
#[template(path = "parts/flows.html")]
pub struct FlowTable {
    pub flows: Vec<Flow>,
    pub now: Timestamp,
}

impl HtmlSafe for FlowTable {}

#[derive(Template)]
#[template(path = "flows.html")]
struct FlowList {
    table: FlowTable,
    listing: Listing,
    pager: Pager,
}

impl Content for FlowList {
    fn title(&self) -> &'static str {
        "Flows"
    }

    fn refresh(&self) -> Option<u8> {
        Some(3)
    }
}

/// Once it has ended.
pub fn duration(flow: &Flow) -> Option<String> {
    flow.ended_at?.duration_since(flow.created_at).try_into().ok().map(parts::took)
}

fn remark(flow: &Flow) -> String {
    let step = flow.current_step.as_ref().filter(|_| !flow.status.is_final());
    let said = situation(flow).lines().next().map(str::to_owned);
    said.or_else(|| Some(format!("at `{}`", step?))).unwrap_or_default()
}

pub async fn list(visitor: Visitor, listing: Listing) -> Answer {
    let unknown =
        |_| Problem::invalid(format_args!("a flow's status is one of {}", FlowStatus::VARIANTS.join(", ")));
    let filter = FlowFilter {
        status: (!listing.status.is_empty()).then(|| listing.status.parse()).transpose().map_err(unknown)?,
        owner_key: (!listing.name.is_empty()).then(|| launch::owner_key(&listing.name)),
    };
    let window = listing.window();
    let page = visitor.read(move |tx| flows::list(tx, &filter, window)).await?;
    let (pager, table) = (listing.pager(page.next_offset), FlowTable { flows: page.items, now: visitor.now });
    visitor.page(Section::Flows, FlowList { table, listing, pager }).await
}
