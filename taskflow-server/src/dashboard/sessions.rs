//! What recurring runs remember.

use askama::Template;
use axum::extract::Path;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use taskflow_core::{Tx, count};
use taskflow_session::{Note, Overview, SessionId, Summary, notes, sessions, stories, summaries};

use super::page::{Answer, Content, Section};
use super::parts::{Pager, When};
use super::visitor::{Listing, Visitor};
use crate::problem::Problem;

const MOST_TITLES: u32 = 30;

#[derive(Template)]
#[template(path = "sessions.html")]
struct SessionList {
    sessions: Vec<Overview>,
    listing: Listing,
    pager: Pager,
    now: Timestamp,
}

impl Content for SessionList {
    fn title(&self) -> &'static str {
        "Sessions"
    }
}

#[derive(Template)]
#[template(path = "session.html")]
struct SessionPage {
    session: Overview,
    notes: Vec<Note>,
    summaries: Vec<Summary>,
    titles: Vec<String>,
}

impl Content for SessionPage {
    fn title(&self) -> &str {
        &self.session.id
    }
}

fn contents(Overview { runs, notes, stories, .. }: &Overview) -> String {
    let counts = [(runs, "run"), (notes, "note"), (stories, "delivered item")];
    counts.map(|(number, noun)| count(*number as usize, noun)).join(" · ")
}

pub async fn list(visitor: Visitor, listing: Listing) -> Answer {
    let (mut all, wanted) = (visitor.read(sessions::list).await?, listing.name.to_lowercase());
    all.retain(|session| session.id.to_lowercase().contains(&wanted));
    let page = listing.window().cut(all);
    let pager = listing.pager(page.next_offset);
    visitor
        .page(Section::Sessions, SessionList { sessions: page.items, listing, pager, now: visitor.now })
        .await
}

pub async fn show(visitor: Visitor, Path(id): Path<String>) -> Answer {
    let id: SessionId = id.parse().map_err(Problem::not_found)?;
    let read = move |tx: &Tx| {
        let unknown = || Problem::not_found(format_args!("there is no session `{id}`"));
        Ok::<_, Problem>(SessionPage {
            session: sessions::get(tx, &id)?.ok_or_else(unknown)?,
            notes: notes::list(tx, &id)?,
            summaries: summaries::list(tx, &id)?,
            titles: stories::latest_titles(tx, &id, &[], MOST_TITLES)?,
        })
    };
    visitor.page(Section::Sessions, visitor.read(read).await?).await
}
