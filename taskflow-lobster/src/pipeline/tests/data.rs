//! A run-time value is never read as syntax, in any of the languages that a stage has.

use proptest::prelude::*;
use serde_json::json;

use super::Fake;

fn awkward() -> impl Strategy<Value = String> {
    let bits = [
        "'",
        "\"",
        "\\",
        " | exec x ",
        "--n",
        "{{a}}",
        "}}",
        "\\(1)",
        "=",
        " ",
        "\n",
        "$web.stdout",
        "é😀",
        "\0",
    ];
    prop::collection::vec(prop::sample::select(bits.to_vec()), 0..6)
        .prop_map(|bits| format!("v{}v", bits.concat()))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_value_comes_out_as_it_went_in(value in awkward()) {
        let host = Fake::with_value(&value);
        for pipeline in [
            "template $web.stdout",
            "template '$web.stdout'",
            r#"template "{{none | default '$web.stdout'}}""#,
            "template '{{none | default $web.stdout}}'",
            "map b=$web.stdout | map --unwrap b",
            "where 'a=$web.stdout' | map --unwrap a",
            "jq '$web.stdout'",
            r#"jq '"$web.stdout"'"#,
            r#"jq '"\("" + "$web.stdout")"'"#,
        ] {
            let items = host.items(pipeline, &json!([{"a": value}])).unwrap();
            prop_assert_eq!(items, json!([value]), "{}", pipeline);
        }
        prop_assert!(host.calls().is_empty());
    }

    #[test]
    fn a_value_cannot_change_the_shape_of_json(value in awkward()) {
        let host = Fake::with_value(&value);
        let pipeline = r#"openclaw.invoke --tool llm-task --action json --args-json '{"a":"<$web.stdout>","b":$web.stdout}'"#;
        host.items(pipeline, &json!([])).unwrap();
        prop_assert_eq!(host.calls(), [json!({"a": format!("<{value}>"), "b": value})]);
    }
}

#[test]
fn a_value_is_one_argument_of_a_program_and_a_variable_of_a_shell_line() {
    let host = Fake::with_value("--json; rm x\n");
    host.items("exec echo $web.stdout | exec --shell 'echo $web.stdout'", &json!([])).unwrap();
    let calls = host.calls();
    assert_eq!(calls[0]["argv"], json!(["echo", "--json; rm x"]));
    assert!(!calls[1]["argv"].to_string().contains("rm x"));
    assert_eq!(calls[1]["env"][0][1], "--json; rm x");
}

#[test]
fn a_value_chooses_neither_a_stage_nor_a_program() {
    let host = Fake::with_value("touch x");
    for pipeline in
        ["$web.stdout", "exec $web.stdout", "exec --shell $web.stdout", "exec sh -c '$web.stdout'"]
    {
        let refusal = host.items(pipeline, &json!([])).unwrap_err();
        assert!(refusal.message.contains("$web.stdout"), "{pipeline}: {refusal}");
    }
    assert!(host.calls().is_empty());
}

#[test]
fn a_value_does_not_extend_an_operator() {
    let host = Fake::with_value("=5");
    assert_eq!(host.items("where a<$web.stdout", &json!([{"a": 5}])).unwrap(), json!([]));
}
