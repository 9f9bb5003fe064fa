//! The shape that an answer must have.

use jsonschema::Validator;
use serde_json::{Map, Value, json};

const MAX_SCHEMA_BYTES: usize = 256 << 10;
const MAX_QUOTED_ERRORS: usize = 10;
const MAX_ERROR_CHARS: usize = 300;
/// Servers that compile a schema into a grammar refuse long repetitions.
const MAX_REPETITION: u64 = 100;

/// A JSON Schema, always enforced here, and by the provider as far as it can.
#[derive(Debug)]
pub struct OutputSchema {
    source: Value,
    validator: Validator,
}

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error("the schema is over {} KB", MAX_SCHEMA_BYTES >> 10)]
    TooLarge,
    #[error("the schema is not valid JSON Schema (a `$ref` must point inside it): {0}")]
    Invalid(String),
}

impl OutputSchema {
    pub fn new(source: Value) -> Result<Self, SchemaError> {
        if source.to_string().len() > MAX_SCHEMA_BYTES {
            return Err(SchemaError::TooLarge);
        }
        let validator = jsonschema::options().offline().should_validate_formats(true).build(&source);
        let validator = validator.map_err(|error| SchemaError::Invalid(describe(&error)))?;
        Ok(Self { source, validator })
    }

    /// Shows the model a stricter schema than is enforced, so that one slip need not void a whole answer.
    pub fn asking_for(self, stricter: Value) -> Self {
        Self { source: stricter, ..self }
    }

    /// How `value` departs from the schema.
    pub fn errors(&self, value: &Value) -> Vec<String> {
        self.validator.iter_errors(value).take(MAX_QUOTED_ERRORS).map(|error| describe(&error)).collect()
    }

    pub(super) fn source(&self) -> &Value {
        &self.source
    }

    pub(super) fn wants_object(&self) -> bool {
        self.source["type"] == "object"
    }

    /// The part of the schema that providers agree on.
    pub(super) fn portable(&self, lengths: Lengths) -> Value {
        portable(&self.source, lengths)
    }
}

/// Whether a provider takes `minItems` and `maxItems`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lengths {
    Kept,
    Dropped,
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let mut message = error.to_string();
    if message.len() > MAX_ERROR_CHARS {
        message = error.masked().to_string().chars().take(MAX_ERROR_CHARS).collect();
    }
    match error.instance_path().as_str() {
        "" => message,
        path => format!("at {path}: {message}"),
    }
}

fn portable(schema: &Value, lengths: Lengths) -> Value {
    let Some(keywords) = schema.as_object() else { return json!({}) };
    let has = |keyword: &str| keywords.contains_key(keyword);
    let inner = |schema: &Value| portable(schema, lengths);
    let mut kept = Map::new();
    for (keyword, value) in keywords {
        let (keyword, value) = match (keyword.as_str(), value) {
            (same @ ("type" | "enum" | "required" | "description" | "$ref"), _) => (same, value.clone()),
            ("const", _) => ("enum", json!([value])),
            (same @ ("properties" | "$defs" | "definitions"), Value::Object(named)) => {
                (same, named.iter().map(|(name, schema)| (name.clone(), inner(schema))).collect())
            }
            ("items", Value::Object(_)) if !has("prefixItems") => ("items", inner(value)),
            ("anyOf" | "oneOf", Value::Array(choices)) if !has("properties") => {
                ("anyOf", choices.iter().map(inner).collect())
            }
            (same @ ("minItems" | "maxItems"), _)
                if lengths == Lengths::Kept && value.as_u64().is_some_and(|n| n <= MAX_REPETITION) =>
            {
                (same, value.clone())
            }
            _ => continue,
        };
        kept.insert(keyword.to_owned(), value);
    }
    if has("properties") {
        kept.insert("additionalProperties".to_owned(), (!lists_every_property(schema)).into());
    }
    kept.into()
}

/// Whether an object can be closed, as strict modes demand, without forbidding what its author wants.
fn lists_every_property(schema: &Value) -> bool {
    const OPENINGS: [&str; 6] = ["patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"];
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    matches!(schema["additionalProperties"], Value::Null | Value::Bool(false))
        && OPENINGS.iter().all(|keyword| schema.get(keyword).is_none())
        && required.all(|name| schema["properties"].get(name).is_some())
}

/// Whether a portable schema meets OpenAI's strict mode: every object closed, every property required.
pub(super) fn is_strict(schema: &Value) -> bool {
    let named = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let is_object = schema["type"] == "object" || schema.get("properties").is_some();
    let closed =
        schema["additionalProperties"] == false && named("properties").all(|(name, _)| is_required(name));
    let mut children = (["properties", "$defs", "definitions"].into_iter().flat_map(named))
        .map(|(_, child)| child)
        .chain(schema.get("items"))
        .chain(schema["anyOf"].as_array().into_iter().flatten());
    (closed || !is_object) && children.all(is_strict)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(source: Value) -> Value {
        OutputSchema::new(source).unwrap().portable(Lengths::Kept)
    }

    #[test]
    fn keywords_that_servers_refuse_are_left_to_local_validation() {
        let source = json!({"type": "object", "required": ["pattern"], "properties": {
            "pattern": {"type": "array", "maxItems": 5000, "uniqueItems": true,
                        "items": {"type": "string", "pattern": "^\\d+$", "maxLength": 9000}},
        }});
        let portable = sent(source.clone());
        assert_eq!(
            portable["properties"],
            json!({"pattern": {"type": "array", "items": {"type": "string"}}})
        );
        assert!(is_strict(&portable));
        let errors = OutputSchema::new(source).unwrap().errors(&json!({"pattern": ["x"]}));
        assert!(errors[0].starts_with("at /pattern/0: "), "{errors:?}");
    }

    #[test]
    fn an_object_that_needs_unlisted_properties_stays_open() {
        for opening in [json!({"required": ["b"]}), json!({"additionalProperties": {"type": "number"}})] {
            let mut source = opening;
            source["properties"] = json!({"a": {"type": "string"}});
            let portable = sent(source);
            assert_eq!(portable["additionalProperties"], true);
            assert!(!is_strict(&portable));
        }
    }

    #[test]
    fn a_remote_reference_is_refused_and_not_fetched() {
        let server = taskflow_testkit::Server::scripted([taskflow_testkit::Reply::ok("{}")]);
        let error = OutputSchema::new(json!({"$ref": server.url("/schema.json")})).unwrap_err();
        assert!(error.to_string().contains("must point inside"), "{error}");
        assert!(server.requests().is_empty());
    }
}
