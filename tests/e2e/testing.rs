//! `taskflow test` and `taskflow init`.

use std::fs;

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use crate::sandbox::Sandbox;

const GREETING: &str = "\
steps:
  - {id: fetch, run: touch ran.log}
  - {id: text, stdin: $fetch.json, pipeline: \"template 'Hello, {{name}}.'\"}
  - {id: review, stdin: $text.stdout, approval: {require_different_approver: true}}
  - {id: send, stdin: $text.stdout, deliver: ['slack:C0TEAM', 'file:sent.txt']}
";

fn with_cases(workflow: &str, cases: &[&str]) -> Sandbox {
    let cases: String = cases.iter().flat_map(|case| ["  - ", case, "\n"]).collect();
    Sandbox::new().file("w.lobster", workflow).file("w.test.yaml", format!("cases:\n{cases}"))
}

/// Checks that each case fails, with a first mismatch that has the text beside it.
fn assert_each_fails(workflow: &str, cases: &[(&str, &str)]) {
    let sandbox = with_cases(workflow, &cases.iter().map(|(case, _)| *case).collect::<Vec<_>>());
    let report = sandbox.run("test --json").exits(1).json();
    assert_eq!(report["failed"], cases.len(), "{report:#}");
    for (index, (case, expected)) in cases.iter().enumerate() {
        let message = report["cases"][index]["mismatches"][0]["message"].as_str().unwrap();
        assert!(message.contains(expected), "{case}\n{message}");
    }
}

#[test]
fn every_ready_workflow_is_written_by_init_has_no_warning_and_passes_its_tests() {
    let ready = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/workflows")).unwrap();
    let files: Vec<_> = ready.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let names: Vec<_> = files.iter().filter_map(|file| file.strip_suffix(".lobster")).collect();
    assert_eq!(names.len(), 5);
    for name in names {
        let sandbox = Sandbox::new().env("TZ", "Pacific/Auckland").env("TASKFLOW_MODEL", "openai/gpt-5-mini");
        sandbox.run(&format!("init {name}")).ok().says(&format!("taskflow test {name}.lobster"));
        let workflow = sandbox.read(&format!("{name}.lobster"));
        assert!(workflow.starts_with("# yaml-language-server: $schema=taskflow.schema.json\n"), "{name}");
        sandbox.run(&format!("validate --strict {name}.lobster {name}.test.yaml taskflow.schema.json")).ok();
        sandbox.run("test").ok().prints("0 failed");
    }
}

#[test]
fn init_overwrites_no_workflow_and_lists_what_it_has() {
    let sandbox = Sandbox::new().file("news-digest.lobster", "mine");
    sandbox.run("init").exits(1).says("news-digest.lobster already exists");
    assert_eq!(sandbox.read("news-digest.lobster"), "mine");
    sandbox.run("init --dir 'our briefings'").ok().says("taskflow serve 'our briefings'");
    assert_eq!(sandbox.read("our briefings/taskflow.schema.json"), sandbox.run("schema").stdout);
    sandbox.run("init weather").exits(2).says("release-watch");
}

#[test]
fn a_case_runs_no_command_sends_nothing_and_leaves_no_state() {
    let case = "{name: greets, steps: {fetch: {json: {name: world}}}, gates: {review: approve}, expect: {deliveries: \
                [{to: 'file:sent.txt', contains: world}, {to: 'slack:C0TEAM', text: 'Hello, world.'}]}}";
    let sandbox = with_cases(GREETING, &[case]);
    assert_eq!(sandbox.run("test").ok().stdout, "ok   w.test.yaml: greets\n\n1 case passed, 0 failed.\n");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 2);
    assert!(!sandbox.home().exists());
}

#[test]
fn no_model_source_or_channel_is_reached() {
    let server = Server::start(|_| Reply::status(500));
    let url = server.url("/");
    let workflow = format!(
        "env: {{OPENAI_BASE_URL: '{url}', OPENAI_API_KEY: key}}
preflight: [{{http: '{url}'}}]
on_failure: webhook:{url}
heartbeat: {url}
steps:
  - {{id: news, collect: {{feed: '{url}'}}}}
  - {{id: mood, llm: {{prompt: How is it, model: openai/gpt-5-mini, schema: {{type: object, required: [mood]}}}}}}
  - {{id: review, stdin: $mood.json, approval: {{notify: 'webhook:{url}'}}}}
  - {{id: send, stdin: $mood.json, deliver: 'webhook:{url}'}}"
    );
    let cases = [
        "{name: a, steps: {news: {json: []}, mood: {reply: {mood: calm}}}, gates: {review: approve}}",
        "{name: b, steps: {news: {json: []}, mood: {reply: {}}}, expect: {outcome: blocked, error: no usable answer}}",
    ];
    with_cases(&workflow, &cases).run("test").ok().prints("2 cases passed");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_difference_is_shown_line_by_line() {
    let case = r#"{name: c, steps: {a: {stdout: "one\n2\nthree"}}, expect: {deliveries: [{to: stdout, text: "one\ntwo\nthree"}]}}"#;
    let workflow = "steps: [{id: a, run: x}, {id: b, stdin: $a.stdout, deliver: stdout}]";
    let ran =
        with_cases(workflow, &[case]).run("test w.lobster").exits(1).prints("the delivery to stdout differs");
    ran.prints("        one\n       -two\n       +2\n        three\n").prints("0 cases passed, 1 failed.");
}

#[test]
fn every_expectation_can_fail() {
    let case = |expect: &str| {
        format!(
            "{{name: n, steps: {{fetch: {{json: {{name: world}}}}}}, gates: {{review: approve}}, expect: {expect}}}"
        )
    };
    let both = |slack: &str| {
        case(&format!("{{deliveries: [{{to: 'slack:C0TEAM', {slack}}}, {{to: 'file:sent.txt'}}]}}"))
    };
    let cases = [
        (case("{outcome: rejected}"), "expected the outcome `rejected`, but it is `ok`"),
        (case("{error: boom}"), "`error` needs an `outcome`"),
        (case("{output: 1}"), "the output differs"),
        (case("{steps: {text: {stdout: Bye}}}"), "`$text.stdout` differs"),
        (case("{steps: {text: {skipped: true}}}"), "`$text.skipped` differs"),
        (case("{steps: {txet: {}}}"), "no step `txet` finished"),
        (case("{deliveries: []}"), "was not expected"),
        (case("{deliveries: [{to: stdout}]}"), "a delivery to stdout is missing"),
        (both("contains: moon"), r#"should contain "moon""#),
        (both("lacks: [moon, world]"), r#"should lack "world""#),
    ];
    assert_each_fails(GREETING, &cases.each_ref().map(|(case, message)| (case.as_str(), *message)));
}

#[test]
fn an_incomplete_case_fails_and_says_what_it_lacks() {
    assert_each_fails(
        GREETING,
        &[
            (
                "{name: n, expect: {outcome: failed}}",
                "step `fetch`: under `steps`, the case must give its `json`",
            ),
            ("{name: n, steps: {fetch: {}}}", "no decision for `Approve review?`"),
            ("{name: n, steps: {fetch: {}}, gates: {review: {approve_as: initiator}}}", "needs someone else"),
            ("{name: n, steps: {fetch: {}}, gates: {review: expire}}", "the gate has no `expires`"),
            ("{name: n, steps: {fetch: {}}, gates: {reveiw: approve}}", "the case names `reveiw`"),
            ("{name: n, steps: {fetch: {reply: hi}}}", "only `llm` and `summarize` take a `reply`"),
            ("{name: n, steps: {fetch: {json: 1, error: x}}}", "only one of them"),
            ("{name: n, tz: Mars/Olympus}", "is not a time zone"),
            ("{name: n, seen: ['https://a.example/']}", "no canned item's `sourceUrl`"),
        ],
    );
    for stage in ["exec date", "state.get a", "llm.invoke hi", "email.triage --llm"] {
        let workflow = format!("steps: [{{id: a, pipeline: head | {stage}}}]");
        assert_each_fails(&workflow, &[("{name: n}", "since a test does not run it")]);
    }
}

#[test]
fn what_a_real_run_refuses_is_refused() {
    let workflow = "\
steps:
  - {id: draft, run: ./draft, approval: required}
  - {id: other, run: eval $draft.stdout}
  - {id: send, stdin: $other.stdout, deliver: stdout}
";
    let cases = [
        "{name: code, steps: {draft: {stdout: rm x}, other: {}}, gates: {draft: approve}, expect: {outcome: failed, error: eval}}",
        "{name: swap, steps: {draft: {stdout: '1'}, other: {stdout: two}}, gates: {draft: approve}, \
         expect: {outcome: failed, error: not what was approved, deliveries: []}}",
    ];
    with_cases(workflow, &cases).run("test").ok();
}

#[test]
fn retries_loops_children_inputs_and_waits_follow_the_case() {
    let workflow = "\
steps:
  - {id: list, run: ./list, retry: {max: 2, delay_ms: 86400000}}
  - {id: each, for_each: $list.json, steps: [{id: size, run: ./size $item.json}]}
  - {id: part, workflow: child.lobster}
  - {id: pause, wait: {for: 30d}}
  - {id: go, wait: {event: published, timeout: 1h}, on_error: continue}
  - {id: ask, input: {prompt: How many?, responseSchema: {type: integer}}}
";
    let steps = "{list: [{error: busy}, {json: [a, b]}], size: {json: 1}, each/1/size: {json: 2}, part/inner: {stdout: hi}}";
    let cases = [
        format!(
            "{{name: all, steps: &steps {steps}, events: {{published: {{n: 7}}}}, gates: {{ask: {{answer: 3}}}}, expect: {{output: 3.0, \
             steps: {{each/0/size: {{json: 1}}, each/1/size: {{json: 2}}, part: {{stdout: hi}}, go: {{json: {{n: 7}}, error: false}}}}}}}}"
        ),
        "{name: late, steps: *steps, expect: {outcome: waiting, steps: {go: {error: true}}}}".into(),
    ];
    let sandbox =
        with_cases(workflow, &[&cases[0], &cases[1]]).file("child.lobster", "steps: [{id: inner, run: x}]");
    sandbox.run("test").ok().prints("2 cases passed");
    sandbox.run("test --case late").ok().prints("1 case passed");
}

#[test]
fn testing_nothing_or_a_malformed_file_is_no_success() {
    Sandbox::new().file("w.lobster", GREETING).run("test").exits(1).says("found no test cases");
    with_cases(GREETING, &["{name: a}"]).run("test --case b").exits(1).says("no case has `b`");
    with_cases(GREETING, &["{name: a, expcet: {}}"]).run("test").exits(1).prints("expcet").prints("line 2");
    with_cases("steps: []", &["{name: a}"]).run("test").exits(1).prints("w.lobster:1:");
    Sandbox::new().file("w.test.yaml", "cases: [{name: a}]").run("test").exits(1).prints("has no workflow");
}

#[test]
fn a_past_flow_becomes_a_case_without_its_secrets() {
    let workflow = r#"
secrets: [API_KEY]
args: {who: {default: nobody}}
steps:
  - id: fetch
    run: |
      printf '{"name": "%s", "%s": "key=%s"}\n' ${who} "$API_KEY" "$API_KEY"
  - {id: log, run: 'printf "  used $API_KEY\n\n"'}
  - {id: key, pipeline: jq -n env.API_KEY}
  - {id: leak, stdin: $key.stdout, deliver: 'file:key.txt'}
  - {id: text, stdin: $fetch.json, pipeline: "template 'Hello, {{name}}.'", approval: required}
  - {id: send, stdin: $text.stdout, deliver: stdout}
"#;
    let sandbox = Sandbox::new().file("w.lobster", workflow).env("API_KEY", "sk-0123456789");
    let flow =
        sandbox.json("run w.lobster --arg who=world --yes --json")["flowId"].as_str().unwrap().to_owned();
    sandbox.run(&format!("test --from {flow}")).ok().prints("w.test.yaml");
    sandbox.run(&format!("test --from {flow}")).exits(1).says("already has the case");
    sandbox.run(&format!("test --from {flow} --case again")).ok();
    let cases = sandbox.read("w.test.yaml");
    assert!(cases.contains("key=***") && !cases.contains("sk-0123"), "{cases}");
    sandbox.run("test").ok().prints("2 cases passed");

    sandbox.write("w.lobster", workflow.replace("Hello", "Goodbye"));
    sandbox.run("test").exits(1).prints("-Hello, world.\n").prints("+Goodbye, world.\n");
    sandbox
        .env("API_KEY", "")
        .run(&format!("test --from {flow} --case unset"))
        .exits(1)
        .says("API_KEY is not set");
}

#[test]
fn a_case_from_a_briefing_has_the_models_answer_and_what_the_session_had_sent() {
    let feed = |titles: &[&str]| {
        let item = |title| json!({"id": title, "url": format!("https://a.example/{title}"), "title": title, "date_published": jiff::Timestamp::now()});
        json!({"version": "https://jsonfeed.org/version/1.1", "title": "News", "items": titles.iter().map(item).collect::<Vec<_>>()}).to_string()
    };
    let answer = json!({"points": [{"text": "Elections are under way.", "sources": ["S1"]}]}).to_string();
    let model = Server::start(move |_| {
        Reply::json(&json!({"choices": [{"message": {"content": answer}, "finish_reason": "stop"}]}))
    });
    let sandbox = Sandbox::new().file("feed.json", feed(&["Floods"]));
    sandbox.run("init news-digest").ok();
    let run = "run news-digest.lobster --arg feeds=feed.json --json";
    sandbox.json(run);
    sandbox.write("feed.json", feed(&["Floods", "Elections"]));
    let sandbox = sandbox
        .env("TASKFLOW_MODEL", "openai/small")
        .env("OPENAI_BASE_URL", model.url("/v1"))
        .env("OPENAI_API_KEY", "test-key");
    let second = sandbox.json(run);
    sandbox.run(&format!("test --from {} --case replay", second["flowId"].as_str().unwrap())).ok();
    drop(model);
    let cases = sandbox.read("news-digest.test.yaml");
    let (given, expected) = cases.split("name: replay").last().unwrap().split_once("expect:").unwrap();
    let seen = given.split("steps:").next().unwrap();
    assert!(seen.contains("a.example/Floods") && !seen.contains("Elections"), "{given}");
    assert!(expected.contains("1. Elections are under way."), "{expected}");
    sandbox.run("test").ok().prints("4 cases passed");
}
