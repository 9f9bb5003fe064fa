//! Models that are down, small, fussy or dear.

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server, refused_address};

use super::{Provider, SUMMARIZE, column, detail, item, message, points, refuses, sent};

fn sound() -> Reply {
    points(&[("Rates were held.", "S1")])
}

#[test]
fn a_busy_provider_is_asked_again_and_a_dead_one_fails_the_run() {
    let busy = Provider::scripted([refuses(429, "slow down"), refuses(503, "overloaded"), sound()]);
    busy.sandbox(SUMMARIZE).run("run w.lobster").ok();

    let dead = Provider::scripted([refuses(503, "overloaded")]);
    let sandbox = dead.sandbox(SUMMARIZE);
    sandbox.run("run w.lobster").exits(1).says("overloaded");
    assert_eq!(sandbox.read("sent.json"), "");
}

#[test]
fn a_fallback_answers_and_the_run_is_degraded_until_the_first_model_is_back() {
    let (provider, ops) = (Provider::scripted([sound()]), Server::scripted([Reply::status(200)]));
    let local = format!("[models.providers.local]\nbase_url = 'http://{}/v1'", refused_address());
    let sandbox = provider
        .sandbox(&format!("on_failure: 'webhook:{}'{SUMMARIZE}", ops.url("/alerts")))
        .env("TASKFLOW_MODEL", "local/small, openai/gpt-4o")
        .config(local);
    let alerts = || {
        ops.requests()
            .iter()
            .filter(|sent| sent.method == "POST")
            .map(taskflow_testkit::Request::text)
            .collect::<Vec<_>>()
    };

    sandbox.run("run w.lobster").ok().says("passed over local/small");
    assert_eq!(sent(&sandbox)["model"], "openai/gpt-4o");
    assert_eq!(
        column(&detail(&sandbox, "(preflight)")["preflight"]["checks"], "status")[..2],
        ["warning", "passed"]
    );
    assert!(matches!(&alerts()[..], [alert] if alert.contains("degraded")), "{:?}", alerts());

    let back = format!("[models.providers.local]\nbase_url = '{}'", provider.0.url("/v1"));
    sandbox.config(back).run("run w.lobster").ok();
    assert!(matches!(&alerts()[..], [_, news] if news.contains("recovered")), "{:?}", alerts());
}

#[test]
fn a_refused_schema_is_given_up_and_still_enforced() {
    let provider =
        Provider::scripted([refuses(400, "Failed to parse the grammar"), super::says("{}"), sound()]);
    let sandbox = provider.sandbox(SUMMARIZE);
    sandbox.run("run w.lobster").ok();

    let formats: Value = provider.questions().iter().map(|asked| asked["response_format"].clone()).collect();
    assert_eq!(column(&formats, "type"), ["json_schema", "json_object", "json_object"]);
    assert_eq!(formats[0]["json_schema"]["strict"], true);
    assert!(
        detail(&sandbox, "brief")["usage"]["warnings"][0].to_string().contains("Failed to parse the grammar")
    );
}

#[test]
fn a_small_model_reads_the_best_items_and_the_rest_are_on_record() {
    let provider = Provider::start(|request| match request.body.len() {
        0..10_000 => sound(),
        _ => refuses(400, "This model's maximum context length is 4096 tokens."),
    });
    let filler =
        |n| item(&format!("https://wire.example/{n}"), "2026-03-01", "Cup news", &"It rained. ".repeat(40));
    let mut items: Vec<_> = (0..99).map(filler).collect();
    items.push(super::news()[0].clone());
    let sandbox = provider.sandbox(SUMMARIZE).file("items.json", json!(items).to_string());
    sandbox.run("run w.lobster").ok().says("of 100 items");

    assert_eq!(sent(&sandbox)["points"][0]["sources"][0]["sourceUrl"], super::RATES);
    let read = message(provider.questions().last().unwrap())["items"].as_array().unwrap().len();
    assert_eq!(read + detail(&sandbox, "brief")["leftOut"].as_array().unwrap().len(), 100);
}

#[test]
fn a_run_stops_at_its_token_budget() {
    let provider = Provider::scripted([points(&[("The rate is 9%.", "S1")])]);
    let sandbox = provider.sandbox(SUMMARIZE).config("[models]\nmax_tokens_per_run = 1200");
    sandbox.run("run w.lobster").exits(1).says("max_tokens_per_run");
    assert_eq!(provider.questions().len(), 1);
}

#[test]
fn model_steps_count_towards_the_cost_limit() {
    let provider = Provider::scripted([sound()]);
    let limited = |action: &str| {
        provider.sandbox(&format!("cost_limit: {{max_usd: 0.001, action: {action}}}{SUMMARIZE}"))
    };
    limited("stop").run("run w.lobster").exits(1).says("cost_limit exceeded: $0.0035");
    limited("warn").env("TASKFLOW_MODEL", "openai/new").run("run w.lobster").ok().says("has no known price");
    limited("stop")
        .env("TASKFLOW_MODEL", "openai/new")
        .run("run w.lobster")
        .exits(1)
        .says("its price is unknown");
    assert_eq!(provider.questions().len(), 2);
}

#[test]
fn a_scheduled_run_outlasts_an_overloaded_provider_within_its_slot() {
    let overloaded = || refuses(529, "Overloaded");
    let provider = Provider::scripted([overloaded(), overloaded(), overloaded(), sound()]);
    let workflow = format!("name: daily\nschedule: {{every: 1d}}{SUMMARIZE}");
    let sandbox = provider.sandbox(&workflow).config("[schedule]\nbackoff = ['1ms']");
    let _daemon = sandbox.serve(".");

    sandbox.run("cron run daily --wait").ok();
    assert_eq!(column(&sent(&sandbox)["points"], "text"), ["Rates were held."]);
    assert_eq!(sandbox.json("flow list --json")["count"], 1);
}
