//! The OpenAPI document, made from the types that the handlers take and return.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};
use taskflow_runtime::access::Scope;

type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Operation {
    method: &'static str,
    pub path: &'static str,
    scope: Scope,
    summary: &'static str,
    input: Describe,
    output: Describe,
    refusal: Describe,
}

impl Operation {
    pub fn new<In: JsonSchema, Out: JsonSchema, Refusal: JsonSchema>(
        route: &'static str,
        scope: Scope,
        summary: &'static str,
    ) -> Self {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let (output, refusal) =
            (SchemaGenerator::subschema_for::<Out>, SchemaGenerator::subschema_for::<Refusal>);
        Self { method, path, scope, summary, input: In::json_schema, output, refusal }
    }

    pub fn has_body(&self) -> bool {
        self.method == "POST"
    }

    fn describe(&self, requests: &mut SchemaGenerator, responses: &mut SchemaGenerator) -> Value {
        let content = |schema| json!({"application/json": {"schema": schema}});
        let in_path = self.path.split(['{', '}']).nth(1);
        let in_path = in_path
            .map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        let mut parameters = Vec::from_iter(in_path);
        let mut operation = json!({
            "operationId": self.summary.to_lowercase().replace(' ', "_"),
            "summary": self.summary,
            "description": format!("Needs a token with the scope `{}`.", self.scope),
            "responses": {
                "2XX": {"description": "Done, or begun", "content": content((self.output)(responses))},
                "default": {"description": "Refused", "content": content((self.refusal)(responses))},
            },
        });
        let input = (self.input)(requests);
        if self.has_body() {
            operation["requestBody"] = json!({"content": content(input)});
        } else if let Some(Value::Object(fields)) = input.get("properties") {
            parameters.extend(
                fields.iter().map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema})),
            );
        }
        operation["parameters"] = parameters.into();
        operation
    }
}

pub fn document(operations: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut requests = settings.clone().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut responses = settings.for_serialize().into_generator();
    let mut paths = Map::new();
    for operation in operations {
        let methods = paths.entry(operation.path).or_insert(Value::Null);
        methods[operation.method.to_lowercase()] = operation.describe(&mut requests, &mut responses);
    }
    json!({
        "openapi": "3.1.0",
        "info": {"title": "taskflow", "version": env!("CARGO_PKG_VERSION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "schemas": responses.take_definitions(true),
        },
    })
}
