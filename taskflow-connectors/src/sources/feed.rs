//! RSS, Atom and JSON Feed.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use feed_rs::model::{self, Entry, FeedType, Text};
use futures_util::future::join_all;
use taskflow_core::{Collected, Dated, FailedSource, Failure, Item};
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::fetch::{Document, Fetcher};
use super::{Feed, html, page, parse_aside, tidy_date};

/// How long a feed's articles may take together. The rest keep their summaries.
const FULL_TEXT_TIME: Duration = Duration::from_mins(1);

pub(super) async fn read(fetcher: &Fetcher<'_>, spec: &Feed) -> Result<Collected, Failure> {
    let mut items = entries(fetcher.first().await?).await?;
    if let Some(limit) = spec.limit {
        items.sort_by_cached_key(|item| {
            Reverse(item.as_of.as_ref().and_then(|date| date.parse().ok()).map(Dated::start))
        });
        items.truncate(limit.get());
    }
    let failed = if spec.full_text { add_full_text(fetcher, &mut items).await } else { None };
    Ok(Collected { items, failed: Vec::from_iter(failed) })
}

pub(super) async fn entries(document: Document) -> Result<Vec<Item>, Failure> {
    parse_aside(move || {
        let (feed, dates) = parse(&document)?;
        let title = feed.title.as_ref().map(plain).filter(|title| !title.is_empty());
        let source = title.or_else(|| document.url.host_str().map(str::to_owned));
        let is_rss = !matches!(feed.feed_type, FeedType::Atom | FeedType::JSON);
        let item = |entry: &Entry| {
            let date =
                entry.published.or(entry.updated).and_then(|slot| usize::try_from(slot.timestamp()).ok());
            Item {
                source_url: link(entry, &document.url, is_rss).map(String::from).unwrap_or_default(),
                retrieved_at: document.retrieved_at(),
                as_of: date.and_then(|slot| dates.get(slot)).map(|date| tidy_date(date)),
                title: entry.title.as_ref().map(plain).unwrap_or_default(),
                content: content(entry, is_rss),
                source: source.clone(),
                stale: false,
                rest: (!entry.id.is_empty())
                    .then(|| ("id".to_owned(), entry.id.as_str().into()))
                    .into_iter()
                    .collect(),
            }
        };
        Ok(feed.entries.iter().map(item).collect())
    })
    .await
}

/// The feed, and its dates as they were written.
///
/// `feed_rs` would turn a bare date into midnight and forget one that it cannot read. So each
/// timestamp that it is given here is really a position in the list of dates.
fn parse(document: &Document) -> Result<(model::Feed, Vec<String>), Failure> {
    let dates = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&dates);
    let parser = feed_rs::parser::Builder::new()
        .base_uri(Some(&document.url))
        .id_generator(|_, _, _| String::new())
        .timestamp_parser(move |text| {
            let mut dates = noted.lock().ok().filter(|_| !text.trim().is_empty())?;
            dates.push(text.to_owned());
            Some((UNIX_EPOCH + Duration::from_secs(dates.len() as u64 - 1)).into())
        })
        .build();
    let feed = parser.parse(document.body_without_bom()).map_err(|cause| {
        Failure::permanent(format_args!(
            "it is not an RSS, Atom or JSON feed ({cause}); for a web page, use `page`"
        ))
    })?;
    Ok((feed, dates.lock().map(|mut dates| std::mem::take(&mut *dates)).unwrap_or_default()))
}

/// The entry's own page. An RSS `guid` is a permalink unless it says otherwise.
fn link(entry: &Entry, feed: &Url, is_rss: bool) -> Option<Url> {
    let pages = entry
        .links
        .iter()
        .filter(|link| link.target.is_none() && link.rel.as_ref().is_none_or(|rel| rel == "alternate"));
    let pages = pages.map(|link| link.href.trim()).filter(|href| !href.is_empty());
    let permalink = entry.id.parse().ok().filter(|_| is_rss || entry.links.is_empty());
    // A feed from the web has no say over local files.
    let is_usable = |url: &Url| matches!(url.scheme(), "http" | "https") || url.scheme() == feed.scheme();
    pages.filter_map(|href| feed.join(href).ok()).chain(permalink).find(is_usable)
}

fn content(entry: &Entry, is_rss: bool) -> String {
    let body = entry
        .content
        .as_ref()
        .and_then(|content| Some(text(content.content_type.as_str(), content.body.as_ref()?)));
    let summaries =
        entry.summary.iter().chain(entry.media.iter().filter_map(|media| media.description.as_ref()));
    // RSS cannot say what a description is, and by custom it is HTML.
    let summary = |field: &Text| if is_rss { html::to_text(&field.content) } else { plain(field) };
    body.into_iter().chain(summaries.map(summary)).find(|text| !text.is_empty()).unwrap_or_default()
}

fn plain(field: &Text) -> String {
    text(field.content_type.as_str(), &field.content)
}

fn text(content_type: &str, body: &str) -> String {
    // Publishers put entities in plain text too, but there `<` is only a character.
    if content_type.contains("html") {
        html::to_text(body)
    } else {
        html::to_text(&body.replace('<', "&lt;"))
    }
}

async fn add_full_text(fetcher: &Fetcher<'_>, items: &mut [Item]) -> Option<FailedSource> {
    let deadline = Instant::now() + FULL_TEXT_TIME;
    let articles = items.iter_mut().map(async |item| {
        let enriched = timeout_at(deadline, add_article(fetcher, item)).await;
        enriched.unwrap_or_else(|_| Err(Failure::transient("time ran out"))).err()
    });
    let failures: Vec<_> = join_all(articles).await.into_iter().flatten().collect();
    failures.first().map(|first| FailedSource {
        source: fetcher.location.to_string(),
        reason: format!("{} of {} articles have only their summary: {first}", failures.len(), items.len()),
    })
}

async fn add_article(fetcher: &Fetcher<'_>, item: &mut Item) -> Result<(), Failure> {
    let link = item.source_url.parse().map_err(|_| Failure::permanent("an entry has no link"))?;
    let article = page::readable(fetcher.follow(&link).await?).await?;
    item.as_of = item.as_of.take().or(article.date);
    // What is shorter than the summary is a paywall or a cookie notice.
    if article.text.len() > item.content.len() {
        item.content = article.text;
    }
    Ok(())
}
