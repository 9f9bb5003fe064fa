//! The link in an approval notice, which stands in for a token at one gate while that is open.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use subtle::ConstantTimeEq;
use taskflow_runtime::access;
use taskflow_runtime::gates::{Gate, Verdict};

use super::gates::{GatePage, verdict_in};
use super::page::{Answer, Notice, Trouble, framed, go_to};
use super::visitor::Submission;
use crate::http::App;
use crate::problem::Problem;

/// Whom the record names for a decision by someone who has not signed in.
const LINK_HOLDER: &str = "approval link";

type Link = Path<(String, String)>;

/// Changes nothing, since chat apps fetch the links that they see.
pub async fn show(State(app): State<Arc<App>>, link: Link) -> Answer {
    let gate = find(&app, link).await?;
    if let Some(answer) = turned_away(&app, &gate) {
        return Ok(answer);
    }
    Ok(framed(&GatePage::of(&app, gate).await?, None))
}

pub async fn decide(State(app): State<Arc<App>>, link: Link, headers: HeaderMap, sent: Submission) -> Answer {
    let gate = find(&app, link).await?;
    if let Some(answer) = turned_away(&app, &gate) {
        return Ok(answer);
    }
    let approver = app.signed_in(&headers).map(|holder| holder.name);
    match async { app.decide(Verdict { approver, ..verdict_in(&sent, &gate, LINK_HOLDER)? }).await }.await {
        Ok(gate) => Ok(outcome(&gate, gate.status(), "Your decision is on record. You can close this page.")),
        Err(problem) => {
            let page = GatePage::of(&app, gate).await?.refusing(&sent, &problem);
            Ok((problem.status, framed(&page, None)).into_response())
        }
    }
}

async fn find(app: &App, Path((id, key)): Link) -> Result<Gate, Trouble> {
    match app.gate(&id).await {
        Ok(gate) if access::link_key(&gate).as_bytes().ct_eq(key.as_bytes()).into() => {
            app.rates.requests.spend(LINK_HOLDER)?;
            Ok(gate)
        }
        Err(fault) if fault.status.is_server_error() => Err(fault.into()),
        _ => Err(app
            .wrong_secret(Problem::not_found("this link is not valid; check that all of it was copied"))
            .into()),
    }
}

/// The answer if the link is not enough, or no longer good.
fn turned_away(app: &App, gate: &Gate) -> Option<Response> {
    if gate.request.approvers.is_constrained() {
        return Some(go_to(&format!("/approvals/{}", gate.approval_id)));
    }
    let status = if gate.is_overdue(app.engine().clock.now()) { "expired" } else { gate.status() };
    let closed =
        || (StatusCode::GONE, outcome(gate, status, "There is nothing left to decide here.")).into_response();
    (status != "pending").then(closed)
}

fn outcome(gate: &Gate, status: &str, text: &str) -> Response {
    framed(
        &Notice { title: format!("{}: {status}", gate.workflow), text: text.into(), links_home: false },
        None,
    )
}
