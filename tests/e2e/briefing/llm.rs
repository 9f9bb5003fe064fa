//! The `llm` step.

use serde_json::{Value, json};

use super::{OIL, Provider, RATES, column, detail, item, last_turn, message, news, refuses, says};

const TRIAGE: &str = "
steps:
  - {id: items, run: cat items.json}
  - id: triage
    stdin: $items.json
    llm: {prompt: Pick the urgent ones., schema: picks.schema.json}
";
const PICKS: &str = r#"{"type": "array", "items": {"type": "object", "required": ["why"]}}"#;

#[test]
fn an_answer_is_repaired_until_it_fits_the_schema() {
    let provider = Provider::scripted([says(json!({"urgent": "yes"})), says(json!({"urgent": true}))]);
    let sandbox = provider.sandbox(
        "steps:
          - id: judge
            stdin: The kitchen is on fire.
            llm: {prompt: Is it urgent?, schema: {type: object, properties: {urgent: {type: boolean}}}}",
    );
    assert_eq!(sandbox.json("run w.lobster"), json!([{"urgent": true}]));

    let questions = provider.questions();
    assert_eq!(message(&questions[0])["input"], "The kitchen is on fire.");
    assert_eq!(questions[0]["response_format"]["type"], "json_schema");
    assert!(last_turn(&questions[1]).contains("at /urgent"));
}

#[test]
fn provenance_in_an_answer_must_be_an_items_own() {
    let faithful = json!({"why": "Rates", "sourceUrl": RATES, "asOf": "2026-03-02T09:00:00Z"});
    let forgeries = [
        json!({"why": "Invented", "sourceUrl": "https://bank.example/other"}),
        json!({"why": "Redated", "sourceUrl": OIL, "asOf": "2026-03-02T09:00:00Z"}),
        json!({"why": "See https://evil.example/x", "sourceUrl": OIL}),
    ];
    for forgery in forgeries {
        let provider = Provider::scripted([says(json!([faithful, forgery]))]);
        let sandbox = provider.sandbox(TRIAGE).file("picks.schema.json", PICKS);
        assert_eq!(sandbox.json("run w.lobster"), json!([faithful]));
        assert!(detail(&sandbox, "triage")["droppedEntries"][0].to_string().contains("at /1"));

        let provider = Provider::scripted([says(json!([forgery]))]);
        let ran = provider.sandbox(TRIAGE).file("picks.schema.json", PICKS).run("run --json w.lobster");
        assert_eq!(ran.exits(1).json()["error"]["type"], "blocked");
    }
}

#[test]
fn items_are_checked_before_the_call() {
    let provider = Provider::scripted([says("[]")]);
    let items = json!([news()[0], item(OIL, "soon", "Oil falls", "")]);
    let sandbox =
        provider.sandbox(TRIAGE).file("picks.schema.json", PICKS).file("items.json", items.to_string());
    sandbox.run("run w.lobster").ok();
    assert_eq!(column(&message(&provider.questions()[0])["input"], "sourceUrl"), [RATES]);
    assert_eq!(column(&detail(&sandbox, "triage")["dropped"], "reason"), ["invalid_date"]);
}

#[test]
fn too_many_items_are_ranked_and_other_input_is_never_cut() {
    let provider = Provider::start(|request| match request.body.len() {
        0..10_000 => says("[]"),
        _ => refuses(400, "This model's maximum context length is 4096 tokens."),
    });
    let items: Value = (0..200).map(|n| item(&format!("{OIL}/{n}"), "2026-03-01", "Oil falls", "")).collect();
    let sandbox =
        provider.sandbox(TRIAGE).file("picks.schema.json", PICKS).file("items.json", items.to_string());
    sandbox.run("run w.lobster").ok().says("of 200 items");

    sandbox.write("items.json", json!({"log": "x".repeat(20_000)}).to_string());
    sandbox.run("run w.lobster").exits(1).says("split it with `for_each`");
}

#[test]
fn a_missing_model_or_a_bad_schema_stops_the_run_before_its_first_step() {
    let provider = Provider::scripted([says("{}")]);
    let sandbox =
        provider.sandbox("steps: [{id: a, llm: {prompt: Hi, schema: gone.json}}]").env("TASKFLOW_MODEL", "");
    sandbox.run("preflight w.lobster").exits(1).prints("no model is named").prints("gone.json");

    let remote = provider.0.url("/schema.json");
    sandbox
        .write("w.lobster", format!("steps: [{{id: a, llm: {{prompt: Hi, schema: {{$ref: '{remote}'}}}}}}]"));
    sandbox.run("validate w.lobster").exits(1).says("must point inside it");
    assert!(provider.0.requests().is_empty());
}
