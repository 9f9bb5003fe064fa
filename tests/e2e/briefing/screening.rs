//! What is collected, and which of it may reach a model.

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server, refused_address};

use super::{OIL, RATES, column, detail, feed, hours_ago, item};
use crate::sandbox::Sandbox;

fn screening(rules: &str, items: &Value) -> Sandbox {
    let steps =
        format!("[{{id: own, run: cat items.json}}, {{id: fresh, stdin: $own.json, provenance: {rules}}}]");
    Sandbox::new().file("w.lobster", format!("steps: {steps}")).file("items.json", items.to_string())
}

fn fresh_and_old() -> Value {
    json!([item(RATES, &hours_ago(1), "Rates hold", ""), item(OIL, &hours_ago(90), "Oil falls", "")])
}

#[test]
fn each_dropped_item_is_on_record_with_its_reason() {
    let now = hours_ago(0);
    let items = json!([
        item(RATES, &hours_ago(1), "Rates hold", ""),
        item(&format!("{RATES}?utm_source=mail"), &hours_ago(1), "Rates are held", ""),
        item(OIL, "2019-01-01", "Released today", ""),
        item("/relative", &now, "No host", ""),
        item("https://a.example/1", "03/02/2026", "Which month?", ""),
        item("https://a.example/2", "2999-01-01", "Not yet", ""),
        {"sourceUrl": "https://a.example/3", "retrievedAt": now, "title": "Undated"},
        {"sourceUrl": "https://a.example/4", "asOf": now},
        {"retrievedAt": now, "asOf": now},
    ]);
    let sandbox = screening("{max_age: 24h}", &items);

    assert_eq!(sandbox.json("run w.lobster"), json!([items[0]]));
    let faults = ["duplicate", "stale", "invalid_url", "ambiguous_date", "future_date"];
    let reasons = [&faults[..], &["missing_field"; 3]].concat();
    assert_eq!(column(&detail(&sandbox, "fresh")["dropped"], "reason"), reasons);
}

#[test]
fn a_stale_item_can_be_marked_or_fail_the_step() {
    let marked = screening("{max_age: 24h, stale: mark}", &fresh_and_old()).json("run w.lobster");
    assert_eq!(column(&marked, "stale"), [&Value::Null, &json!(true)]);
    screening("{max_age: 24h, stale: fail}", &fresh_and_old())
        .run("run w.lobster")
        .exits(1)
        .says("Oil falls");
}

#[test]
fn nothing_new_is_quiet_and_too_little_blocks() {
    let quiet = screening("{max_age: 10m}", &fresh_and_old()).json("run --json w.lobster");
    assert_eq!((&quiet["ok"], &quiet["output"]), (&json!(true), &json!([])));

    for (rules, items) in
        [("{max_age: 24h, min_items: 2}", fresh_and_old()), ("{}", json!([{"title": "Rumour"}]))]
    {
        let blocked = screening(rules, &items).run("run --json w.lobster").exits(1).json();
        assert_eq!(blocked["error"]["type"], "blocked", "{rules}");
    }
}

#[test]
fn output_that_is_not_items_is_no_quiet_day() {
    let sandbox = screening("{}", &json!([])).file("items.json", "Service unavailable");
    sandbox.run("run w.lobster").exits(1).says("it was given no items");
}

#[test]
fn min_sources_makes_a_dead_feed_fatal() {
    let workflow = format!(
        "steps:
          - {{id: collect, collect: {{feed: [news.xml, 'http://{}/feed']}}}}
          - {{id: fresh, stdin: $collect.json, provenance: {{min_sources: 2}}}}",
        refused_address()
    );
    let sandbox = Sandbox::new().file("w.lobster", workflow).file("news.xml", feed(&[(OIL, 1, "Oil falls")]));
    sandbox.run("run w.lobster").exits(1).says("min_sources is 2, but 1 answered");
}

#[test]
fn a_briefing_names_only_its_own_failed_sources() {
    let workflow = "steps:
      - {id: sound, collect: {feed: news.xml}}
      - {id: lame, collect: {feed: [news.xml, gone.xml]}}
      - {id: fresh, stdin: $sound.json, provenance: {}}
      - {id: brief, stdin: $fresh.json, summarize: {}}";
    let sandbox = Sandbox::new().file("w.lobster", workflow).file("news.xml", feed(&[(OIL, 1, "Oil falls")]));
    let briefing = &sandbox.json("run --json w.lobster")["output"][0];
    assert_eq!((&briefing["kind"], &briefing["failedSources"]), (&json!("briefing"), &Value::Null));
}

#[test]
fn an_apis_key_is_sent_and_shown_nowhere() {
    let api = Server::start(|request| match request.path.as_str() {
        "/quotes" => Reply::json(&json!([{"url": OIL, "published_at": hours_ago(1), "title": "Oil falls"}])),
        _ => Reply::status(401).body(format!("{:?} has expired", request.header("X-Key"))),
    });
    let workflow = format!(
        "steps:
          - {{id: collect, collect: {{json: ['{}', '{}'], headers: {{X-Key: {{file: key.txt}}}}}}}}
          - {{id: brief, stdin: $collect.json, summarize: {{}}}}
          - {{id: leak, run: cat key.txt >&2; exit 1}}",
        api.url("/quotes"),
        api.url("/other"),
    );
    let sandbox = Sandbox::new().file("w.lobster", workflow).file("key.txt", "hunter2-secret\n");

    let ran = sandbox.run("run w.lobster").exits(1).says("***");
    assert_eq!(api.wait_for(1).header("X-Key"), Some("hunter2-secret"));
    assert!(!format!("{ran:?} {}", sandbox.json("flow list --json")).contains("hunter2"));
}
