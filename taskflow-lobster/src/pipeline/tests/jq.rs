//! The `jq` stage.

use serde_json::json;

use super::Fake;

#[test]
fn programs_run_on_each_item_or_on_all() {
    let items = json!([{"n": 2, "t": "a \"b\""}, {"n": 1, "t": "c\td"}]);
    for (pipeline, expected) in [
        ("jq 'select(.n > 1) | .n, .n * 1.5'", json!([2, 3])),
        ("jq -rs 'sort_by(.n) | map(.n)'", json!([[1, 2]])),
        ("jq --null-input 'nan, {a: [infinite]}'", json!([null, {"a": [null]}])),
        ("jq '[.n, .t, null] | @csv'", json!(["2,\"a \"\"b\"\"\",", "1,\"c\td\","])),
        ("jq '[.n, .t] | @tsv'", json!(["2\ta \"b\"", "1\tc\\td"])),
        ("jq -s 'INDEX(.n) | keys[] | IN(\"1\")'", json!([true, false])),
        ("jq '.t | test(\"^A\"; \"i\")'", json!([true, false])),
        ("jq '.n, halt'", json!([2])),
        ("jq -n '$ENV | type'", json!(["object"])),
    ] {
        assert_eq!(Fake::default().items(pipeline, &items).unwrap(), expected, "{pipeline}");
    }
}

#[test]
fn a_value_outside_a_string_is_the_json_that_it_spells() {
    assert_eq!(
        Fake::with_value("2\n").items("jq 'select(. >= $web.stdout)'", &json!([1, 2])).unwrap(),
        json!([2])
    );
}

#[test]
fn an_error_says_what_is_wrong() {
    for (program, problem) in
        [(".a |", "at the end"), ("nope", "`nope`"), (".a", "cannot index"), ("halt(3)", "halted")]
    {
        let failure = Fake::default().items(&format!("jq '{program}'"), &json!([1])).unwrap_err();
        assert!(failure.message.contains(problem), "{program}: {failure}");
    }
}
