use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use taskflow_core::{OneOrMany, Period};

use super::{after_first, assert_one_problem_each, reviewed};
use crate::document::schema;
use crate::workflow::Action;
use crate::{AddedKey, Dialect};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Screen {
    max_age: Period,
    #[serde(default)]
    min_items: u32,
    #[serde(default)]
    extra: Value,
}

fn dialect() -> Dialect {
    Dialect {
        actions: vec![AddedKey::of::<OneOrMany<Screen>>("screen", "Drops old items.")],
        top_level: vec![AddedKey::of::<String>("session", "What to remember.")],
        gate: vec![AddedKey::of::<String>("notify", "Whom to tell.")],
    }
}

#[test]
fn added_keys_are_respelt_as_their_schemas_spell_them() {
    let step = "{id: a, Screen: [{maxAge: 1h, x-note: y, extra: {maxAge: 1}}], approval: {notify: ops}}";
    let workflow =
        reviewed(&format!("session: s\n{}", after_first(step)), &dialect()).into_workflow().unwrap();
    let Action::Added(added) = &workflow.steps[1].action else { panic!("not the added action") };
    assert_eq!((added.key, &added.body.0), ("screen", &json!([{"max_age": "1h", "extra": {"maxAge": 1}}])));
    assert_eq!(workflow.added("session").unwrap().body.0, "s");
    assert_eq!(workflow.steps[1].approval.as_ref().unwrap().options.added[0].key, "notify");
}

#[test]
fn added_keys_are_checked_as_far_as_they_are_known() {
    let cases = [
        ("{id: a, scren: {max_age: 1h}}", "Error at «scren»"),
        ("{id: a, screen: {max_age: soon}}", "Error at «soon»: invalid `screen`: `soon` is not a duration"),
        ("{id: a, screen: {max_age: $first.json, min_itmes: 1}}", "Error at «min_itmes»: unknown key"),
        (
            "{id: a, screen: {max_age: 1h, colour: red}}",
            "Error at «colour»: unknown key `colour`; use `max_age`",
        ),
        (
            "{id: a, screen: {extra: $first.json}}",
            "Error at «{extra: $first.json}»: invalid `screen`: missing field",
        ),
        (
            "{id: a, screen: {max_age: '${city}'}}",
            "Warning at «{max_age: '${city}'}»: `screen` is invalid with",
        ),
    ];
    assert_one_problem_each(&dialect(), &cases);
}

#[test]
fn the_schema_takes_references_and_refuses_unknown_keys() {
    let schema = schema(&dialect());
    let fits = |step: Value| jsonschema::draft7::is_valid(&schema, &json!({"session": "s", "steps": [step]}));
    assert!(fits(json!({"id": "a", "screen": {"max_age": "1h", "min_items": "${least}"}, "x-note": 1})));
    assert!(fits(json!({"id": "a", "approval": {"notify": "ops", "expires": "2h"}, "when": true})));
    assert!(fits(json!({"id": "a", "run": "x", "approval": "required", "when": "$b.json", "timeout_ms": 5})));
    assert!(!fits(json!({"id": "a", "screen": {"max_age": "1h", "min_items": "few"}})));
    assert!(!fits(json!({"id": "a", "run": "x", "aproval": true})));
    assert!(!fits(json!({"id": "a", "run": "x", "on_error": "ignore"})));
    assert!(!fits(json!({"run": "x"})));
}
