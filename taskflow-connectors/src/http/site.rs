//! A host that a workflow's author named, and the rules for following links away from it.

use std::time::Duration;

use reqwest::RequestBuilder;
use taskflow_core::{Env, Params, SecretError, digest};
use url::Url;

use super::{DEFAULT_TIMEOUT, HttpError, Response, get, get_public, host_of, send};

const MAX_REDIRECTS: usize = 10;

/// Credentials go only to the author's own host. Any other host must be public, or allowed by name.
///
/// URLs travel without their credentials, which are added as each request is sent, so a URL that
/// comes out of here can be stored and shown.
#[derive(Clone)]
pub struct Site {
    home: Url,
    headers: Vec<(String, String)>,
    query: Vec<(String, String)>,
    allowed_hosts: Vec<String>,
    timeout: Duration,
}

impl Site {
    pub fn new(home: &Url, headers: &Params, query: &Params, env: &Env) -> Result<Self, SecretError> {
        let (headers, query) = (headers.read(env)?, query.read(env)?);
        Ok(Self { home: home.clone(), headers, query, allowed_hosts: Vec::new(), timeout: DEFAULT_TIMEOUT })
    }

    /// Lets links lead to these private hosts, each `HOST` or `HOST:PORT`.
    pub fn allowing(self, hosts: &[String]) -> Self {
        Self { allowed_hosts: hosts.to_vec(), ..self }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub fn home(&self) -> Url {
        self.without_credentials(self.home.clone())
    }

    /// Whether the author vouched for this URL's host, so that it may be private.
    pub fn trusts(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
        let names_it =
            |allowed: &String| allowed.eq_ignore_ascii_case(host) || allowed.eq_ignore_ascii_case(&with_port);
        self.is_home(url) || self.allowed_hosts.iter().any(names_it)
    }

    /// Tells apart requests that could be answered differently, without holding their secrets.
    pub fn request_key(&self, url: &Url) -> String {
        digest(format!("{url} {} {:?} {:?} {:?}", self.home, self.headers, self.query, self.allowed_hosts))
    }

    /// Fetches `url` through any redirects, and says where it ended.
    pub async fn get(&self, url: &Url, headers: &[(&str, &str)]) -> Result<(Url, Response), HttpError> {
        let mut url = self.without_credentials(url.clone());
        for _ in 0..=MAX_REDIRECTS {
            let request = self.request(&url).await?.timeout(self.timeout);
            let response =
                send(headers.iter().fold(request, |request, (name, value)| request.header(*name, *value)))
                    .await?;
            let location = response.headers.get("location").filter(|_| response.status.is_redirection());
            match location.and_then(|next| url.join(&String::from_utf8_lossy(next.as_bytes())).ok()) {
                Some(next) => url = self.without_credentials(next),
                None => return Ok((url, response)),
            }
        }
        Err(HttpError::Invalid(format!("{} redirects more than {MAX_REDIRECTS} times", host_of(&url))))
    }

    async fn request(&self, url: &Url) -> Result<RequestBuilder, HttpError> {
        if !self.is_home(url) {
            return if self.trusts(url) { get(url) } else { get_public(url).await };
        }
        let mut url = url.clone();
        set_login(&mut url, self.home.username(), self.home.password());
        let request = get(&url)?.query(&self.query);
        Ok(self.headers.iter().fold(request, |request, (name, value)| request.header(name, value)))
    }

    fn is_home(&self, url: &Url) -> bool {
        let is_upgrade = url.scheme() == "https" && url.port().or(self.home.port()).is_none();
        url.origin() == self.home.origin() || is_upgrade && url.host() == self.home.host()
    }

    /// Servers echo a request's query in redirects and `next` links, secrets included.
    pub fn without_credentials(&self, mut url: Url) -> Url {
        set_login(&mut url, "", None);
        let is_ours =
            |name: &str, value: &str| self.query.iter().any(|ours| ours.0 == name && ours.1 == value);
        let kept: Vec<_> =
            url.query_pairs().into_owned().filter(|(name, value)| !is_ours(name, value)).collect();
        if kept.len() < url.query_pairs().count() {
            url.set_query(None);
            if !kept.is_empty() {
                url.query_pairs_mut().extend_pairs(kept);
            }
        }
        url
    }
}

fn set_login(url: &mut Url, user: &str, password: Option<&str>) {
    // This fails only for a URL with no host, which holds no login.
    let _ = url.set_password(password).and_then(|()| url.set_username(user));
}
