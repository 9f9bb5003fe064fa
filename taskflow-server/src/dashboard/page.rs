//! The frame around every page.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Redirect, Response};
use taskflow_runtime::access::Holder;

use super::parts::sentence;
use crate::problem::Problem;

pub type Answer = Result<Response, Trouble>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Overview,
    Approvals,
    Flows,
    Briefings,
    Sessions,
}

const SECTIONS: [(Section, &str, &str); 5] = [
    (Section::Overview, "/", "Overview"),
    (Section::Approvals, "/approvals", "Approvals"),
    (Section::Flows, "/flows", "Flows"),
    (Section::Briefings, "/briefings", "Briefings"),
    (Section::Sessions, "/sessions", "Sessions"),
];

/// What goes inside the frame.
pub trait Content: Template {
    fn title(&self) -> &str;

    /// The seconds between looks for news, on a page that keeps itself up to date.
    fn refresh(&self) -> Option<u8> {
        None
    }
}

/// Only someone who has signed in gets one.
pub struct Navigation<'a> {
    pub holder: &'a Holder,
    pub section: Section,
    pub approvals: u32,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    refresh: Option<u8>,
    navigation: Option<Navigation<'a>>,
    content: String,
}

pub fn framed(content: &impl Content, navigation: Option<Navigation>) -> Response {
    let frame = |html| {
        Frame { title: content.title(), refresh: content.refresh(), navigation, content: html }.render()
    };
    content.render().and_then(frame).map(Html).map_err(Problem::internal).into_response()
}

pub fn go_to(path: &str) -> Response {
    Redirect::to(path).into_response()
}

/// Why there is no page to show.
pub enum Trouble {
    /// Signing in leads on to this path.
    SignInFirst(String),
    Problem(Problem),
}

impl<E: Into<Problem>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::Problem(error.into())
    }
}

/// A page that only says one thing.
#[derive(Template)]
#[template(path = "notice.html")]
pub struct Notice {
    pub title: String,
    pub text: String,
    pub links_home: bool,
}

impl Content for Notice {
    fn title(&self) -> &str {
        &self.title
    }
}

impl IntoResponse for Trouble {
    fn into_response(self) -> Response {
        let Problem { status, message, .. } = match self {
            Self::Problem(problem) => problem,
            Self::SignInFirst(path) => {
                let next: String = url::form_urlencoded::byte_serialize(path.as_bytes()).collect();
                return go_to(&format!("/sign-in?next={next}"));
            }
        };
        let title = match status {
            StatusCode::NOT_FOUND => "Nothing here",
            StatusCode::FORBIDDEN => "Not allowed",
            status if status.is_client_error() => "That was not done",
            _ => "Something went wrong",
        };
        (status, framed(&Notice { title: title.into(), text: sentence(&message), links_home: true }, None))
            .into_response()
    }
}
