//! How models are named.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::Value;

const EXTRACTIVE: &str = "extractive";

/// `PROVIDER/NAME`, or `extractive`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelId {
    provider: String,
    name: String,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a model; write PROVIDER/NAME, such as openai/gpt-5-mini or ollama/llama3.2")]
pub struct ModelIdError(String);

impl ModelId {
    /// The built-in summariser, which calls nothing.
    pub fn extractive() -> Self {
        Self { provider: EXTRACTIVE.to_owned(), name: String::new() }
    }

    pub fn is_extractive(&self) -> bool {
        self.name.is_empty()
    }

    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The provider's own name for the model. It may hold more slashes.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl FromStr for ModelId {
    type Err = ModelIdError;

    fn from_str(text: &str) -> Result<Self, ModelIdError> {
        let is_word = |part: &str| !part.is_empty() && !part.contains(char::is_whitespace);
        match text.trim().split_once('/') {
            None if text.trim().eq_ignore_ascii_case(EXTRACTIVE) => Ok(Self::extractive()),
            Some((provider, name)) if is_word(provider) && is_word(name) => {
                Ok(Self { provider: provider.to_lowercase(), name: name.to_owned() })
            }
            _ => Err(ModelIdError(text.to_owned())),
        }
    }
}

impl TryFrom<String> for ModelId {
    type Error = ModelIdError;

    fn try_from(text: String) -> Result<Self, ModelIdError> {
        text.parse()
    }
}

impl fmt::Display for ModelId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_extractive() {
            out.write_str(EXTRACTIVE)
        } else {
            write!(out, "{}/{}", self.provider, self.name)
        }
    }
}

impl Serialize for ModelId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A model and its fallbacks, in order: a list, or text with commas between them.
///
/// It may be empty, so that `model: ${model}` with an empty arg names none.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct ModelList(pub Vec<ModelId>);

impl FromStr for ModelList {
    type Err = ModelIdError;

    fn from_str(text: &str) -> Result<Self, ModelIdError> {
        let named = text.split(',').filter(|part| !part.trim().is_empty());
        named.map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

impl<'de> Deserialize<'de> for ModelList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null => Ok(Self::default()),
            Value::String(text) => text.parse().map_err(de::Error::custom),
            list @ Value::Array(_) => Vec::deserialize(list).map(Self).map_err(de::Error::custom),
            other => Err(de::Error::custom(ModelIdError(other.to_string()))),
        }
    }
}

impl JsonSchema for ModelList {
    fn schema_name() -> Cow<'static, str> {
        "Models".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "PROVIDER/NAME, or a list of them to try in order.",
            "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
        })
    }
}
