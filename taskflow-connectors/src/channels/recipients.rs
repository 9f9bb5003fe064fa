//! The value of `deliver`, `notify` and `on_failure`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, de::Error as _};
use serde_json::Value;

use super::Destination;

/// A destination, and how to word what it gets.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Recipient {
    pub to: Destination,
    /// A Jinja template to use in place of the built-in layout: Markdown, or HTML if its name ends in `.html`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<PathBuf>,
    /// Send it although it is not what an earlier gate showed, as with a note that follows an approved action.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
}

/// One recipient or a list of them, each written as a destination or as `{to, template}`. None is repeated.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Recipients(Vec<Recipient>);

impl Recipients {
    pub fn as_slice(&self) -> &[Recipient] {
        &self.0
    }

    pub fn destinations(&self) -> impl Iterator<Item = &Destination> {
        self.0.iter().map(|recipient| &recipient.to)
    }

    /// The recipients, with templates that are named from `folder` made to be found from anywhere.
    pub fn anchored(self, folder: &Path) -> Vec<Recipient> {
        let anchor =
            |each: Recipient| Recipient { template: each.template.map(|path| folder.join(path)), ..each };
        self.0.into_iter().map(anchor).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<Destination> for Recipient {
    fn from(to: Destination) -> Self {
        Self { to, template: None, unreviewed: false }
    }
}

impl<R: Into<Recipient>> FromIterator<R> for Recipients {
    fn from_iter<I: IntoIterator<Item = R>>(recipients: I) -> Self {
        let mut distinct = Self::default();
        for recipient in recipients.into_iter().map(Into::into) {
            if distinct.destinations().all(|seen| *seen != recipient.to) {
                distinct.0.push(recipient);
            }
        }
        distinct
    }
}

impl TryFrom<Value> for Recipients {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, serde_json::Error> {
        let entries = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        if entries.is_empty() {
            return Err(Self::Error::custom("the list is empty; name at least one destination"));
        }
        entries.iter().map(entry).collect()
    }
}

fn entry(value: &Value) -> Result<Recipient, serde_json::Error> {
    match value.as_object().and_then(|keys| keys.keys().next()).map(String::as_str) {
        // A space after the colon makes YAML read a destination as a mapping.
        Some(kind @ ("file" | "webhook" | "slack" | "telegram" | "discord" | "email" | "openclaw")) => Err(
            serde_json::Error::custom(format_args!("write `{kind}:TARGET` with no space after the colon")),
        ),
        Some(_) => Recipient::deserialize(value),
        None => Destination::deserialize(value).map(Recipient::from),
    }
}

impl JsonSchema for Recipients {
    fn schema_name() -> Cow<'static, str> {
        "Recipients".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (bare, full) = (generator.subschema_for::<Destination>(), generator.subschema_for::<Recipient>());
        json_schema!({
            "description": "A destination, or a list of them.",
            "anyOf": [bare, full, {"type": "array", "minItems": 1, "items": {"anyOf": [bare, full]}}],
        })
    }
}
