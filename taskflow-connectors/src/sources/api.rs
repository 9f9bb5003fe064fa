//! A JSON API, page by page.

use serde_json::Value;
use taskflow_core::{Collected, FailedSource, Failure, Item, json_at};
use url::Url;

use super::fetch::{Document, Fetcher};
use super::records::{self, text_of};
use super::{Api, Paging};

const DEFAULT_MAX_PAGES: usize = 10;

struct Answer {
    items: Vec<Item>,
    next: Option<Url>,
}

/// Trouble after the first page keeps what was read, and is named beside it.
pub(super) async fn read(fetcher: &Fetcher<'_>, spec: &Api) -> Result<Collected, Failure> {
    let Answer { mut items, mut next } = Answer::parse(&fetcher.first().await?, fetcher, spec)?;
    let max_pages = spec.max_pages.map_or(DEFAULT_MAX_PAGES, usize::from);
    let (mut pages, mut trouble) = (1, None);
    while let Some(url) = next.take_if(|_| pages < max_pages) {
        pages += 1;
        match fetcher.follow(&url).await.and_then(|document| Answer::parse(&document, fetcher, spec)) {
            // An API that ignores the parameter gives its first page for ever.
            Ok(answer)
                if answer.items.first().zip(items.first()).is_some_and(|(a, b)| is_same_record(a, b)) => {}
            Ok(answer) => {
                items.extend(answer.items);
                next = answer.next;
            }
            Err(failure) => trouble = Some(format!("page {pages}: {failure}")),
        }
    }
    if next.is_some() && spec.max_pages.is_none() {
        trouble = Some(format!("only its first {max_pages} pages were read; set `max_pages`"));
    }
    let failed = trouble.map(|reason| FailedSource { source: fetcher.location.to_string(), reason });
    Ok(Collected { items, failed: Vec::from_iter(failed) })
}

fn is_same_record(one: &Item, other: &Item) -> bool {
    (&one.title, &one.content, &one.as_of, &one.rest)
        == (&other.title, &other.content, &other.as_of, &other.rest)
}

impl Answer {
    fn parse(document: &Document, fetcher: &Fetcher, spec: &Api) -> Result<Self, Failure> {
        let body: Value = serde_json::from_slice(document.body_without_bom())
            .map_err(|cause| Failure::permanent(format_args!("it is not JSON ({cause})")))?;
        let items = records::items(&body, document, fetcher, spec)?;
        let next = match &spec.paging {
            None => document.next.clone(),
            Some(paging) => paging.next(&document.url, &body, items.len()),
        };
        Ok(Self { next: next.filter(|next| *next != document.url), items })
    }
}

impl Paging {
    fn next(&self, url: &Url, body: &Value, count: usize) -> Option<Url> {
        let found =
            |path| json_at(body, path).map(text_of).filter(|text| !text.is_empty() && text != "false");
        let advance = |name: &str, first: usize, step| {
            let current =
                url.query_pairs().find(|(key, _)| key == name).map_or(Ok(first), |(_, value)| value.parse());
            let next = current.ok()?.checked_add(step).filter(|_| count > 0)?;
            Some(with_param(url, name, &next.to_string()))
        };
        match self {
            Self::Next { next } => url.join(&found(next)?).ok(),
            Self::Cursor { cursor, param } => Some(with_param(url, param, &found(cursor)?)),
            Self::Page { page } => advance(page, 1, 1),
            Self::Offset { offset } => advance(offset, 0, count),
        }
    }
}

fn with_param(url: &Url, name: &str, value: &str) -> Url {
    let mut next = url.clone();
    next.query_pairs_mut()
        .clear()
        .extend_pairs(url.query_pairs().filter(|(key, _)| key != name))
        .append_pair(name, value);
    next
}
