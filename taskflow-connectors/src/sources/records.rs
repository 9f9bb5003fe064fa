//! Turns an API's records into items.

use serde_json::Value;
use taskflow_core::{Failure, Item, json_at};
use url::Url;

use super::fetch::{Document, Fetcher};
use super::{Api, html, tidy_date};

/// Where each field is looked for when `fields` does not say.
const USUAL_PATHS: [(&str, &[&str]); 5] = [
    ("sourceUrl", &["sourceUrl", "html_url", "link", "url"]),
    ("asOf", &["asOf", "published_at", "publishedAt", "published", "date", "created_at", "createdAt"]),
    ("title", &["title", "headline", "name"]),
    ("content", &["content", "body", "text", "summary", "description"]),
    ("id", &["id"]),
];

pub(super) fn items(
    body: &Value,
    document: &Document,
    fetcher: &Fetcher,
    spec: &Api,
) -> Result<Vec<Item>, Failure> {
    let records = records(body, spec.items.as_deref())?;
    for (name, path) in &spec.fields {
        let has_it = |record| record_has(record, path);
        if let Some(record) = records.first().filter(|_| !records.iter().any(has_it)) {
            return Err(Failure::permanent(format_args!(
                "no record has `{path}` for {name}; {}",
                keys_of(record)
            )));
        }
    }
    let item = |(position, record)| Record { record, spec }.item(position, document, fetcher);
    Ok(records.iter().enumerate().map(item).collect())
}

fn records<'a>(body: &'a Value, path: Option<&str>) -> Result<&'a [Value], Failure> {
    let list = match path {
        Some(path) => json_at(body, path).ok_or_else(|| {
            Failure::permanent(format_args!("the answer has nothing at `{path}`; {}", keys_of(body)))
        })?,
        None => match body
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, field)| is_list_of_records(field))
            .collect::<Vec<_>>()[..]
        {
            [] => body,
            [(_, only)] => only,
            _ => {
                return Err(Failure::permanent(format_args!(
                    "say which list to take with `items`; {}",
                    keys_of(body)
                )));
            }
        },
    };
    Ok(list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice))
}

fn is_list_of_records(value: &Value) -> bool {
    value.as_array().is_some_and(|list| list.iter().all(Value::is_object))
}

/// Whether the path is spelt right. A record may well hold `null` there.
fn record_has(record: &Value, path: &str) -> bool {
    let is_null = |key| record.get(key).is_some_and(Value::is_null);
    fill(record, path, str::to_owned).is_some() || path.split(['{', '}', '.', '[']).any(is_null)
}

fn keys_of(value: &Value) -> String {
    let keys: Vec<_> =
        value.as_object().into_iter().flat_map(|fields| fields.keys().take(30)).cloned().collect();
    format!("its keys are [{}]", keys.join(", "))
}

struct Record<'a> {
    record: &'a Value,
    spec: &'a Api,
}

impl Record<'_> {
    fn item(&self, position: usize, document: &Document, fetcher: &Fetcher) -> Item {
        let id = self.field("id");
        let link = match self.field("sourceUrl") {
            Some(link) => document
                .url
                .join(&link)
                .ok()
                .filter(|url| url.scheme() != "file" || document.url.scheme() == "file"),
            None if self.spec.fields.contains_key("sourceUrl") => None,
            None => Some(anchored(
                &document.url,
                &id.clone().or_else(|| self.field("title")).unwrap_or_else(|| position.to_string()),
            )),
        };
        let is_extra = |name: &&String| {
            !matches!(name.as_str(), "retrievedAt" | "source" | "stale")
                && USUAL_PATHS.iter().all(|(usual, _)| usual != name)
        };
        let extras = self
            .spec
            .fields
            .keys()
            .filter(is_extra)
            .filter_map(|name| Some((name.clone(), self.value(name)?)));
        Item {
            source_url: link.map(|link| fetcher.site.without_credentials(link).into()).unwrap_or_default(),
            retrieved_at: document.retrieved_at(),
            as_of: self.field("asOf").as_deref().map(tidy_date),
            title: self.field("title").unwrap_or_default(),
            content: self.field("content").map_or_else(|| self.record.to_string(), without_markup),
            source: self.field("source").or_else(|| Some(fetcher.location.to_string())),
            stale: false,
            rest: id.map(|id| ("id".to_owned(), id.into())).into_iter().chain(extras).collect(),
        }
    }

    fn field(&self, name: &str) -> Option<String> {
        self.value(name).as_ref().map(text_of)
    }

    fn value(&self, name: &str) -> Option<Value> {
        match self.spec.fields.get(name) {
            Some(text) if text.contains('{') => {
                // A template that starts with a path takes its whole URL from the record.
                let is_in_url = name == "sourceUrl" && !text.starts_with('{');
                fill(self.record, text, if is_in_url { percent_encode } else { str::to_owned })
                    .map(Value::from)
            }
            Some(path) => json_at(self.record, path).cloned(),
            None => {
                let (_, paths) = USUAL_PATHS.iter().find(|(usual, _)| *usual == name)?;
                paths.iter().find_map(|path| json_at(self.record, path)).cloned()
            }
        }
    }
}

/// Fills each `{path}` of a template from the record. A text with no braces is one path.
fn fill(record: &Value, template: &str, escape: fn(&str) -> String) -> Option<String> {
    let mut pieces = template.split('{');
    let Some(start) = pieces.next().filter(|_| template.contains('{')) else {
        return json_at(record, template).map(text_of);
    };
    pieces.try_fold(start.to_owned(), |text, piece| {
        let (path, after) = piece.split_once('}')?;
        Some(text + &escape(&text_of(json_at(record, path)?)) + after)
    })
}

fn percent_encode(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes())
        .collect::<String>()
        .replace('+', "%20")
        .replace("%2F", "/")
}

/// A record with no link of its own is cited as a place in the answer. The query may hold a key.
fn anchored(url: &Url, anchor: &str) -> Url {
    let mut url = url.clone();
    url.set_query(None);
    url.set_fragment(Some(anchor));
    url
}

fn without_markup(text: String) -> String {
    if text.contains("</") { html::to_text(&text) } else { text }
}

pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}
