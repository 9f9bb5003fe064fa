//! The first page: what needs a person, and then how each job has fared.

use askama::Template;
use jiff::Timestamp;
use taskflow_core::flows::{self, FlowFilter, Window};
use taskflow_core::{Tx, count};
use taskflow_runtime::access::Scope;
use taskflow_runtime::gates::{self, Standing};
use taskflow_runtime::status::{Concern, Status};

use super::flows::FlowTable;
use super::gates::GateList;
use super::jobs::{JobTable, STRIP_LENGTH};
use super::page::{Answer, Content, Section};
use super::parts::{self, Pager};
use super::visitor::{Listing, Visitor};
use crate::problem::Problem;

/// The other pages have the rest.
const GLIMPSE: Window = Window { limit: 5, offset: 0 };
const MOST_CONCERNS: usize = 20;

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    now: Timestamp,
    status: Status,
    gates: GateList,
    jobs: JobTable,
    pager: Pager,
    flows: FlowTable,
}

impl Overview {
    fn needs(&self) -> usize {
        self.status.attention.len() + self.status.approvals
    }

    fn headline(&self) -> String {
        match self.needs() {
            0 => "Nothing needs you".into(),
            1 => "1 thing needs you".into(),
            needs => format!("{} need you", count(needs, "thing")),
        }
    }
}

impl Content for Overview {
    fn title(&self) -> &'static str {
        "Overview"
    }

    fn refresh(&self) -> Option<u8> {
        Some(3)
    }
}

fn page_of(concern: &Concern) -> Option<String> {
    let of_job = concern.job_id.as_ref().map(|id| format!("/jobs/{id}"));
    concern.work_id.as_ref().map(|id| format!("/work/{id}")).or(of_job)
}

pub async fn show(visitor: Visitor, listing: Listing) -> Answer {
    let (engine, now) = (visitor.engine().clone(), visitor.now);
    let is_attended = visitor.backend.is_attended().await?;
    let read = move |tx: &Tx| {
        let (gates, flows) =
            (gates::list(tx, Standing::Open, GLIMPSE)?, flows::list(tx, &FlowFilter::default(), GLIMPSE)?);
        Ok::<_, Problem>((Status::read(tx, &engine, is_attended)?, gates.items, flows.items))
    };
    let (status, gates, flows) = visitor.read(read).await?;
    let jobs = visitor.jobs(listing.window(), STRIP_LENGTH).await?;
    let overview = Overview {
        now,
        status,
        gates: GateList { gates, now },
        pager: listing.pager(jobs.next_offset),
        jobs: JobTable { jobs: jobs.items, now, may_act: visitor.may(Scope::All) },
        flows: FlowTable { flows, now },
    };
    visitor.page(Section::Overview, overview).await
}
