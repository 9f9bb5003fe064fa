//! The dialect's keys. Their schemas say which keys their mappings have, and their types check the rest.

use schemars::SchemaGenerator;
use serde_json::{Map, Value};

use super::advice::Language;
use super::field::{place_of, recognise};
use super::problem::{Problem, either, split_fix};
use super::reader::Reader;
use super::tree::{Entry, Kind, Node};
use super::unknown_key;
use crate::args::default_args;
use crate::expr::{Reference, Scope, ValueTemplate};
use crate::workflow::Added;
use crate::{AddedKey, spelling};

type Definitions = Map<String, Value>;

impl Reader<'_> {
    pub fn all_added(&mut self, entries: &[(AddedKey, Entry)]) -> Vec<Added> {
        entries.iter().map(|(key, entry)| self.added(key, entry)).collect()
    }

    fn added(&mut self, key: &AddedKey, entry: &Entry) -> Added {
        let mut generator = SchemaGenerator::default();
        let schema = (key.schema)(&mut generator).to_value();
        let errors_before = self.report.error_count();
        let body = ValueTemplate(self.respell(&entry.value, &[&schema], generator.definitions()));
        self.advise_all(Language::Added, &entry.value);
        if self.report.error_count() == errors_before {
            self.check_body(key, entry, &body);
        }
        Added { key: key.name, body, span: entry.span() }
    }

    /// Checks as much as is known before the run: the body with the args' defaults in it.
    fn check_body(&mut self, key: &AddedKey, entry: &Entry, body: &ValueTemplate) {
        let live: Vec<_> =
            body.references().into_iter().filter(|reference| self.is_live(reference)).collect();
        let used = live.iter().filter_map(|reference| match reference {
            Reference::Arg(name) => self.args.get_key_value(name),
            Reference::Step(_) => None,
        });
        let defaults = default_args(used);
        let is_known =
            |reference: &Reference| matches!(reference, Reference::Arg(name) if defaults.contains_key(name));
        let is_whole = live.iter().all(is_known);
        let Ok(filled) = body.render(&Scope::new(defaults)) else { return };
        let Err(error) = (key.check)(&filled).map_err(|error| without_rust_types(&error.to_string())) else {
            return;
        };

        let (cause, fix) = split_fix(&error, key.description);
        let (span, name) = (place_of(entry), key.name);
        let problem = if live.is_empty() || cause.starts_with("missing field") && filled.is_object() {
            Problem::error(&span, format!("invalid `{name}`: {cause}"), fix)
        } else if is_whole {
            Problem::warning(&span, format!("`{name}` is invalid with the default args: {cause}"), fix)
        } else {
            return;
        };
        self.report.add_at(cause.split('`').nth(1).unwrap_or_default(), problem);
    }

    /// The value of `node`, with each key spelt as one of `schemas` spells it.
    fn respell(&mut self, node: &Node, schemas: &[&Value], definitions: &Definitions) -> Value {
        let mut forms = Vec::new();
        for schema in schemas {
            gather_forms(schema, definitions, &mut forms);
        }
        match &node.kind {
            Kind::List(items) => {
                let inner: Vec<_> = forms.iter().filter_map(|form| form.get("items")).collect();
                items.iter().map(|item| self.respell(item, &inner, definitions)).collect()
            }
            Kind::Map(entries) if !forms.iter().any(|form| takes_any_key(form)) => {
                let known: Vec<_> =
                    forms.iter().filter_map(|form| form["properties"].as_object()).flatten().collect();
                if known.is_empty() {
                    node.to_value()
                } else {
                    self.respell_keys(entries, &known, definitions)
                }
            }
            _ => node.to_value(),
        }
    }

    fn respell_keys(
        &mut self,
        entries: &[Entry],
        known: &[(&String, &Value)],
        definitions: &Definitions,
    ) -> Value {
        let names: indexmap::IndexSet<_> = known.iter().map(|(name, _)| name.as_str()).collect();
        let names: Vec<_> = names.into_iter().collect();
        // No older file has these keys, so one that does nothing can be an error.
        let found =
            recognise(entries, &names, &mut self.report, |Entry { key, key_span, .. }, names, report| {
                match spelling::closest(key, names.iter().copied()) {
                    _ if unknown_key::is_note(key) => {}
                    Some(meant) => report.misspelt(key, key_span, meant),
                    None => {
                        let fix = format!("use {}", either(names.iter().copied()));
                        report.error(key_span, format!("unknown key `{key}`"), fix);
                    }
                }
            });
        let field = |(name, entry): (&str, &Entry)| {
            let inner: Vec<_> =
                known.iter().filter(|(other, _)| *other == name).map(|(_, schema)| *schema).collect();
            (name.to_owned(), self.respell(&entry.value, &inner, definitions))
        };
        found.into_iter().map(field).collect()
    }
}

/// `schema` and each schema that it refers to or offers as a choice.
fn gather_forms<'a>(schema: &'a Value, definitions: &'a Definitions, forms: &mut Vec<&'a Value>) {
    if forms.iter().any(|form| std::ptr::eq(*form, schema)) {
        return;
    }
    forms.push(schema);
    let referred = schema["$ref"].as_str().and_then(|path| definitions.get(path.rsplit('/').next()?));
    let choices =
        ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    for inner in referred.into_iter().chain(choices) {
        gather_forms(inner, definitions, forms);
    }
}

fn takes_any_key(form: &Value) -> bool {
    *form == Value::Bool(true)
        || form.get("additionalProperties").is_some_and(|more| *more != Value::Bool(false))
}

fn without_rust_types(error: &str) -> String {
    error
        .replace("a nonzero usize", "a whole number above 0")
        .replace("expected usize", "expected a whole number")
}
