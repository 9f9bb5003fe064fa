use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::reviewed;
use crate::document::parse;
use crate::workflow::Source;
use crate::{Dialect, js};

const SAMPLE: &str = r#"args: {city: {default: Graz, type: string}}
env: &env {A: "${city}"}
steps:
  - id: a
    run: |
      echo "é $LOBSTER_ARG_CITY" {{city}}
    retry: {max: 2, delay_ms: 5}
  - {id: b, for_each: $a.json, steps: [{id: c, pipeline: "where 'n>1' | json", env: *env}]}
  - {id: d, parallel: {branches: [{id: e, wait: {for: 1s}}]}, when: "!$a.error && ${city} == Graz"}
  - {id: f, stdin: $e.json, approval: {prompt: Go?, expires: 2h}}
"#;
const SCRAPS: [&str; 18] =
    ["", "\n", "  ", "- ", ": ", "{", "}", "[", "]", "'", "\"", "*env", "&env ", "!", "$", "|", "é", "\r\n"];

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        any::<String>().prop_map(Value::from),
        "[ -~\t\n]{0,8}".prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((any::<String>(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_loads_or_has_an_error_inside_it(
        edits in prop::collection::vec((0..SAMPLE.len(), 0..6_usize, prop::sample::select(&SCRAPS[..])), 0..4),
    ) {
        let mut text = SAMPLE.to_owned();
        for (at, length, scrap) in edits {
            text.replace_range(text.floor_char_boundary(at)..text.floor_char_boundary(at + length), scrap);
        }
        let parsed = reviewed(&text, &Dialect::default());
        prop_assert_eq!(parsed.workflow.is_none(), parsed.problems.iter().any(crate::document::Problem::is_error));
        for problem in &parsed.problems {
            prop_assert!(text.get(problem.span.clone()).is_some() && !problem.fix.is_empty(), "{problem:?}");
        }
    }

    #[test]
    fn a_json_file_yields_the_values_that_json_gives(value in any_json(), is_pretty: bool) {
        let file = json!({"args": {"a": {"default": value}}, "steps": [{"id": "a", "run": "x"}]});
        let text = if is_pretty { format!("{file:#}") } else { file.to_string() };
        let parsed = parse(&Source { path: "w.JSON".into(), text: text.into() }, &Dialect::default());
        prop_assert_eq!(js::compact(&parsed.into_workflow()?.default_args()["a"].value), js::compact(&value));
    }
}
