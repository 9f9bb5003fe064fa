//! The headers or query parameters of a request, some of which are secrets.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::{Env, SecretError, SecretRef};

/// Names with their values. A value is text, or a secret: `{env: NAME}` or `{file: PATH}`, with an
/// optional `prefix` such as `"Bearer "`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Params(BTreeMap<String, Param>);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
struct Param {
    /// The whole value, or what comes before the secret.
    text: String,
    secret: Option<SecretRef>,
}

impl Params {
    /// Each name and value, with the secrets read.
    pub fn read(&self, env: &Env) -> Result<Vec<(String, String)>, SecretError> {
        let read = |(name, param): (&String, &Param)| {
            let secret = param.secret.as_ref().map(|secret| secret.read(env)).transpose()?;
            Ok((name.clone(), format!("{}{}", param.text, secret.unwrap_or_default())))
        };
        self.0.iter().map(read).collect()
    }

    pub fn secrets(&self) -> impl Iterator<Item = &SecretRef> {
        self.0.values().filter_map(|param| param.secret.as_ref())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<Value> for Param {
    type Error = SecretError;

    fn try_from(value: Value) -> Result<Self, SecretError> {
        match value {
            Value::String(text) => Ok(Self { text, secret: None }),
            Value::Number(_) | Value::Bool(_) => Ok(Self { text: value.to_string(), secret: None }),
            Value::Object(mut fields) => {
                let prefix = fields.remove("prefix").unwrap_or_else(|| "".into());
                Ok(Self { secret: Some(Value::from(fields).try_into()?), ..prefix.try_into()? })
            }
            Value::Null | Value::Array(_) => Err(SecretError::NotAReference),
        }
    }
}

impl JsonSchema for Param {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "TextOrSecret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json_schema!({"type": "string"});
        json_schema!({
            "type": ["string", "number", "boolean", "object"],
            "properties": {"env": text, "file": text, "prefix": text},
            "additionalProperties": false,
        })
    }
}
