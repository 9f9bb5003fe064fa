//! A web page's readable text and its date.

use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;
use taskflow_core::{Failure, Item};

use super::fetch::{Document, Fetcher};
use super::html::{self, Readable};
use super::{Location, Page, parse_aside};

/// The HTML standard wants a `<meta charset>` within this many bytes.
const CHARSET_WITHIN: usize = 1024;

pub(super) async fn read(fetcher: &Fetcher<'_>, spec: &Page) -> Result<Item, Failure> {
    // Fetched even for the browser, which would show an error page as if it were the article.
    let mut document = fetcher.first().await?;
    if spec.render {
        let collector = fetcher.collector;
        document.body = collector.browser.render(&document.url, &fetcher.site, &collector.env).await?.into();
        document.content_type = Some("text/html; charset=utf-8".to_owned());
    }
    let (url, retrieved_at) = (document.url.clone(), document.retrieved_at());
    let page = readable(document).await?;
    if page.text.is_empty() {
        return Err(Failure::permanent("the page has no text; if scripts write it, set `render: true`"));
    }
    let source = match fetcher.location {
        Location::Web(_) => url.host_str().map(str::to_owned),
        Location::File(_) => Some(fetcher.location.to_string()),
    };
    Ok(Item { source, ..page.into_item(url.into(), retrieved_at) })
}

pub(super) async fn readable(document: Document) -> Result<Readable, Failure> {
    let content_type = document.content_type.clone().unwrap_or_else(|| "text/html".to_owned()).to_lowercase();
    if !content_type.starts_with("text/") && !content_type.contains("html") {
        return Err(Failure::permanent(format_args!("it is {content_type}, not a web page")));
    }
    parse_aside(move || {
        let head = document.body.get(..CHARSET_WITHIN).unwrap_or(&document.body);
        let encoding = declared_charset(content_type.as_bytes()).or_else(|| declared_charset(head));
        Ok(html::readable(&encoding.unwrap_or(UTF_8).decode(&document.body).0))
    })
    .await
}

fn declared_charset(text: &[u8]) -> Option<&'static Encoding> {
    static CHARSET: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"(?i-u)charset=["']?([\w-]+)"#).ok());
    Encoding::for_label(CHARSET.as_ref()?.captures(text)?.get(1)?.as_bytes())
}

impl Readable {
    /// An item for a document that keeps its address as it changes.
    pub(super) fn into_item(self, source_url: String, retrieved_at: String) -> Item {
        let rest = [("updatable".to_owned(), true.into())].into_iter().collect();
        Item {
            source_url,
            retrieved_at,
            as_of: self.date,
            title: self.title,
            content: self.text,
            rest,
            ..Item::default()
        }
    }
}
