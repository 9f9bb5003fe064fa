use serde_json::json;
use taskflow_core::FailureKind;

use super::{Bench, GOOD, ask, says};
use crate::models::Usage;

#[tokio::test]
async fn an_unknown_price_is_not_zero() {
    let bench = Bench::new([says(GOOD)]);
    assert_eq!(bench.ask("openai/gpt-5-next").await.1.cost.unpriced.as_deref(), Some("openai/gpt-5-next"));
    let failure = ask(&bench.models().spending_at_most(Some(1.0)), "openai/gpt-5-next").await.0.unwrap_err();
    assert!(failure.message.contains("[models.about.\"openai/gpt-5-next\"]"), "{failure}");
    assert_eq!(bench.server.requests().len(), 1, "nothing is bought under the limit");
}

#[tokio::test]
async fn repairs_stop_at_the_cost_limit() {
    let about = json!({"about": {"openai/m": {"price": {"input": 1000, "output": 5000}}}});
    let bench = Bench::new([says("no")]).configured(about);
    let (answer, usage) = ask(&bench.models().spending_at_most(Some(1.0)), "openai/m, openai/gpt-4o").await;
    assert!(answer.unwrap_err().message.contains("cost_limit"));
    assert!(usage.requests == 1 && (usage.cost.usd - 1.5).abs() < 1e-12, "{usage:?}");
}

#[tokio::test]
async fn the_budgets_span_the_run() {
    let bench =
        Bench::new([says(GOOD)]).configured(json!({"max_tokens_per_run": 500, "max_time_per_run": "1m"}));
    for (earlier, key) in [
        (Usage { input_tokens: 490, ..Usage::default() }, "max_tokens_per_run"),
        (Usage { elapsed_ms: 60_000, ..Usage::default() }, "max_time_per_run"),
    ] {
        let failure = ask(&bench.models().after(vec![earlier]), "openai/m").await.0.unwrap_err();
        assert!(failure.kind == FailureKind::Blocked && failure.message.contains(key), "{failure}");
    }
    assert!(bench.server.requests().is_empty());
}
