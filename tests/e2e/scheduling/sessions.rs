//! What one run leaves for the next.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{prompts, text, with_model};
use crate::sandbox::Sandbox;

const BRIEF: &str = "
args: {to: {default: 'file:sent.json'}}
session: session:markets
steps:
  - {id: items, run: cat items.json}
  - {id: fresh, stdin: $items.json, provenance: {new_only: true}}
  - {id: brief, stdin: $fresh.json, summarize: {prompt: What moved markets?}}
  - {id: review, stdin: $brief.json, approval: required}
  - {id: send, stdin: $brief.json, when: $review.approved, deliver: '${to}'}
";
const RATES: &str = "The central bank holds rates steady";
const OIL: &str = "Crude oil falls on weak demand";
const READS_MEMORY: &str =
    r#"steps: [{id: a, run: 'echo "$TASKFLOW_SESSION_JSON" > memory.json; cat said'}]"#;

fn publish(sandbox: &Sandbox, titles: &[&str]) {
    let item = |title: &&str| {
        let url = format!("https://news.example/{}", title.replace(' ', "-"));
        let content = format!("{title}, according to officials who spoke on Monday.");
        json!({"sourceUrl": url, "retrievedAt": Timestamp::now(), "asOf": "2026-03-02", "title": title, "content": content})
    };
    sandbox.write("items.json", json!(titles.iter().map(item).collect::<Vec<_>>()).to_string());
}

fn memory(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("memory.json")).unwrap()
}

#[test]
fn the_second_runs_model_sees_the_first_runs_summary_and_only_what_is_new() {
    let answer = json!({"points": [{"text": "Officials spoke on Monday.", "sources": ["S1"]}]});
    let (sandbox, model) = with_model(Sandbox::new().file("w.lobster", BRIEF), &answer.to_string());
    sandbox.run("sessions note markets Readers are bond traders.").ok();
    publish(&sandbox, &[RATES]);
    sandbox.run("run w.lobster --yes").ok();
    publish(&sandbox, &[RATES, OIL]);
    sandbox.run("run w.lobster --yes").ok();
    assert_eq!(sandbox.json("run w.lobster --yes --json")["output"], json!([]));

    let [first, second] = &prompts(&model)[..] else { panic!("{:?}", prompts(&model)) };
    assert!(first.contains("Readers are bond traders.") && !first.contains("Officials spoke on Monday."));
    assert!(second.contains("Officials spoke on Monday.") && second.contains(&format!("{OIL}, according")));
    assert!(!second.contains(&format!("{RATES}, according")));
    let session = sandbox.json("sessions show session:markets --json");
    assert_eq!((&session["runs"], &session["alreadyDelivered"]), (&json!(2), &json!([OIL, RATES])));
}

#[test]
fn a_trial_a_rejection_and_a_failure_take_nothing_from_the_readers() {
    let sandbox = Sandbox::new()
        .file("w.lobster", BRIEF)
        .file("failing.lobster", BRIEF.replace("approval: required", "run: 'false', approval: required"));
    publish(&sandbox, &[RATES]);
    let gate = sandbox.json("run w.lobster --json")["requiresApproval"]["approvalId"].clone();
    sandbox.run(&format!("reject {}", text(&gate))).ok();
    sandbox.run("run failing.lobster --yes").exits(1);
    assert_eq!(sandbox.json("sessions list --json")["sessions"], json!([]));

    sandbox.run("run w.lobster --yes --arg to=stdout").ok().prints(RATES);
    sandbox.run("run w.lobster --yes").ok();
    assert!(sandbox.read("sent.json").contains(RATES));
}

#[test]
fn a_destination_that_only_some_runs_reach_brings_the_others_no_repeats() {
    let weekly =
        "  - {id: weekly, stdin: $brief.json, when: $items.json.length > 5, deliver: 'file:weekly.md'}";
    let sandbox = Sandbox::new().file("w.lobster", format!("{BRIEF}{weekly}"));
    publish(&sandbox, &[RATES]);
    sandbox.run("run w.lobster --yes").ok();
    std::fs::remove_file(sandbox.path("sent.json")).unwrap();
    sandbox.run("run w.lobster --yes").ok();
    assert_eq!(sandbox.read("sent.json"), "");
}

#[test]
fn an_isolated_run_starts_empty_leaves_nothing_and_cannot_ask_what_is_new() {
    let sandbox =
        Sandbox::new().file("w.lobster", READS_MEMORY).file("said", "calm").file("news.lobster", BRIEF);
    sandbox.run("run w.lobster --session main").ok();
    sandbox.run("run w.lobster").ok();
    sandbox.run("run w.lobster").ok();
    assert_eq!(
        memory(&sandbox),
        json!({"session": "isolated", "notes": [], "earlierRuns": [], "alreadyDelivered": []})
    );
    assert_eq!(sandbox.json("sessions list --json")["sessions"][0]["runs"], 1);

    sandbox.run("run news.lobster --session isolated").exits(1).says("add `session: session:NAME`");
    assert_eq!(sandbox.json("flow list --json")["flows"].as_array().unwrap().len(), 3);
}

#[test]
fn runs_that_share_a_session_all_count_and_its_size_stays_bounded() {
    let sandbox = Sandbox::new().file("w.lobster", READS_MEMORY).file("said", "word ".repeat(20_000));
    let size_after_ten_more = || {
        let running: Vec<_> =
            (0..10).map(|_| sandbox.spawn("run w.lobster --session session:desk")).collect();
        for run in running {
            run.wait().ok();
        }
        sandbox.run("run w.lobster --session session:desk").ok();
        sandbox.read("memory.json").len()
    };
    assert_eq!(size_after_ten_more(), size_after_ten_more());
    assert!(text(&memory(&sandbox)["earlierRuns"][0]["summary"]).starts_with("word word"));
    assert_eq!(sandbox.json("sessions show desk --json")["runs"], 22);
}

#[test]
fn a_secret_is_not_remembered() {
    let workflow = format!("secrets: [KEY]\nsession: main\n{READS_MEMORY}");
    let sandbox = Sandbox::new()
        .env("KEY", "s3cret-value")
        .file("w.lobster", workflow)
        .file("said", "key s3cret-value");
    sandbox.run("run w.lobster").ok();
    assert!(!sandbox.run("sessions show main").ok().prints("key ").stdout.contains("s3cret"));
}

#[test]
fn notes_stand_until_they_are_removed_or_the_session_is_reset() {
    let sandbox = Sandbox::new().file("w.lobster", READS_MEMORY).file("said", "calm");
    sandbox.run("sessions note desk 'No crypto.'").ok();
    sandbox.run("sessions note desk 'Use euros.'").ok().prints("2. Use euros.");
    sandbox.run("sessions note desk --remove 1").ok();
    sandbox.run(&format!("sessions note desk {}", "x".repeat(4000))).exits(1).says("shorten it");
    sandbox.run("run w.lobster --session session:desk").ok();
    assert_eq!(memory(&sandbox)["notes"], json!(["Use euros."]));

    sandbox.run("sessions reset desk").ok();
    sandbox.run("sessions show desk").exits(1).says("there is no session `desk`");
}
