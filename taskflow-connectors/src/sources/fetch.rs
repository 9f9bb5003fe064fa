//! Fetches documents politely: a few at a time from each host, conditionally, and no sooner than asked.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_core::{Failure, Period};
use tokio::sync::Semaphore;
use url::Url;

use super::cache::Entry;
use super::{Access, Collector, Location};
use crate::http::{HttpError, MAX_BODY_BYTES, Response, Site, StatusCode};

const PER_HOST: usize = 4;
/// Well under the 256 open files that macOS allows a process.
static IN_FLIGHT: Semaphore = Semaphore::const_new(128);
const DEFAULT_TIMEOUT: Period = Period::seconds(20);
const ATTEMPTS: u32 = 3;
const BACKOFF: Duration = Duration::from_millis(200);
/// A longer `Retry-After` fails the source for this run, and is remembered up to `LONGEST_HOLD`.
const LONGEST_WAIT: Period = Period::seconds(30);
const LONGEST_HOLD: Duration = Duration::from_hours(1);
const JUST_FETCHED: Period = Period::seconds(60);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Document {
    /// Where it was found, after redirects.
    pub url: Url,
    pub retrieved_at: Timestamp,
    pub content_type: Option<String>,
    /// The next page, by the `Link` header.
    pub next: Option<Url>,
    etag: Option<String>,
    last_modified: Option<String>,
    #[serde(skip)]
    pub body: Vec<u8>,
}

/// The requests that each host may have at once.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Arc<Semaphore>>>);

impl Turns {
    fn at(&self, url: &Url) -> Arc<Semaphore> {
        let mut hosts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let host = hosts.entry(url.host_str().unwrap_or_default().to_owned());
        Arc::clone(host.or_insert_with(|| Arc::new(Semaphore::new(PER_HOST))))
    }
}

/// Fetches one source, and what it links to.
pub(super) struct Fetcher<'a> {
    pub collector: &'a Collector,
    pub location: &'a Location,
    pub site: Site,
}

impl Collector {
    pub(super) fn open<'a>(
        &'a self,
        location: &'a Location,
        access: &Access,
    ) -> Result<Fetcher<'a>, Failure> {
        let home = match location {
            Location::Web(url) => url.clone(),
            Location::File(path) => file_url(&self.dir.join(path))?,
        };
        let site = Site::new(&home, &access.headers, &access.query, &self.env).map_err(Failure::permanent)?;
        let site =
            site.allowing(&access.allow_hosts).with_timeout(access.timeout.unwrap_or(DEFAULT_TIMEOUT).0);
        Ok(Fetcher { collector: self, location, site })
    }
}

impl Fetcher<'_> {
    /// The source's own document.
    pub async fn first(&self) -> Result<Document, Failure> {
        self.home(ATTEMPTS).await
    }

    /// [`Self::first`], for a caller that retries by itself.
    pub async fn first_try(&self) -> Result<Document, Failure> {
        self.home(1).await
    }

    /// A document that the source's content names. It is never a file.
    pub async fn follow(&self, link: &Url) -> Result<Document, Failure> {
        self.fetch(link, ATTEMPTS).await
    }

    async fn home(&self, attempts: u32) -> Result<Document, Failure> {
        match self.location {
            Location::Web(_) => self.fetch(&self.site.home(), attempts).await,
            Location::File(path) => {
                let body = read_file(&self.collector.dir.join(path))?;
                Ok(Document::new(self.site.home(), self.collector.clock.now(), body))
            }
        }
    }

    async fn fetch(&self, url: &Url, attempts: u32) -> Result<Document, Failure> {
        let host = self.collector.turns.at(url);
        let _turn = host.acquire().await;
        let (cache, key) = (self.collector.cache.as_ref(), self.site.request_key(url));
        let run = cache.and_then(|cache| cache.run.clone());
        let mut entry = cache.and_then(|cache| cache.load(&key)).unwrap_or_default();
        let is_this_runs = |document: &mut Document| {
            run.is_some()
                && entry.run == run
                && JUST_FETCHED.after(document.retrieved_at) > self.collector.clock.now()
        };
        if let Some(document) = entry.document.take_if(is_this_runs) {
            return Ok(document);
        }
        let refreshed = self.refresh(url, &mut entry, attempts).await;
        entry.run = run.filter(|_| refreshed.is_ok());
        cache.inspect(|cache| cache.save(&key, &entry));
        refreshed?;
        entry.document.ok_or_else(|| Failure::permanent("it answered 304 Not Modified to a first request"))
    }

    async fn refresh(&self, url: &Url, entry: &mut Entry, attempts: u32) -> Result<(), Failure> {
        let mut attempt = 1;
        loop {
            self.wait_until(entry.not_before).await?;
            match self.request(url, entry).await {
                Err(error)
                    if attempt < attempts
                        && error.is_transient()
                        && !matches!(error, HttpError::TimedOut { .. }) =>
                {
                    tokio::time::sleep(BACKOFF * attempt).await;
                    attempt += 1;
                }
                Err(HttpError::Private { host }) => {
                    return Err(Failure::permanent(format_args!(
                        "a link leads to the private address {host}; list it under `allow_hosts` if you trust it"
                    )));
                }
                result => return Ok(result?),
            }
        }
    }

    async fn wait_until(&self, not_before: Option<Timestamp>) -> Result<(), Failure> {
        let Some(time) = not_before else { return Ok(()) };
        if time > LONGEST_WAIT.after(self.collector.clock.now()) {
            return Err(Failure::transient(format_args!("it asked not to be called again before {time:.0}")));
        }
        self.collector.clock.sleep_until(time).await;
        Ok(())
    }

    async fn request(&self, url: &Url, entry: &mut Entry) -> Result<(), HttpError> {
        let _slot = IN_FLIGHT.acquire().await;
        let conditions = entry.document.as_ref().map(Document::conditions).unwrap_or_default();
        let (url, response) = self.site.get(url, &conditions).await?;
        let now = self.collector.clock.now();
        let wait = response.retry_after(now).filter(|_| !response.status.is_success());
        entry.not_before = wait.map(|wait| Period(wait.min(LONGEST_HOLD)).after(now));
        match &mut entry.document {
            Some(document) if response.status == StatusCode::NOT_MODIFIED => document.retrieved_at = now,
            stored => *stored = Some(self.document(url, now, response.error_for_status()?)),
        }
        Ok(())
    }

    fn document(&self, url: Url, now: Timestamp, response: Response) -> Document {
        let header = |name| response.header(name).map(str::to_owned);
        let next = header("link").and_then(|links| url.join(next_link(&links)?).ok());
        Document {
            content_type: header("content-type"),
            next: next.map(|next| self.site.without_credentials(next)),
            etag: header("etag"),
            last_modified: header("last-modified"),
            ..Document::new(url, now, response.body)
        }
    }
}

impl Document {
    fn new(url: Url, retrieved_at: Timestamp, body: Vec<u8>) -> Self {
        Self { url, retrieved_at, content_type: None, next: None, etag: None, last_modified: None, body }
    }

    pub fn retrieved_at(&self) -> String {
        format!("{:.0}", self.retrieved_at)
    }

    pub fn body_without_bom(&self) -> &[u8] {
        self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body)
    }

    fn conditions(&self) -> Vec<(&'static str, &str)> {
        let conditions = [("if-none-match", &self.etag), ("if-modified-since", &self.last_modified)];
        conditions.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?))).collect()
    }
}

/// The target of `<URL>; rel="next"` in a `Link` header.
fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    links.find(|(_, about)| about.replace(['"', ' '], "").contains("rel=next")).map(|(target, _)| target)
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, Failure> {
    let unreadable = |cause| Failure::permanent(format_args!("cannot read the file: {cause}"));
    let about = path.metadata().map_err(unreadable)?;
    if !about.is_file() || about.len() > MAX_BODY_BYTES as u64 {
        return Err(Failure::permanent(format_args!(
            "it is not a file of at most {} MB",
            MAX_BODY_BYTES >> 20
        )));
    }
    std::fs::read(path).map_err(unreadable)
}

pub(super) fn file_url(path: &Path) -> Result<Url, Failure> {
    let absolute = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
    absolute.ok_or_else(|| Failure::permanent("it is not a valid path"))
}
