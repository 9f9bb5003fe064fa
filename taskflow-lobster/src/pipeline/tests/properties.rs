//! Generated pipelines and items. Set `PROPTEST_CASES` and `PROPTEST_RNG_SEED` to fuzz for longer.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::Fake;
use crate::expr::{Condition, Template};
use crate::js::{self, JsonText};
use crate::pipeline::{self, Command};

const SYNTAX: &str = "| ' \" \\ {{ }} { } -- = == != < <= > ! ( ) && || , . .. - 0 -1 1.5 1e999 a b this length é 😀 \u{feff} \
    \0 $ ${ ${a} $web.stdout $web.json.a true null --key --n --desc --wrap --unwrap --text --json --shell --args-json \
    upper truncate replace split join default round date first json YYYY 99999999999999999999";

fn config() -> ProptestConfig {
    let config = ProptestConfig::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    ProptestConfig { rng_seed, failure_persistence: None, ..config }
}

fn soup() -> impl Strategy<Value = String> {
    let token = (select(SYNTAX.split(' ').collect::<Vec<_>>()), select(&["", "", " ", "\n"][..]));
    prop::collection::vec(token, 0..12).prop_map(|tokens| tokens.iter().flat_map(|(a, b)| [*a, *b]).collect())
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-20..20).prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[0-9a\"\\\\\\]}:, é😀]{0,20}".prop_map(Value::from),
    ];
    scalar.prop_recursive(3, 12, 4, |inner| {
        let fields = prop::collection::vec(("[ab01\"]{1,2}", inner.clone()), 0..4);
        prop_oneof![
            prop::collection::vec(inner, 0..4).prop_map(Value::from),
            fields.prop_map(Value::from_iter)
        ]
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn no_pipeline_panics(
        command in select(Command::all().iter().map(|it| it.name).filter(|name| *name != "jq").collect::<Vec<_>>()),
        words in soup(),
        quote in select(&["", "'", "\""][..]),
        supplied in soup(),
        items in value(),
    ) {
        let outcome = Fake::with_value(&supplied).items(&format!("{command} {quote}{words}{quote}"), &items);
        prop_assert!(outcome.map_or_else(|failure| !failure.message.is_empty(), |items| items.is_array()));
    }

    #[test]
    fn no_placeholder_panics(before in soup(), inside in soup(), supplied in soup(), item in value()) {
        let pipeline = pipeline::spell("template", &[format!("-{before}{{{{ . | {inside}}}}}")]);
        let outcome = Fake::with_value(&supplied).items(&pipeline, &json!([item]));
        prop_assert!(outcome.map_or_else(|failure| !failure.message.is_empty(), |items| items[0].is_string()));
    }

    #[test]
    fn no_condition_or_reference_panics(text in soup(), supplied in soup()) {
        let scope = Fake::with_value(&supplied).scope;
        if let Ok(condition) = Condition::parse(&text) {
            prop_assert_eq!(condition.holds(&scope).ok(), condition.holds(&scope).ok());
        }
        let rendered = Template::new(&text).render(&scope).unwrap();
        prop_assert!(text.contains("$web.") || rendered == text);
    }

    #[test]
    fn spelled_words_reach_the_program_unchanged(word in soup().prop_filter("", |it| !it.contains('\0'))) {
        let host = Fake::default();
        host.items(&pipeline::spell("exec", &["--".into(), "echo".into(), word.clone()]), &json!([])).unwrap();
        prop_assert_eq!(&host.calls()[0]["argv"], &json!(["echo", word]));
    }

    #[test]
    fn json_text_reads_as_the_tree_does(value in value()) {
        prop_assert_eq!(JsonText::parse(&format!("{value:#}")).unwrap().compact().unwrap(), js::compact(&value));
    }

    #[test]
    fn sorting_any_mixture_keeps_every_item(items in prop::collection::vec(value(), 0..40), flag in select(&["", "--desc"][..])) {
        let texts = |items: &[Value]| {
            let mut texts: Vec<_> = items.iter().map(js::compact).collect();
            texts.sort();
            texts
        };
        let sorted = Fake::default().items(&format!("sort {flag}"), &json!(items)).unwrap();
        prop_assert_eq!(texts(sorted.as_array().unwrap()), texts(&items));
    }
}
