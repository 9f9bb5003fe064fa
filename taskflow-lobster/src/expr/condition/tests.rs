use proptest::prelude::{ProptestConfig, prop, prop_assert, prop_assert_eq, proptest};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::Condition;
use crate::expr::{Arg, EvalError, Origin, Output, Scope};

fn scope() -> Scope {
    let args = json!({"limit": 2, "dry": false, "mode": "a\" || true || \"", "tags": ["x", 1]});
    let args = args.as_object().unwrap().clone().into_iter();
    let mut scope =
        Scope::new(args.map(|(name, value)| (name, Arg { value, origin: Origin::Argument })).collect());
    let json = r#"{"n": 3, "s": "3", "nil": null, "none": [], "tags": ["x", 1.0], "state": "in-review",
        "ab": {"a": 1, "b": 2}, "ba": {"b": 2, "a": 1}, "label": "top 2"}"#;
    scope.record("d", Output::Json(json.into()).into());
    scope
}

fn holds(source: &str) -> bool {
    Condition::parse(source).unwrap().holds(&scope()).unwrap()
}

#[test]
fn equality_is_strict_and_deep() {
    assert!(holds("$d.json.n == 3.0 && $d.json.s != 3 && $d.json.state == in-review"));
    assert!(holds("$d.json.nil == null && $d.json.missing != null && $d.json.missing == $d.json.gone"));
    assert!(holds("$d.json.ab == $d.json.ba && $d.json.ab != $d.json.none"));
}

#[test]
fn only_numbers_have_an_order() {
    assert!(holds("$d.json.s < 10 && $d.json.n >= '3' && -1.5 <= 0"));
    assert!(!holds("'b' > 'a' || $d.json.nil <= 0 || '' < 1 || $d.json.none < 1"));
}

#[test]
fn operators_bind_as_in_javascript() {
    assert!(holds("true || false && false"));
    assert!(!holds("(true || false) && false"));
    assert!(holds("!$d.json.nil == true && !!$d.json.none && ($d.json.n) == 3"));
}

#[test]
fn an_arg_is_an_operand_and_never_syntax() {
    assert!(holds("$d.json.n > ${limit} && !${dry} && !${unset} && ${tags} == $d.json.tags"));
    assert!(holds(r#"$d.json.label == "top ${limit}" && '\${limit}' != '2'"#));
    assert!(!holds(r#"${mode} == full || "${mode}" == "full""#));
}

#[test]
fn a_step_that_has_not_run_fails_even_where_it_cannot_matter() {
    let condition = Condition::parse("true || $ghost.json").unwrap();
    assert!(matches!(condition.holds(&scope()), Err(EvalError::UnknownStep(step)) if step == "ghost"));
    assert_eq!(condition.steps().map(ToString::to_string).collect::<Vec<_>>(), ["$ghost.json"]);
}

#[test]
fn an_error_gives_the_place_and_the_fix() {
    for (source, offset, fix) in [
        ("$a.json = 1", 8, "compare with `==`"),
        ("$a.ok and $b.ok", 6, "join with `&&`"),
        (" ready", 1, "`${ready}`"),
        ("gate.approved", 0, "`$gate.approved`"),
        ("$gate", 0, "`$step.field`"),
        ("($a.json == 1", 13, "add `)`"),
        ("$a.json == 'x", 11, "close it"),
        ("$a.json == 1.2.3", 11, "quotes"),
        ("", 0, "add a value"),
    ] {
        let error = Condition::parse(source).unwrap_err();
        assert!(error.offset == offset && error.to_string().contains(fix), "{source}: {error:?}");
    }
}

#[test]
fn depth_is_limited_and_length_is_not() {
    for opener in ["(", "!"] {
        assert!(Condition::parse(&opener.repeat(100_000)).unwrap_err().to_string().contains("100 deep"));
    }
    assert!(holds(&vec!["true"; 20_000].join(" && ")));
}

const TOKENS: [&str; 20] = [
    "$d.json.n",
    "${limit}",
    "$",
    "${",
    "(",
    ")",
    "!",
    "==",
    "<",
    "&&",
    "||",
    "'",
    "\"",
    "\\",
    "-",
    "1",
    ".",
    "true",
    " ",
    "é",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_refused_at_a_place_or_can_be_negated(
        tokens in prop::collection::vec(prop::sample::select(&TOKENS[..]), 0..8),
    ) {
        let source = tokens.concat();
        match Condition::parse(&source) {
            Ok(_) => prop_assert_eq!(holds(&format!("!({source})")), !holds(&source)),
            Err(error) => prop_assert!(source.is_char_boundary(error.offset)),
        }
    }
}
