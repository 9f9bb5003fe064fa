//! The `collect` step as a workflow writes it.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::Error;
use serde_json::{Value, from_value};
use taskflow_core::{OneOrMany, Params, Period};
use url::{Position, Url};

use super::Target;

/// Gathers items, each with its link and date, from feeds, APIs, pages, commits and files.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Collect(pub OneOrMany<Source>);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(!try_from, untagged)]
pub enum Source {
    Feed(Feed),
    Json(Api),
    Page(Page),
    Git(Git),
    Files(Files),
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feed {
    /// An RSS, Atom or JSON feed: a URL, a file, or a list of them.
    pub feed: OneOrMany<Location>,
    /// Fetch each article's text, in place of the feed's summary.
    #[serde(default)]
    pub full_text: bool,
    /// Take only this many of each feed's newest entries.
    pub limit: Option<NonZeroUsize>,
    #[serde(flatten)]
    pub access: Access,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Api {
    /// A JSON API: a URL, a file, or a list of them.
    pub json: OneOrMany<Location>,
    /// The path of the list of records, such as `data.articles`.
    pub items: Option<String>,
    /// For each field of an item, its path in a record, or a text with `{path}` in it.
    #[serde(default)]
    pub fields: BTreeMap<String, String>,
    /// How to ask for the next page. A `Link` header is followed without this.
    pub paging: Option<Paging>,
    /// Stop after this many pages.
    pub max_pages: Option<NonZeroUsize>,
    #[serde(flatten)]
    pub access: Access,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "write paging as {next: PATH}, {cursor: PATH, param: NAME}, {page: NAME} or {offset: NAME}"
)]
pub enum Paging {
    /// The answer holds the next page's URL at this path.
    Next { next: String },
    /// The answer holds a cursor at this path, which goes into this query parameter.
    Cursor { cursor: String, param: String },
    /// This query parameter counts pages.
    Page { page: String },
    /// This query parameter counts records.
    Offset { offset: String },
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Page {
    /// A web page whose readable text is wanted: a URL, a file, or a list of them.
    pub page: OneOrMany<Location>,
    /// Run the page's scripts in the managed browser first.
    #[serde(default)]
    pub render: bool,
    #[serde(flatten)]
    pub access: Access,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Git {
    /// A folder in a git repository, or a list of them.
    pub git: OneOrMany<PathBuf>,
    /// How many of the latest commits to take (50).
    pub limit: Option<NonZeroUsize>,
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Files {
    /// A file, a folder, a pattern such as `docs/**/*.md`, or a list of them.
    pub files: OneOrMany<String>,
}

/// How a source on the web is reached.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Access {
    /// Headers for the source's own host.
    pub headers: Params,
    /// Query parameters for the source's own host.
    pub query: Params,
    /// Private hosts that the source's links and redirects may lead to.
    pub allow_hosts: OneOrMany<String>,
    /// The time limit of each request (20s).
    pub timeout: Option<Period>,
}

/// A URL, or the path of a file.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", !try_from)]
pub enum Location {
    Web(Url),
    File(PathBuf),
}

impl TryFrom<Value> for Source {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match Target::KINDS.into_iter().find(|kind| value.get(kind).is_some()) {
            Some("feed") => from_value(value).map(Self::Feed),
            Some("json") => from_value(value).map(Self::Json),
            Some("page") => from_value(value).map(Self::Page),
            Some("git") => from_value(value).map(Self::Git),
            Some(_) => from_value(value).map(Self::Files),
            None => {
                Err(Error::custom("a source needs one of the keys `feed`, `json`, `page`, `git` or `files`"))
            }
        }
    }
}

impl TryFrom<String> for Location {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        if text.is_empty() {
            return Err("a source's address is empty; give a URL or a file's path".to_owned());
        } else if !text.contains("://") {
            return Ok(Self::File(text.into()));
        }
        let url = Url::parse(text).map_err(|cause| format!("a source's URL is not valid: {cause}"))?;
        match (url.scheme(), url.to_file_path()) {
            ("http" | "https", _) if url.path().contains("://") && url.path().contains(",http") => {
                Err("several URLs are run together; write them as a list, [\"URL\", \"URL\"]".to_owned())
            }
            ("http" | "https", _) => Ok(Self::Web(url)),
            ("file", Ok(path)) => Ok(Self::File(path)),
            (scheme, _) => Err(format!("cannot fetch a `{scheme}:` URL; use https:, http: or a file's path")),
        }
    }
}

/// Fit for readers: no login and no query, where credentials tend to be.
impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Web(url) => {
                out.write_str(url[Position::BeforeHost..Position::AfterPath].trim_end_matches('/'))
            }
            Self::File(path) => path.display().fmt(out),
        }
    }
}
