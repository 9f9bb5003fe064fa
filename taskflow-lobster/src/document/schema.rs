//! The JSON Schema of a workflow file, for completion in editors.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::keys::{ApprovalKeys, InputKeys, StepKeys, WorkflowKeys};
use super::unknown_key::DESCRIPTIVE;
use crate::{AddedKey, Dialect};

#[derive(JsonSchema)]
#[schemars(inline, schema_with = "approval_forms")]
pub struct ApprovalForms;

fn approval_forms(generator: &mut SchemaGenerator) -> Schema {
    let word = json!({"type": ["boolean", "string"], "examples": ["required"]});
    json_schema!({"anyOf": [word, generator.subschema_for::<ApprovalKeys>()]})
}

#[derive(JsonSchema)]
#[schemars(inline, extend("type" = ["string", "boolean"]))]
pub struct ConditionForms;

/// Draft 7, which editors know best.
pub fn schema(dialect: &Dialect) -> Value {
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut root = WorkflowKeys::json_schema(&mut generator).to_value();
    let own: Vec<_> = generator.definitions().keys().cloned().collect();

    let top_level = added_properties(&dialect.top_level, &mut generator);
    let actions = added_properties(&dialect.actions, &mut generator);
    let gate = added_properties(&dialect.gate, &mut generator);
    let mut definitions = generator.take_definitions(false);
    for (_, added) in definitions.iter_mut().filter(|(name, _)| !own.contains(name)) {
        admit_references(added);
    }

    extend_properties(&mut root, top_level);
    root["properties"]["$schema"] = json!({"type": "string"});
    let owners = [
        (StepKeys::schema_name(), actions),
        (ApprovalKeys::schema_name(), gate.clone()),
        (InputKeys::schema_name(), gate),
    ];
    for (owner, properties) in owners {
        if let Some(definition) = definitions.get_mut(&*owner) {
            extend_properties(definition, properties);
        }
    }
    definitions.insert(
        "Reference".into(),
        json!({
            "description": "An `${arg}` or an earlier step's `$ID.field`.",
            "type": "string",
            "pattern": r"\$(\{[A-Za-z0-9_-]+\}|[A-Za-z0-9_-]+\.[A-Za-z0-9_])",
        }),
    );
    root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    root["title"] = "taskflow workflow".into();
    root["definitions"] = definitions.into();
    root
}

/// The schema of a mapping with these keys (name, description, value), and notes.
pub fn mapping(
    keys: impl IntoIterator<Item = (&'static str, &'static str, Schema)>,
    required: &[&str],
) -> Schema {
    let properties: Map<_, _> = keys
        .into_iter()
        .map(|(name, about, schema)| (name.into(), described(schema.to_value(), about)))
        .collect();
    json_schema!({
        "type": "object",
        "properties": properties,
        "required": required,
        "patternProperties": {format!("^(x-.*|{})$", DESCRIPTIVE.join("|")): true},
        "additionalProperties": false,
    })
}

fn described(schema: Value, description: &str) -> Value {
    // Draft 7 ignores whatever stands beside a `$ref`.
    let mut schema = match schema {
        Value::Bool(_) => json!({}),
        reference if reference.get("$ref").is_some() => json!({"allOf": [reference]}),
        inline => inline,
    };
    schema["description"] = description.trim().into();
    schema
}

fn added_properties(keys: &[AddedKey], generator: &mut SchemaGenerator) -> Map<String, Value> {
    let property = |key: &AddedKey| {
        let mut schema = (key.schema)(generator).to_value();
        or_reference(&mut schema);
        (key.name.into(), described(schema, key.description))
    };
    keys.iter().map(property).collect()
}

fn extend_properties(schema: &mut Value, more: Map<String, Value>) {
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.extend(more);
    }
}

/// Lets a reference stand for the value, and for each value inside it.
fn or_reference(schema: &mut Value) {
    if !schema.is_object() {
        return;
    }
    admit_references(schema);
    let description = schema.get("description").cloned();
    *schema = json!({"anyOf": [schema.take(), {"$ref": "#/definitions/Reference"}]});
    if let Some(description) = description {
        schema["description"] = description;
    }
}

/// Lets a reference stand for each value inside this one.
fn admit_references(schema: &mut Value) {
    for (keyword, inner) in schema.as_object_mut().into_iter().flatten() {
        match (keyword.as_str(), inner) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(or_reference),
            ("items" | "additionalProperties", inner) => or_reference(inner),
            ("anyOf" | "oneOf" | "allOf", Value::Array(forms)) => forms.iter_mut().for_each(admit_references),
            _ => {}
        }
    }
}
