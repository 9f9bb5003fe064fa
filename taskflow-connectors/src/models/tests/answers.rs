use serde_json::json;
use taskflow_core::{Clock, FailureKind};
use taskflow_testkit::Reply;

use super::{Bench, GOOD, ends, fails, says};
use crate::models::{Conversation, Review};

#[tokio::test]
async fn bad_output_is_sent_back_with_its_errors() {
    let bench = Bench::new([says("{\"n\": "), says(r#"{"n": 0}"#), says("Here:\n```json\n{\"n\": 3}\n```")]);
    let (answer, usage) = bench.ask("openai/m").await;
    assert_eq!((answer.unwrap(), usage.requests, usage.input_tokens), (json!({"n": 3}), 3, 3000));
    let complaint = |n: usize| bench.bodies()[n]["messages"][3]["content"].to_string();
    assert!(complaint(1).contains("not JSON"), "{}", complaint(1));
    assert!(complaint(2).contains("at /n: 0 is less than the minimum of 1"), "{}", complaint(2));
}

#[tokio::test]
async fn a_polite_excuse_is_blocked_after_bounded_repairs() {
    let bench = Bench::new([says("I am sorry, I could not reach the sources.")]);
    assert_eq!(bench.ask("openai/m").await.0.unwrap_err().kind, FailureKind::Blocked);
    assert_eq!(bench.server.requests().len(), 3);
}

#[tokio::test]
async fn a_repair_that_is_worse_loses_nothing() {
    let bench = Bench::new([says("2"), says("1"), fails(401, "")]);
    let review = |value: serde_json::Value| {
        let worth = usize::try_from(value.as_u64().unwrap()).unwrap();
        Review { usable: Some((value, worth)), problems: vec!["more".into()] }
    };
    let (model, question) = ("openai/m".parse().unwrap(), Conversation::new("", "?"));
    assert_eq!(bench.models().reviewed(&model, &question, None, review).await.unwrap(), 2);
}

#[tokio::test]
async fn a_refused_schema_is_loosened_and_the_providers_error_is_shown() {
    let bench =
        Bench::new([fails(500, "JSON schema conversion failed"), fails(400, "no such format"), says(GOOD)]);
    let (answer, usage) = bench.ask("openai/m").await;
    assert!(answer.is_ok() && usage.warnings[0].contains("JSON schema conversion failed"), "{usage:?}");
    let formats: Vec<_> = bench.bodies().iter().map(|body| body["response_format"]["type"].clone()).collect();
    assert_eq!(json!(formats), json!(["json_schema", "json_object", null]));
}

#[tokio::test]
async fn a_cut_off_answer_gets_more_room_once_and_is_never_used() {
    let bench = Bench::new([ends(GOOD, "length")]);
    let failure = bench.ask("openai/m").await.0.unwrap_err();
    assert!(failure.kind == FailureKind::Blocked && failure.message.contains("cut off"), "{failure}");
    let limits: Vec<_> = bench.bodies().iter().map(|body| body["max_tokens"].clone()).collect();
    assert_eq!(limits, [4096, 16_384]);
}

#[tokio::test]
async fn an_answer_cut_off_short_of_its_limit_tells_the_size_of_the_context() {
    let bench = Bench::new([Reply::json(&json!({
        "choices": [{"message": {"content": "{"}, "finish_reason": "length"}],
        "usage": {"prompt_tokens": 4000, "completion_tokens": 96},
    }))]);
    let models = bench.models();
    let failure = super::ask(&models, "openai/m").await.0.unwrap_err();
    assert!(failure.message.contains("context was full"), "{failure}");
    assert_eq!(models.context_tokens(&"openai/m".parse().unwrap()), 4096);
}

#[tokio::test]
async fn a_rate_limit_is_waited_out() {
    let gemini = json!({"error": {"message": "slow down", "details": [{"retryDelay": "12s"}]}});
    let bench = Bench::new([
        fails(429, "").header("Retry-After", "7"),
        Reply::status(429).json_body(&gemini),
        says(GOOD),
    ]);
    let (answer, usage) = bench.ask("openai/m").await;
    assert!(answer.is_ok());
    assert_eq!((bench.clock.now().as_second(), usage.elapsed_ms), (19, 19_000));
}

#[tokio::test]
async fn faults_are_told_apart() {
    let spent = Reply::status(429).json_body(&json!({"error": {"code": "insufficient_quota"}}));
    for (reply, kind, requests, words) in [
        (fails(529, "Overloaded"), FailureKind::Transient, 3, "Overloaded"),
        (Reply::hang_up(), FailureKind::Transient, 3, "broke"),
        (fails(429, "later").header("Retry-After", "3000"), FailureKind::Transient, 1, "later"),
        (spent, FailureKind::Permanent, 1, "add credit"),
        (fails(404, "no model"), FailureKind::Permanent, 1, "model's name"),
        (Reply::ok("<html>Sign in</html>"), FailureKind::Permanent, 1, "no model answer"),
    ] {
        let bench = Bench::new([reply]);
        let failure = bench.ask("openai/m").await.0.unwrap_err();
        assert_eq!((failure.kind, bench.server.requests().len()), (kind, requests), "{failure}");
        assert!(failure.message.starts_with("openai/m: ") && failure.message.contains(words), "{failure}");
    }
}

#[tokio::test]
async fn fallbacks_are_tried_in_order() {
    let bench = Bench::new([fails(404, "gone"), ends("", "content_filter"), says(GOOD)]);
    let (answer, usage) = bench.ask("openai/a, openai/b, openai/c, openai/d").await;
    assert_eq!((answer.unwrap(), usage.model.as_deref()), (json!({"n": 3}), Some("openai/c")));
    assert_eq!(bench.bodies().iter().map(|body| body["model"].clone()).collect::<Vec<_>>(), ["a", "b", "c"]);
    assert!(usage.warnings[0].contains("openai/a") && usage.warnings[1].contains("openai/b"), "{usage:?}");
}

#[tokio::test]
async fn a_refusal_for_length_teaches_the_context() {
    let error = json!({"error": {"message": "request exceeds the available context size", "n_ctx": 4096}});
    let bench = Bench::new([Reply::status(400).json_body(&error)]);
    let (models, model) = (bench.models(), "openai/m".parse().unwrap());
    for context in [4096, 410] {
        assert!(models.text(&model, &Conversation::new("", "?")).await.unwrap_err().is_too_long());
        assert_eq!(models.context_tokens(&model), context);
    }
}
