//! Why an item was dropped, and what the items that are left mean for the flow.

use std::fmt;

use jiff::Timestamp;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use serde_json::Value;
use taskflow_core::{DateError, Dated, Failure, Period};

use super::fields::text_of;
use super::{Provenance, StalePolicy};

#[derive(Debug, Clone, PartialEq)]
pub struct Screened {
    pub passed: Vec<Value>,
    pub dropped: Vec<Dropped>,
    pub verdict: Verdict,
    /// When the first of the fresh items will have been retrieved longer ago than `max_age`.
    pub fresh_until: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Proceed,
    /// The sources are sound and have nothing to report.
    NothingNew,
    Stop(Failure),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Dropped {
    pub source_url: String,
    pub title: String,
    #[serde(flatten)]
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("it is not a JSON object")]
    NotAnObject,
    #[error("it has no {field}")]
    Missing { field: &'static str },
    #[error("it has no {field}; rename `{found}`")]
    Misspelt { field: &'static str, found: String },
    #[error("its sourceUrl is not an absolute URL, such as https://news.example/story")]
    NotAbsolute,
    #[error("its {field} `{text}` {cause}")]
    BadDate { field: &'static str, text: String, cause: DateError },
    #[error("its {field} {dated} is in the future")]
    Future { field: &'static str, dated: Dated },
    #[error("it is stale: {dated} is more than {max_age} ago")]
    Stale { dated: Dated, max_age: Period },
    #[error("it is a duplicate, by its {by}, of {of}")]
    Duplicate { by: &'static str, of: String },
    #[error("it was already delivered")]
    Seen,
}

impl Reason {
    /// A stable name for the kind of reason.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NotAnObject | Self::Missing { .. } | Self::Misspelt { .. } => "missing_field",
            Self::NotAbsolute => "invalid_url",
            Self::BadDate { cause: DateError::Unreadable, .. } => "invalid_date",
            Self::BadDate { .. } => "ambiguous_date",
            Self::Future { .. } => "future_date",
            Self::Stale { .. } => "stale",
            Self::Duplicate { .. } => "duplicate",
            Self::Seen => "seen",
        }
    }

    /// Whether the item's provenance was at fault, rather than its age or novelty.
    pub fn is_invalid(&self) -> bool {
        !matches!(self, Self::Stale { .. } | Self::Duplicate { .. } | Self::Seen)
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Reason", 2)?;
        fields.serialize_field("reason", self.code())?;
        fields.serialize_field("message", &self.to_string())?;
        fields.end()
    }
}

impl Dropped {
    pub fn new(item: &Value, reason: Reason) -> Self {
        let field = |name| text_of(item.get(name)).into_owned();
        Self { source_url: field("sourceUrl"), title: field("title"), reason }
    }
}

impl fmt::Display for Dropped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = [&self.title, &self.source_url].into_iter().find(|name| !name.is_empty());
        let name = name.map_or("an item".into(), |name| format!("{name:?}"));
        write!(out, "{name} was dropped because {}", self.reason)
    }
}

impl Screened {
    /// One line on what became of the items, such as `3 of 9 items passed (4 stale, 2 duplicate)`.
    pub fn summary(&self) -> String {
        tally(self.passed.len(), &self.dropped)
    }
}

impl Verdict {
    pub(super) fn reach(rules: &Provenance, passed: usize, dropped: &[Dropped], sources: usize) -> Self {
        let first = |code| dropped.iter().find(|item| item.reason.code() == code);
        let too_few = |shortfall: &str| {
            let cause = dropped.iter().find(|item| item.reason.is_invalid()).or(dropped.first());
            let example = cause.map(|item| format!("; {item}")).unwrap_or_default();
            Self::Stop(Failure::blocked(format_args!("{shortfall}: {}{example}", tally(passed, dropped))))
        };
        if passed == 0 && !dropped.is_empty() && dropped.iter().all(|item| item.reason.is_invalid()) {
            too_few("no item has valid provenance")
        } else if sources < rules.min_sources {
            Self::Stop(Failure::permanent(format_args!(
                "min_sources is {}, but {sources} answered",
                rules.min_sources
            )))
        } else if let (StalePolicy::Fail, Some(item)) = (rules.stale, first("stale")) {
            Self::Stop(Failure::permanent(format_args!("`stale: fail` is set, and {item}")))
        } else if passed == 0 && (rules.min_items == 0 || first("seen").is_some()) {
            Self::NothingNew
        } else if passed < rules.min_items {
            too_few(&format!("min_items is {}", rules.min_items))
        } else {
            Self::Proceed
        }
    }
}

fn tally(passed: usize, dropped: &[Dropped]) -> String {
    let mut counts = std::collections::BTreeMap::<_, usize>::new();
    for item in dropped {
        *counts.entry(item.reason.code()).or_default() += 1;
    }
    let counts: Vec<_> =
        counts.iter().map(|(code, count)| format!("{count} {}", code.replace('_', " "))).collect();
    let reasons = if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) };
    format!("{passed} of {} items passed{reasons}", passed + dropped.len())
}
