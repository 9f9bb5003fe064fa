//! Trading a token, or a one-time link, for a cookie.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use taskflow_runtime::access::Pass;

use super::page::{Answer, Content, framed, go_to};
use super::parts::sentence;
use super::visitor::Submission;
use crate::http::App;
use crate::problem::Problem;

#[derive(Default, Deserialize, Template)]
#[template(path = "sign_in.html")]
#[serde(default)]
pub struct SignIn {
    next: String,
    #[serde(skip)]
    error: Option<String>,
}

impl Content for SignIn {
    fn title(&self) -> &'static str {
        "Sign in"
    }
}

pub async fn show(Query(page): Query<SignIn>) -> Response {
    framed(&page, None)
}

pub async fn enter(State(app): State<Arc<App>>, form: Submission) -> Answer {
    let (secret, next, keys) = (form.get("token").to_owned(), form.get("next"), Arc::clone(&app));
    let session = tokio::task::spawn_blocking(move || keys.keyring.sign_in(&secret)).await;
    if let Some(session) = session.map_err(Problem::internal)?? {
        return Ok(
            ([(header::SET_COOKIE, app.cookie(Some(&session)))], go_to(own_path(next))).into_response()
        );
    }
    let message = "that token is unknown, or that link has been used or has expired";
    let refusal = app.wrong_secret(Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", message));
    let page = SignIn { next: next.into(), error: Some(sentence(&refusal.message)) };
    Ok((refusal.status, framed(&page, None)).into_response())
}

pub async fn leave(State(app): State<Arc<App>>, headers: HeaderMap, _: Submission) -> impl IntoResponse {
    if let Some(session) = app.session(&headers) {
        app.keyring.withdraw(Pass::Session, session);
    }
    ([(header::SET_COOKIE, app.cookie(None))], go_to("/sign-in"))
}

/// `path`, unless a browser could take it for another site's address.
pub fn own_path(path: &str) -> &str {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && path.starts_with('/') && !path.contains("//") { path } else { "/" }
}
