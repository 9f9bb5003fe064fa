//! What a browser sends: who it is signed in as, and its forms.

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::Method;
use axum::http::request::Parts;
use jiff::Timestamp;
use serde::Deserialize;
use taskflow_core::flows::Window;
use taskflow_runtime::access::{Holder, Scope};
use taskflow_runtime::gates;

use super::page::{Answer, Content, Navigation, Section, Trouble, framed};
use super::parts::Pager;
use crate::http::{App, body};
use crate::problem::Problem;

const PAGE_LENGTH: u32 = 25;

/// Someone who has signed in.
pub struct Visitor {
    app: Arc<App>,
    pub holder: Holder,
    pub now: Timestamp,
}

impl Deref for Visitor {
    type Target = App;

    fn deref(&self) -> &App {
        &self.app
    }
}

impl FromRequestParts<Arc<App>> for Visitor {
    type Rejection = Trouble;

    fn from_request_parts(head: &mut Parts, app: &Arc<App>) -> impl Future<Output = Result<Self, Trouble>> {
        std::future::ready(Self::admit(head, app))
    }
}

impl Visitor {
    fn admit(head: &Parts, app: &Arc<App>) -> Result<Self, Trouble> {
        let is_reading = matches!(head.method, Method::GET | Method::HEAD);
        if !is_reading {
            app.require_own_page(&head.headers)?;
        }
        let Some(holder) = app.signed_in(&head.headers) else {
            let here = head.uri.path_and_query().filter(|_| is_reading);
            return Err(Trouble::SignInFirst(here.map_or("/".into(), ToString::to_string)));
        };
        app.rates.requests.spend(&holder.name)?;
        Ok(Self { app: Arc::clone(app), holder, now: app.engine().clock.now() })
    }

    pub fn may(&self, scope: Scope) -> bool {
        self.holder.scope >= scope
    }

    pub async fn page(&self, section: Section, content: impl Content) -> Answer {
        let approvals = self.read(gates::count_open).await?;
        Ok(framed(&content, Some(Navigation { holder: &self.holder, section, approvals })))
    }
}

/// A form that one of our own pages sent.
#[derive(Default)]
pub struct Submission(Vec<(String, String)>);

impl FromRequest<Arc<App>> for Submission {
    type Rejection = Trouble;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Trouble> {
        app.require_own_page(request.headers())?;
        Ok(Self::parse(&body::read(request.into_body(), body::USUAL_LIMIT).await?))
    }
}

impl Submission {
    pub fn parse(body: &[u8]) -> Self {
        // Browsers send every line break as CRLF.
        let fields =
            url::form_urlencoded::parse(body).map(|(name, text)| (name.into(), text.replace("\r\n", "\n")));
        Self(fields.collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(field, _)| field == name).map(|(_, text)| text.as_str())
    }

    /// Empty if it was not sent.
    pub fn get(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }
}

/// Which part of a list is asked for.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub offset: u32,
    pub status: String,
    pub name: String,
}

impl<S: Sync> FromRequestParts<S> for Listing {
    type Rejection = Trouble;

    fn from_request_parts(head: &mut Parts, _: &S) -> impl Future<Output = Result<Self, Trouble>> {
        let parsed = Query::<Self>::try_from_uri(&head.uri).map_err(Problem::invalid);
        let trimmed = |Query(listing): Query<Self>| Self { name: listing.name.trim().into(), ..listing };
        std::future::ready(parsed.map(trimmed).map_err(Trouble::from))
    }
}

impl Listing {
    pub fn window(&self) -> Window {
        Window { limit: PAGE_LENGTH, offset: self.offset }
    }

    pub fn is_narrowed(&self) -> bool {
        self.offset > 0 || !self.status.is_empty() || !self.name.is_empty()
    }

    pub fn pager(&self, next_offset: Option<u32>) -> Pager {
        let link = |offset: u32| {
            let filters = [("status", &self.status), ("name", &self.name)];
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.extend_pairs(filters.into_iter().filter(|(_, wanted)| !wanted.is_empty()));
            format!("?{}", query.append_pair("offset", &offset.to_string()).finish())
        };
        let previous = (self.offset > 0).then(|| self.offset.saturating_sub(PAGE_LENGTH));
        Pager { previous: previous.map(link), next: next_offset.map(link) }
    }
}
