//! JSON Schema as Lobster applies it to answers: draft 7, with `format` unchecked.

use serde_json::Value;

pub(crate) struct JsonSchema(jsonschema::Validator);

impl JsonSchema {
    pub fn new(schema: &Value) -> Result<Self, String> {
        let options = jsonschema::draft7::options().should_validate_formats(false);
        options.build(schema).map(Self).map_err(|error| format!("the schema is not valid: {error}"))
    }

    /// What is wrong with `value`, each with its place.
    pub fn problems(&self, value: &Value) -> Vec<String> {
        let errors = self.0.iter_errors(value);
        errors.map(|error| format!("{} {error}", error.instance_path()).trim_start().to_owned()).collect()
    }
}
