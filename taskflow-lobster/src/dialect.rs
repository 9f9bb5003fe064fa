//! The keys that an embedding program adds to Lobster's format.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The default is plain Lobster.
#[derive(Debug, Clone, Default)]
pub struct Dialect {
    /// Keys that make a step, beside `run` and `pipeline`. Each must be safe to run again after a crash.
    pub actions: Vec<AddedKey>,
    pub top_level: Vec<AddedKey>,
    /// Keys inside `approval` and `input`.
    pub gate: Vec<AddedKey>,
}

/// A key whose value is a type that this crate does not know.
#[derive(Debug, Clone, Copy)]
pub struct AddedKey {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    /// Says what is wrong with a value that has no references left in it.
    pub check: fn(&Value) -> Result<(), serde_json::Error>,
}

impl AddedKey {
    pub fn of<T: DeserializeOwned + JsonSchema>(name: &'static str, description: &'static str) -> Self {
        Self {
            name,
            description,
            schema: SchemaGenerator::subschema_for::<T>,
            check: |value| T::deserialize(value).map(drop),
        }
    }
}
