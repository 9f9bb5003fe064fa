use std::time::Duration;

use serde_json::{Value, json};

use super::load;
use crate::args::ArgError;
use crate::expr::{Arg, Args, Origin};

fn values(args: Args) -> Value {
    args.into_iter().map(|(name, arg)| (name, arg.value)).collect()
}

#[test]
fn scalars_follow_yaml_1_2() {
    let workflow = load(
        "args: {a: {default: [yes, 0x1F, 010, ~, 1.50, 1_000, True, '1', 1e3]}}\nsteps: [{id: a, run: x}]",
    );
    assert_eq!(
        values(workflow.default_args()),
        json!({"a": ["yes", 31, 10, null, 1.5, "1_000", true, "1", 1000]})
    );
}

#[test]
fn keys_match_in_any_case_and_with_any_separator() {
    let workflow =
        load("Steps: [{ID: a, run: x, timeoutMs: 5, approval: {required-approver: ops}, env: {PORT: 8080}}]");
    let step = &workflow.steps[0];
    assert_eq!(step.timeout, Some(Duration::from_millis(5)));
    assert_eq!(step.approval.as_ref().unwrap().required_approver.as_deref(), Some("ops"));
    assert_eq!(step.place.env["PORT"].source(), "8080");
}

const ARGS: &str = "
args:
  count: {type: integer, default: 1}
  feeds: {default: [a]}
  topic: {required: true}
steps: [{id: a, run: x}]";

#[test]
fn flags_take_the_type_of_their_arg() {
    let parse = |flags: &[&str]| {
        load(ARGS)
            .parse_arg_flags(&flags.iter().map(ToString::to_string).collect::<Vec<_>>())
            .map(Value::from)
    };
    let expected = json!({"count": 3, "feeds": ["x", "y"], "topic": "007", "extra": "a=b"});
    assert_eq!(parse(&["count=3", "feeds=x", "feeds=y", "topic=007", "extra=a=b"]), Ok(expected));
    assert_eq!(parse(&["feeds=x,y"]), Err(ArgError::AmbiguousList("feeds".into())));
    assert_eq!(parse(&["topik=x"]), Err(ArgError::Misspelt { name: "topik".into(), meant: "topic".into() }));
    assert_eq!(parse(&["topic"]), Err(ArgError::NoValue("topic".into())));
}

#[test]
fn binding_enforces_required_and_type() {
    let bind = |passed: Value| load(ARGS).bind_passed(passed.as_object().unwrap().clone());
    assert_eq!(bind(json!({})), Err(ArgError::Missing(vec!["topic".into()])));
    assert!(matches!(bind(json!({"topic": "x", "count": 1.5})), Err(ArgError::WrongType { .. })));
    let bound = bind(json!({"topic": "x"})).unwrap();
    assert_eq!((bound["count"].origin, bound["topic"].origin), (Origin::Author, Origin::Argument));
}

#[test]
fn a_childs_text_takes_the_declared_type_and_keeps_its_origin() {
    let given =
        ["count", "topic"].map(|name| (name.to_owned(), Arg { value: "2".into(), origin: Origin::Step }));
    let bound = load(ARGS).bind_as_child(given.into()).unwrap();
    assert_eq!(bound["count"].origin, Origin::Step);
    assert_eq!(values(bound), json!({"count": 2, "feeds": ["a"], "topic": "2"}));
}
