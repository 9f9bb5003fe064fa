//! The sources of a briefing: feeds, JSON APIs, web pages, commits and files.
//!
//! ```
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use taskflow_connectors::sources::{Collect, Collector};
//!
//! let step: Collect = serde_json::from_value(serde_json::json!([{"files": "Cargo.toml"}]))?;
//! let harvest = Collector::new(std::env::current_dir()?).collect(&step).await?;
//! assert!(harvest.collected.items[0].source_url.ends_with("/Cargo.toml"));
//! # Ok(()) }
//! ```

mod api;
mod cache;
mod feed;
mod fetch;
mod files;
mod git;
mod html;
mod markdown;
mod nesting;
mod page;
mod records;
mod spec;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use taskflow_core::{Clock, Collected, Dated, Env, FailedSource, Failure, Item, SystemClock};

use crate::browser::Browser;
pub use cache::Cache;
use fetch::Turns;
pub use spec::{Access, Api, Collect, Feed, Files, Git, Location, Page, Paging, Source};

/// Reads sources for one step.
pub struct Collector {
    /// What relative paths start from.
    pub dir: PathBuf,
    pub env: Env,
    pub clock: Arc<dyn Clock>,
    pub browser: Browser,
    /// Without one, every request is made in full.
    pub cache: Option<Cache>,
    turns: Turns,
}

/// What a step's sources gave.
#[derive(Debug, Default)]
pub struct Harvest {
    pub collected: Collected,
    /// How many sources answered, even with no items.
    pub answered: usize,
}

/// One feed, API, page, repository or pattern of a step.
#[derive(Debug, Clone, Copy)]
pub enum Target<'a> {
    Feed(&'a Location, &'a Feed),
    Json(&'a Location, &'a Api),
    Page(&'a Location, &'a Page),
    Git(&'a Path, &'a Git),
    Files(&'a str),
}

impl Collect {
    pub fn targets(&self) -> Vec<Target<'_>> {
        let mut targets = Vec::new();
        for source in self.0.iter() {
            match source {
                Source::Feed(spec) => targets.extend(spec.feed.iter().map(|at| Target::Feed(at, spec))),
                Source::Json(spec) => targets.extend(spec.json.iter().map(|at| Target::Json(at, spec))),
                Source::Page(spec) => targets.extend(spec.page.iter().map(|at| Target::Page(at, spec))),
                Source::Git(spec) => targets.extend(spec.git.iter().map(|at| Target::Git(at, spec))),
                Source::Files(spec) => {
                    targets.extend(spec.files.iter().map(|pattern| Target::Files(pattern)));
                }
            }
        }
        targets
    }
}

impl Target<'_> {
    /// Every [`kind`](Self::kind).
    pub const KINDS: [&'static str; 5] = ["feed", "json", "page", "git", "files"];

    /// The key that a workflow writes it under.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Feed(..) => "feed",
            Self::Json(..) => "json",
            Self::Page(..) => "page",
            Self::Git(..) => "git",
            Self::Files(_) => "files",
        }
    }

    /// Whether it is on this machine, where an earlier step may have yet to write it.
    pub fn is_local(&self) -> bool {
        !matches!(
            self,
            Self::Feed(Location::Web(_), _)
                | Self::Json(Location::Web(_), _)
                | Self::Page(Location::Web(_), _)
        )
    }

    pub fn needs_browser(&self) -> bool {
        matches!(self, Self::Page(_, Page { render: true, .. }))
    }

    /// A name that is fit for readers.
    pub fn name(&self) -> String {
        match self {
            Self::Feed(at, _) | Self::Json(at, _) | Self::Page(at, _) => at.to_string(),
            Self::Git(path, _) if *path == Path::new(".") => "git history".to_owned(),
            Self::Git(path, _) => format!("git history of {}", path.display()),
            Self::Files(pattern) => (*pattern).to_owned(),
        }
    }
}

impl Collector {
    pub fn new(dir: PathBuf) -> Self {
        let (env, browser, turns) = Default::default();
        Self { dir, env, clock: Arc::new(SystemClock), browser, cache: None, turns }
    }

    /// Reads every source at once. It fails only if none answers; the others are named in the result.
    pub async fn collect(&self, step: &Collect) -> Result<Harvest, Failure> {
        let targets = step.targets();
        let results = join_all(targets.iter().map(|target| self.read(*target))).await;
        let may_pass = results.iter().any(|result| result.as_ref().is_err_and(Failure::is_transient));
        let mut harvest = Harvest::default();
        for (target, result) in targets.iter().zip(results) {
            match result {
                Ok(Collected { items, failed }) => {
                    harvest.answered += 1;
                    harvest.collected.items.extend(items);
                    harvest.collected.failed.extend(failed);
                }
                Err(failure) => harvest
                    .collected
                    .failed
                    .push(FailedSource { source: target.name(), reason: failure.message }),
            }
        }
        self.cache.iter().for_each(Cache::prune);
        if harvest.answered > 0 {
            return Ok(harvest);
        }
        let reasons =
            harvest.collected.failed.iter().map(|failed| format!("\n  {}: {}", failed.source, failed.reason));
        let message = match reasons.reduce(|all, next| all + &next) {
            Some(reasons) => format!("no source answered:{reasons}"),
            None => "the list of sources is empty".to_owned(),
        };
        Err(if may_pass { Failure::transient(message) } else { Failure::permanent(message) })
    }

    /// Checks that a source answers, with one request at most.
    pub async fn probe(&self, target: Target<'_>) -> Result<String, Failure> {
        match target {
            Target::Feed(at, spec) => {
                let entries = feed::entries(self.open(at, &spec.access)?.first_try().await?).await?;
                Ok(format!(
                    "answers with {} {}",
                    entries.len(),
                    if entries.len() == 1 { "entry" } else { "entries" }
                ))
            }
            Target::Json(at, Api { access, .. }) | Target::Page(at, Page { access, .. }) => {
                self.open(at, access)?.first_try().await.map(|_| "answers".to_owned())
            }
            Target::Git(path, _) => {
                git::Repository::open(&self.dir.join(path)).await.map(|_| "has commits".to_owned())
            }
            Target::Files(pattern) => {
                files::find(&self.dir, pattern).await.map(|found| format!("{} found", found.paths.len()))
            }
        }
    }

    async fn read(&self, target: Target<'_>) -> Result<Collected, Failure> {
        match target {
            Target::Feed(at, spec) => feed::read(&self.open(at, &spec.access)?, spec).await,
            Target::Json(at, spec) => api::read(&self.open(at, &spec.access)?, spec).await,
            Target::Page(at, spec) => {
                page::read(&self.open(at, &spec.access)?, spec).await.map(|item| whole(vec![item]))
            }
            Target::Git(path, spec) => git::read(self, path, spec).await.map(whole),
            Target::Files(pattern) => files::read(self, pattern).await,
        }
    }

    fn now(&self) -> String {
        format!("{:.0}", self.clock.now())
    }
}

fn whole(items: Vec<Item>) -> Collected {
    Collected { items, failed: Vec::new() }
}

/// A source's date in the standard spelling. One that cannot be read is kept, for provenance to name.
fn tidy_date(text: &str) -> String {
    text.parse::<Dated>().map_or_else(|_| text.trim().to_owned(), |dated| dated.to_string())
}

/// Parses on another thread, so that a large document stalls no request and a parser's panic costs one source.
async fn parse_aside<T: Send + 'static>(
    parse: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(parse).await.map_err(|_| Failure::permanent("it could not be parsed"))?
}
