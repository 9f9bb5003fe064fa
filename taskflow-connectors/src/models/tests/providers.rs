use serde_json::json;
use taskflow_core::FailureKind;
use taskflow_testkit::Reply;

use super::{Bench, GOOD, fails, says};
use crate::models::{Conversation, LlmTask, Message, ModelList};

#[tokio::test]
async fn openai_gets_a_strict_portable_schema_and_no_tools() {
    let bench = Bench::new([says(GOOD)]);
    assert_eq!(bench.ask("openai/gpt-5-mini").await.0.unwrap(), json!({"n": 3}));
    bench.ask("openai/local").await.0.unwrap();
    let (request, bodies) = (bench.server.wait_for(1), bench.bodies());
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.header("authorization"), Some("Bearer sk-1"));
    let format = &bodies[0]["response_format"]["json_schema"];
    assert_eq!(
        (&format["strict"], &format["schema"]["properties"]["n"]),
        (&json!(true), &json!({"type": "integer"}))
    );
    let fields = |n: usize| bodies[n].as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    assert_eq!(fields(0), ["model", "messages", "max_completion_tokens", "response_format"]);
    assert_eq!(fields(1), ["model", "messages", "max_tokens", "response_format"]);
}

#[tokio::test]
async fn anthropic_is_spoken() {
    let content = json!([{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": GOOD}]);
    let usage = json!({"input_tokens": 1000, "output_tokens": 200});
    let bench =
        Bench::new([Reply::json(&json!({"content": content, "stop_reason": "end_turn", "usage": usage}))]);
    let (answer, usage) = bench.ask("anthropic/claude-haiku-4-5-20251001").await;
    assert_eq!(answer.unwrap(), json!({"n": 3}));
    assert!((usage.cost.usd - 0.002).abs() < 1e-12, "{usage:?}");
    let request = bench.server.wait_for(1);
    assert_eq!((request.path.as_str(), request.header("x-api-key")), ("/v1/messages", Some("sk-1")));
    assert!(request.header("anthropic-version").is_some());
    assert_eq!(request.json()["output_config"]["format"]["schema"]["additionalProperties"], false);
}

#[tokio::test]
async fn gemini_is_spoken_and_its_thoughts_are_paid_for() {
    let parts = json!([{"text": "Hm.", "thought": true}, {"text": GOOD}]);
    let bench = Bench::new([Reply::json(&json!({
        "candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 20},
    }))]);
    let (answer, usage) = bench.ask("gemini/gemini-3.5-flash").await;
    assert_eq!((answer.unwrap(), usage.output_tokens), (json!({"n": 3}), 25));
    let request = bench.server.wait_for(1);
    assert_eq!(request.path, "/v1beta/models/gemini-3.5-flash:generateContent");
    assert_eq!((request.header("x-goog-api-key"), request.query.as_str()), (Some("sk-1"), ""));
    assert_eq!(request.json()["generationConfig"]["responseJsonSchema"]["required"], json!(["n"]));
}

#[tokio::test]
async fn ollama_is_told_its_context_and_never_sent_more() {
    let bench = Bench::new([Reply::json(
        &json!({"message": {"content": GOOD}, "prompt_eval_count": 9, "eval_count": 4}),
    )]);
    let (answer, usage) = bench.ask("ollama/llama3.2:3b").await;
    assert_eq!((answer.unwrap(), usage.tokens(), usage.cost.is_nothing()), (json!({"n": 3}), 13, true));
    let body = &bench.bodies()[0];
    assert_eq!((&body["options"]["num_ctx"], &body["truncate"]), (&json!(8192), &json!(false)));
    let long = Conversation::new("", "word ".repeat(9000));
    assert!(bench.models().text(&"ollama/llama3.2".parse().unwrap(), &long).await.unwrap_err().is_too_long());
    assert_eq!(bench.server.requests().len(), 1);
}

#[tokio::test]
async fn openrouter_reports_faults_inside_a_200_and_its_own_cost() {
    let bench = Bench::new([
        Reply::json(&json!({"error": {"code": 502, "message": "upstream is down"}})),
        Reply::json(&json!({"choices": [{"message": {"content": GOOD}}], "usage": {"cost": 0.25}})),
    ]);
    let (answer, usage) = bench.ask("openrouter/meta-llama/llama-4-scout").await;
    assert!(answer.is_ok() && usage.cost.unpriced.is_none() && (usage.cost.usd - 0.25).abs() < 1e-12);
    assert_eq!(bench.bodies()[1]["model"], "meta-llama/llama-4-scout");
}

#[tokio::test]
async fn a_gateway_is_shown_the_schema_and_its_answer_is_repaired() {
    let gives = |json| Reply::json(&json!({"ok": true, "result": {"details": {"json": json}}}));
    let bench = Bench::new([gives(json!({"n": 0})), gives(json!({"n": 3}))]);
    let (answer, usage) = bench.ask("openclaw/anthropic/claude-opus-5").await;
    assert_eq!((answer.unwrap(), usage.estimated), (json!({"n": 3}), true));
    let args = &bench.bodies()[0]["args"];
    assert_eq!((&args["provider"], &args["model"]), (&json!("anthropic"), &json!("claude-opus-5")));
    assert!(args["prompt"].as_str().unwrap().contains("\"minimum\":1") && args.get("schema").is_none());
}

#[tokio::test]
async fn a_further_provider_never_gets_openais_key() {
    let bench = Bench::new([says(GOOD)]);
    let url = bench.server.url("/openai/v1?api-version=1");
    let bench = bench.configured(json!({"providers": {"lab": {"base_url": url}}}));
    bench.ask("lab/qwen").await.0.unwrap();
    let request = bench.server.wait_for(1);
    assert_eq!(
        (request.path.as_str(), request.query.as_str()),
        ("/openai/v1/chat/completions", "api-version=1")
    );
    assert_eq!(request.header("authorization"), None);
}

#[tokio::test]
async fn each_providers_refusal_blocks_without_a_repair() {
    for (model, body) in [
        ("openai/m", json!({"choices": [{"message": {"content": null, "refusal": "I cannot."}}]})),
        ("openai/m", json!({"choices": [{"message": {"content": GOOD}, "finish_reason": "content_filter"}]})),
        ("anthropic/m", json!({"content": [], "stop_reason": "refusal"})),
        ("gemini/m", json!({"promptFeedback": {"blockReason": "SAFETY"}})),
        ("gemini/m", json!({"candidates": [{"finishReason": "RECITATION"}]})),
    ] {
        let bench = Bench::new([Reply::json(&body)]);
        let failure = bench.ask(model).await.0.unwrap_err();
        assert!(failure.kind == FailureKind::Blocked && failure.message.contains("refused"), "{failure}");
        assert_eq!(bench.server.requests().len(), 1);
    }
}

#[tokio::test]
async fn probes_buy_nothing() {
    for (model, path) in [
        ("openai/m", "/v1/models"),
        ("openrouter/a/m", "/v1/key"),
        ("anthropic/m", "/v1/models/m"),
        ("gemini/m", "/v1beta/models/m"),
        ("ollama/m", "/api/show"),
    ] {
        let bench = Bench::new([Reply::json(&json!({})), fails(401, "bad key sk-1")]);
        let model = model.parse().unwrap();
        bench.models().probe(&model).await.unwrap();
        assert_eq!(bench.server.wait_for(1).path, path);
        let failure = bench.models().probe(&model).await.unwrap_err();
        assert!(failure.message.contains("_API_KEY") && !failure.message.contains("sk-1"), "{failure}");
    }
}

#[test]
fn the_step_wins_over_the_variable_and_that_over_the_configuration() {
    let mut bench = Bench::new([]);
    let chosen = |bench: &Bench, step: &str| {
        json!(bench.config.select(&step.parse::<ModelList>().unwrap(), &bench.env).unwrap())
    };
    assert_eq!(chosen(&bench, ""), json!([]), "a key alone selects nothing");
    bench = bench.configured(json!({"default": ["ollama/c", "extractive"]}));
    assert_eq!(chosen(&bench, ""), json!(["ollama/c", "extractive"]));
    bench.env.set("TASKFLOW_MODEL", "OpenAI/b, gemini/b");
    assert_eq!(chosen(&bench, ""), json!(["openai/b", "gemini/b"]));
    assert_eq!(chosen(&bench, "anthropic/a"), json!(["anthropic/a"]));
}

#[tokio::test]
async fn a_text_turn_carries_its_history() {
    let bench = Bench::new([says("<think>Hm.</think>\nStill sunny.")]);
    let mut conversation = Conversation::new("", "Weather?");
    conversation.messages.extend([Message::Assistant("Sunny.".into()), Message::User("And now?".into())]);
    assert_eq!(
        bench.models().text(&"openai/m".parse().unwrap(), &conversation).await.unwrap(),
        "Still sunny."
    );
    let body = &bench.bodies()[0];
    assert_eq!(body["messages"][1], json!({"role": "assistant", "content": "Sunny."}));
    assert!(body.get("response_format").is_none());
}

#[tokio::test]
async fn llm_task_needs_no_gateway() {
    let bench = Bench::new([says("[1, 2]")]).configured(json!({"default": "openai/usual"}));
    let task =
        json!({"prompt": "Sort.", "input": [2, 1], "model": "other", "maxTokens": 50, "thinking": "low"});
    let result = bench.models().llm_task(&serde_json::from_value::<LlmTask>(task).unwrap()).await.unwrap();
    assert_eq!(result["details"], json!({"json": [1, 2], "provider": "openai", "model": "other"}));
    assert_eq!(bench.bodies()[0]["max_tokens"], 50);
}
