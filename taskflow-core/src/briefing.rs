//! What travels from the sources to the readers.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One collected story, commit or document.
///
/// The provenance fields are text as a step gave them; provenance rules say whether they are usable.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Item {
    pub source_url: String,
    /// When it was fetched.
    pub retrieved_at: String,
    /// When its source says that it was published. An undated item never gets a date from us.
    pub as_of: Option<String>,
    pub title: String,
    pub content: String,
    /// The name of the outlet, repository or folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// What the sources of a `collect` step gave.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Collected {
    pub items: Vec<Item>,
    pub failed: Vec<FailedSource>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedSource {
    /// Fit for readers: no credentials or query string.
    pub source: String,
    pub reason: String,
}

/// The output of `summarize`, and what `deliver` renders for each channel.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename = "briefing", rename_all = "camelCase")]
pub struct Briefing {
    pub title: String,
    pub created_at: Timestamp,
    pub points: Vec<Point>,
    /// `PROVIDER/NAME`, or `extractive`.
    pub model: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed_sources: Vec<FailedSource>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    /// Plain text, never markup.
    pub text: String,
    /// At least one.
    pub sources: Vec<Source>,
}

/// A cited item. Code copies these fields from the item; a model never writes them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub source_url: String,
    pub retrieved_at: String,
    pub as_of: String,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
}

impl Briefing {
    /// The briefing that `value` is, if it is one.
    pub fn recognise(value: &Value) -> Option<Self> {
        (value.get("kind")? == "briefing").then(|| Self::deserialize(value).ok())?
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.points.iter().flat_map(|point| &point.sources)
    }
}
