//! Reading and deciding gates.

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::Path;
use axum::response::IntoResponse;
use jiff::Timestamp;
use taskflow_core::id::short;
use taskflow_core::{Tx, tasks};
use taskflow_lobster::machine::Question;
use taskflow_runtime::access::Scope;
use taskflow_runtime::gates::{self, Gate, GateRef, Intent, Standing, Verdict};
use taskflow_runtime::{Engine, journal, messaging};

use super::form::Form;
use super::page::{Answer, Content, Section, go_to};
use super::parts::{self, Pager, Sheet, When, sentence};
use super::steps::{Omissions, unmaskable};
use super::visitor::{Listing, Submission, Visitor};
use crate::http::{App, require};
use crate::problem::Problem;
use crate::service::verdict;

#[derive(Template)]
#[template(path = "parts/gates.html")]
pub struct GateList {
    pub gates: Vec<Gate>,
    pub now: Timestamp,
}

impl HtmlSafe for GateList {}

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    list: GateList,
    decided: bool,
    pager: Pager,
}

impl Content for Approvals {
    fn title(&self) -> &'static str {
        "Approvals"
    }

    fn refresh(&self) -> Option<u8> {
        Some(3)
    }
}

#[derive(Template)]
#[template(path = "gate.html")]
pub struct GatePage {
    gate: Gate,
    sheet: Option<Sheet>,
    /// Why the content cannot be masked, and so is not shown.
    withheld: Option<String>,
    readers: Vec<String>,
    omissions: Omissions,
    form: Option<Form>,
    comment: String,
    /// Why the last try was refused.
    error: Option<String>,
    /// Why this reader cannot approve.
    barred: Option<String>,
    may_decide: bool,
    by_link: bool,
    now: Timestamp,
}

impl Content for GatePage {
    fn title(&self) -> &str {
        &self.gate.workflow
    }
}

impl GatePage {
    fn read(tx: &Tx, engine: &Engine, gate: Gate) -> Result<Self, Problem> {
        let facts = journal::facts(tx, &gate.flow_id)?.unwrap_or_default();
        let withheld = unmaskable(engine, &facts).map(|reason| reason.to_string());
        let message = messaging::gate_message(tx, engine, &gate)?.filter(|_| withheld.is_none());
        // A retry's finished steps are those of the flows before it.
        let (mut work, mut earlier) = (tasks::of_flow(tx, &gate.flow_id)?, facts.retry_of.clone());
        while let Some(flow_id) = earlier {
            work.extend(tasks::of_flow(tx, &flow_id)?);
            earlier = journal::facts(tx, &flow_id)?.and_then(|facts| facts.retry_of);
        }
        Ok(Self {
            sheet: message.map(|message| Sheet::new(message, gate.closed_at.unwrap_or(tx.now()))),
            withheld,
            readers: facts.audience.named_readers().cloned().collect(),
            omissions: Omissions::of(&work),
            form: form_of(&gate),
            comment: String::new(),
            error: None,
            barred: None,
            may_decide: true,
            by_link: true,
            now: tx.now(),
            gate,
        })
    }

    pub async fn of(app: &App, gate: Gate) -> Result<Self, Problem> {
        let engine = app.engine().clone();
        app.read(move |tx| Self::read(tx, &engine, gate)).await
    }

    fn seen_by(self, visitor: &Visitor) -> Self {
        let barred = self.gate.request.approvers.admit(Some(&visitor.holder.name)).err();
        let barred = barred.map(|refusal| sentence(&refusal.to_string()));
        Self { barred, may_decide: visitor.may(Scope::Approve), by_link: false, ..self }
    }

    /// The page again, with what was typed and what is wrong with it.
    pub fn refusing(mut self, sent: &Submission, problem: &Problem) -> Self {
        self.form.iter_mut().for_each(|form| form.fill(sent));
        Self { comment: sent.get("comment").into(), error: Some(sentence(&problem.message)), ..self }
    }

    fn is_open(&self) -> bool {
        self.gate.closed_at.is_none() && !self.gate.is_overdue(self.now)
    }
}

fn form_of(gate: &Gate) -> Option<Form> {
    let Question::Input { schema, defaults, .. } = &gate.request.question else { return None };
    Some(Form::new(schema, defaults.as_ref()))
}

pub fn verdict_in(sent: &Submission, gate: &Gate, name: &str) -> Result<Verdict, Problem> {
    let intent = match (sent.get("decision"), form_of(gate)) {
        ("reject", _) => Intent::Cancel,
        ("approve", None) => Intent::Approve,
        ("approve", Some(mut form)) => {
            form.fill(sent);
            Intent::Answer(form.answer().map_err(Problem::invalid)?)
        }
        _ => return Err(Problem::invalid("choose to approve or to reject")),
    };
    Ok(verdict(GateRef::Id(gate.approval_id.clone()), intent, name, Some(sent.get("comment").into())))
}

pub async fn list(visitor: Visitor, listing: Listing) -> Answer {
    let (decided, window) = (listing.status == "decided", listing.window());
    let standing = if decided { Standing::Closed } else { Standing::Open };
    let page = visitor.read(move |tx| gates::list(tx, standing, window)).await?;
    let (list, pager) = (GateList { gates: page.items, now: visitor.now }, listing.pager(page.next_offset));
    visitor.page(Section::Approvals, Approvals { list, decided, pager }).await
}

pub async fn show(visitor: Visitor, Path(id): Path<String>) -> Answer {
    let page = GatePage::of(&visitor, visitor.gate(&id).await?).await?;
    visitor.page(Section::Approvals, page.seen_by(&visitor)).await
}

pub async fn decide(visitor: Visitor, Path(id): Path<String>, sent: Submission) -> Answer {
    require(&visitor.holder, Scope::Approve)?;
    let gate = visitor.gate(&id).await?;
    match async { visitor.decide(verdict_in(&sent, &gate, &visitor.holder.name)?).await }.await {
        Ok(gate) => Ok(go_to(&format!("/flows/{}", gate.flow_id))),
        Err(problem) => {
            let page = GatePage::of(&visitor, visitor.gate(&id).await?).await?;
            let page = page.seen_by(&visitor).refusing(&sent, &problem);
            Ok((problem.status, visitor.page(Section::Approvals, page).await?).into_response())
        }
    }
}
