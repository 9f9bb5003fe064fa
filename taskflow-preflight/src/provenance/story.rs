//! Recognises one story under the many addresses that it travels by.

use std::collections::HashSet;

use taskflow_core::{Dated, digest};
use url::{Position, Url};

use super::fields::Traced;

const TRACKING_PARAMETERS: [&str; 14] = [
    "at_campaign",
    "at_medium",
    "cmpid",
    "dclid",
    "fbclid",
    "gclid",
    "igshid",
    "mc_cid",
    "mc_eid",
    "msclkid",
    "ocid",
    "ref",
    "ref_src",
    "smid",
];

/// The URL without what differs between links to one page: `www.`, `http` or `https`, a closing
/// slash, tracking parameters, the order of the others, and the fragment.
pub(super) fn normalise(url: &Url) -> String {
    let scheme = if url.scheme() == "http" { "https" } else { url.scheme() };
    let host = url[Position::BeforeHost..Position::AfterPort].trim_start_matches("www.");
    let mut query: Vec<_> = url.query_pairs().filter(|(name, _)| !is_tracking(name)).collect();
    query.sort();
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    format!("{scheme}://{host}{}?{query}", url.path().trim_end_matches('/'))
}

fn is_tracking(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.starts_with("utm_") || TRACKING_PARAMETERS.contains(&name.as_str())
}

/// What a session remembers of a delivered item, so that `new_only` knows it again even if its
/// publisher changes the headline or the date.
pub fn story_keys(source_url: &str, as_of: &str, title: &str) -> Vec<String> {
    match (source_url.parse(), as_of.parse()) {
        (Ok(url), Ok(as_of)) => vec![dated_key(&url, as_of), titled_key(&url, title)],
        _ => Vec::new(),
    }
}

pub(super) fn is_seen(item: &Traced, seen: &HashSet<String>) -> bool {
    // A page or file keeps its address and title as it changes, so each new date is news.
    let is_updatable = item.fields.get("updatable").is_some_and(|flag| flag == true);
    seen.contains(&dated_key(&item.url, item.as_of))
        || !is_updatable && seen.contains(&titled_key(&item.url, &item.text("title")))
}

fn dated_key(url: &Url, as_of: Dated) -> String {
    digest(format!("{}#{} {as_of}", normalise(url), url.fragment().unwrap_or_default()))
}

fn titled_key(url: &Url, title: &str) -> String {
    digest(format!("{} {}", normalise(url), title.trim().to_lowercase()))
}
