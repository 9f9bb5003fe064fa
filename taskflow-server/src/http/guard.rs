//! Who is asking, and what browsers may do with the answer.

use axum::http::header::{self, AsHeaderName};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::Response;
use taskflow_runtime::access::{Holder, Pass, Scope};

use super::App;
use crate::problem::Problem;

/// No inline code, nothing from elsewhere, and no framing.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

impl App {
    /// The API takes a token and never a cookie, so a browser sends it nothing by itself.
    pub fn token_holder(&self, headers: &HeaderMap) -> Result<Holder, Problem> {
        let authorization = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let bearer = authorization.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = bearer.map(|(_, token)| token).or(text(headers, "x-openclaw-webhook-secret"));
        let Some(holder) = token.and_then(|token| self.keyring.holder_of(token)) else {
            let message =
                "send a token as `Authorization: Bearer TOKEN`; `taskflow token add NAME` makes one";
            return Err(self.wrong_secret(Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", message)));
        };
        self.rates.requests.spend(&holder.name)?;
        Ok(holder)
    }

    /// Whoever has signed in to the dashboard in this browser.
    pub fn signed_in(&self, headers: &HeaderMap) -> Option<Holder> {
        self.keyring.bearer(Pass::Session, self.session(headers)?)
    }

    pub fn session<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        let (ours, lines) = (self.cookie_name(), headers.get_all(header::COOKIE));
        let cookies = lines.into_iter().flat_map(|line| line.to_str().unwrap_or_default().split(';'));
        cookies
            .filter_map(|cookie| cookie.trim().split_once('='))
            .find(|(name, _)| *name == ours)
            .map(|found| found.1)
    }

    /// A `Set-Cookie` value. `None` signs out.
    pub fn cookie(&self, session: Option<&str>) -> String {
        let seconds = session.map_or(0, |_| Pass::Session.lifetime().0.as_secs());
        let secure = if self.url.scheme() == "https" { "; Secure" } else { "" };
        let (name, session) = (self.cookie_name(), session.unwrap_or_default());
        // `Lax`, so that a link in a chat message finds its reader signed in.
        format!("{name}={session}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
    }

    /// Cookies ignore ports, so two daemons on one host need two names.
    fn cookie_name(&self) -> String {
        format!("taskflow-{}", self.url.port_or_known_default().unwrap_or_default())
    }

    /// `refusal`, unless there have been too many.
    pub fn wrong_secret(&self, refusal: Problem) -> Problem {
        self.rates.guesses.spend("").err().unwrap_or(refusal)
    }

    /// Refuses what a page elsewhere made a browser send. Another port of the same host is elsewhere.
    pub fn require_own_page(&self, headers: &HeaderMap) -> Result<(), Problem> {
        let is_ours = match (text(headers, "sec-fetch-site"), text(headers, header::ORIGIN)) {
            (Some(site), _) => matches!(site, "same-origin" | "none"),
            (None, Some(origin)) => {
                origin == self.url.origin().ascii_serialization()
                    || origin
                        .split_once("://")
                        .is_some_and(|(_, host)| Some(host) == text(headers, header::HOST))
            }
            // Every browser sends one or the other with a form.
            (None, None) => true,
        };
        if is_ours {
            Ok(())
        } else {
            Err(Problem::forbidden("a page on another site cannot act on the dashboard"))
        }
    }
}

pub fn require(holder: &Holder, needed: Scope) -> Result<(), Problem> {
    let Holder { name, scope, .. } = holder;
    if *scope >= needed {
        return Ok(());
    }
    Err(Problem::forbidden(format_args!(
        "this needs the scope `{needed}`, and the token {name} has `{scope}`"
    )))
}

/// Adds the headers that every response carries.
pub(super) async fn shield(mut response: Response) -> Response {
    let by_status = match response.status() {
        StatusCode::UNAUTHORIZED => Some(("www-authenticate", "Bearer")),
        StatusCode::TOO_MANY_REQUESTS => Some(("retry-after", "2")),
        _ => None,
    };
    let always = [
        ("content-security-policy", CONTENT_POLICY),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-resource-policy", "same-origin"),
        // A gate's link must not reach the sites that its briefing cites.
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    for (name, value) in always.into_iter().chain(by_status) {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn text(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
