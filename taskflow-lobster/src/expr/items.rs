//! A value seen as Lobster's list of items.

use std::borrow::Cow;

use taskflow_core::id::DigestWriter;

use super::{Datum, EvalError, Scope};
use crate::js::JsonText;

/// An array's elements, any other value alone, or nothing.
#[derive(Debug, Clone, Default)]
pub enum Items<'a> {
    #[default]
    None,
    String(Cow<'a, str>),
    Json(Cow<'a, str>),
}

impl Datum {
    pub fn items<'a>(&'a self, scope: &Scope) -> Result<Items<'a>, EvalError> {
        Ok(match self {
            Self::Absent => Items::None,
            Self::String(text) => Items::String(scope.read(text)?),
            Self::Json(json) => Items::Json(scope.read(json)?),
        })
    }

    /// Identifies the content, whether it is passed as a step's `.stdout` or as its `.json`. Blank text has none.
    pub fn digest(&self, scope: &Scope) -> Result<Option<String>, EvalError> {
        let (Items::String(text) | Items::Json(text)) = self.items(scope)? else { return Ok(None) };
        if text.trim().is_empty() {
            return Ok(None);
        }
        let mut digest = DigestWriter::default();
        match JsonText::parse(&text) {
            Ok(json) if let Some(string) = json.as_string() => {
                serde_json::to_writer(&mut digest, string.trim())?;
            }
            Ok(json) => serde_json::to_writer(&mut digest, &json)?,
            Err(_) => serde_json::to_writer(&mut digest, text.trim())?,
        }
        Ok(Some(digest.finish()))
    }
}

impl Items<'_> {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::None => true,
            Self::String(_) => false,
            Self::Json(json) => json.trim().strip_prefix('[').is_some_and(|rest| rest.trim_start() == "]"),
        }
    }
}
