//! Past briefings, and whether they arrived.

use askama::Template;
use axum::extract::Query;
use jiff::tz::TimeZone;
use serde::Deserialize;
use taskflow_core::Tx;
use taskflow_core::flows;
use taskflow_delivery::Purpose;
use taskflow_delivery::outbox::{self, Edition};

use super::page::{Answer, Content, Section};
use super::parts::{self, Pager, Sheet, When};
use super::visitor::{Listing, Visitor};
use super::work::Receipts;
use crate::problem::Problem;

#[derive(Template)]
#[template(path = "briefings.html")]
struct Briefings {
    editions: Vec<Edition>,
    listing: Listing,
    pager: Pager,
}

impl Content for Briefings {
    fn title(&self) -> &'static str {
        "Briefings"
    }
}

#[derive(Template)]
#[template(path = "briefing.html")]
struct BriefingPage {
    sender: String,
    sheet: Sheet,
    receipts: Receipts,
    /// Briefings are kept for longer than their flows.
    flow_id: Option<String>,
}

impl Content for BriefingPage {
    fn title(&self) -> &str {
        &self.sender
    }
}

#[derive(Deserialize)]
pub struct Wanted {
    key: String,
}

pub async fn list(visitor: Visitor, listing: Listing) -> Answer {
    let (window, sender) = (listing.window(), Some(listing.name.clone()).filter(|name| !name.is_empty()));
    let page = visitor.read(move |tx| outbox::briefings(tx, sender.as_deref(), window)).await?;
    let pager = listing.pager(page.next_offset);
    visitor.page(Section::Briefings, Briefings { editions: page.items, listing, pager }).await
}

pub async fn show(visitor: Visitor, Query(Wanted { key }): Query<Wanted>) -> Answer {
    let read = move |tx: &Tx| {
        let gone = || Problem::not_found("that briefing is no longer kept");
        let letter =
            outbox::letter(tx, &key)?.filter(|letter| letter.purpose == Purpose::Result).ok_or_else(gone)?;
        let (message, flow) =
            (letter.message.ok_or_else(gone)?, flows::find(tx, &letter.work_id.unwrap_or_default())?);
        let (sender, sent_at) = (message.sender.clone(), message.at);
        let receipts = Receipts { receipts: outbox::of_letter(tx, &key)?, now: tx.now() };
        let flow_id = flow.map(|flow| flow.flow_id);
        Ok::<_, Problem>(BriefingPage { sender, sheet: Sheet::new(message, sent_at), receipts, flow_id })
    };
    visitor.page(Section::Briefings, visitor.read(read).await?).await
}
