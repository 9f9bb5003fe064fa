//! What pipelines do here that they do not in Lobster.

use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use super::workflow;
use crate::sandbox::Sandbox;

fn with_model(sandbox: Sandbox, answers: &[Value]) -> (Sandbox, Server) {
    let model = Server::scripted(answers.iter().map(|answer| {
        Reply::json(&json!({
            "choices": [{"message": {"content": answer.to_string()}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 2},
        }))
    }));
    let sandbox = sandbox.env("OPENAI_BASE_URL", model.url("")).env("OPENAI_API_KEY", "test-key");
    (sandbox.env("TASKFLOW_MODEL", "openai/small"), model)
}

#[test]
fn with_no_gateway_llm_invoke_asks_the_configured_model_once() {
    let text = r#"
steps:
  - id: ask
    stdin: a good day
    pipeline: llm.invoke 'What mood?' --output-schema '{"type":"object","required":["mood"]}'
  - {id: use, run: printf %s/%s $ask.json.source $ask.json.output.data.mood}
"#;
    let (sandbox, model) = with_model(workflow(text), &[json!({"wrong": 1}), json!({"mood": "sunny"})]);
    assert_eq!(sandbox.json("run w.lobster"), json!(["taskflow/sunny"]));
    assert_eq!(sandbox.json("run w.lobster"), json!(["cache/sunny"]));
    assert_eq!(model.requests().len(), 2, "one answer and its repair");
    assert!(model.wait_for(1).text().contains("a good day"));
}

#[test]
fn with_no_gateway_the_llm_task_tool_is_served_here() {
    let text = r#"
steps:
  - id: ask
    run: openclaw.invoke --tool llm-task --action json --args-json '{"prompt":"Pick a number"}'
  - {id: use, run: echo $ask.json.0.details.json.n}
"#;
    let (sandbox, _model) = with_model(workflow(text), &[json!({"n": 7})]);
    assert_eq!(sandbox.json("run w.lobster"), json!([7]));
    Sandbox::new().run("llm.invoke Hi").exits(1).says("TASKFLOW_MODEL");
}

#[test]
fn with_no_gateway_a_message_goes_through_the_outbox_once() {
    let text = r#"
steps:
  - id: send
    stdin: [one, two]
    pipeline: >
      openclaw.invoke --tool message --action send --each --item-key message
      --args-json '{"channel":"webhook","target":"${to}"}' | exec test -e fixed
"#;
    let (hook, sandbox) = (Server::scripted([Reply::ok("")]), workflow(text));
    let failed =
        sandbox.run(&format!("run --mode tool w.lobster --arg to={}", hook.url("/in"))).exits(1).json();
    sandbox.write("fixed", "");
    sandbox.run(&format!("flow retry {}", failed["flowId"])).ok();
    let posts: Vec<_> = hook.requests().iter().map(|post| post.json()["text"].clone()).collect();
    assert_eq!(posts, ["one", "two"]);
}

#[test]
fn an_unpriced_model_of_an_adapter_warns_and_does_not_stop_the_run() {
    let adapter =
        Server::scripted([Reply::json(&json!({"output": {}, "model": "m", "usage": {"inputTokens": 9}}))]);
    workflow("cost_limit: {max_usd: 1, action: stop}\nsteps: [{id: a, pipeline: llm.invoke Hi}]")
        .env("LOBSTER_LLM_ADAPTER_URL", adapter.url(""))
        .run("run w.lobster")
        .ok()
        .says("no known price");
}

#[test]
fn jq_sees_the_steps_environment() {
    let text = "steps: [{id: a, stdin: [1, 2], env: {UNIT: kg}, pipeline: jq '\"\\(. * 2)\" + $ENV.UNIT'}]";
    assert_eq!(workflow(text).json("run w.lobster"), json!(["2kg", "4kg"]));
}

#[test]
fn a_runaway_jq_program_fails_only_its_step() {
    let text = r"
steps:
  - {id: endless, timeout_ms: 200, on_error: continue, pipeline: jq -n 'last(repeat(1))'}
  - id: bottomless
    on_error: continue
    pipeline: >
      jq -n 'def f: [f]; f'
  - {id: after, stdin: $endless.errorMessage / $bottomless.errorMessage, run: cat}
";
    workflow(text).run("run w.lobster").ok().prints("timed out").prints("recurses too deeply");
}

#[test]
fn state_is_where_lobster_keeps_it() {
    let sandbox = Sandbox::new().file("../.lobster/state/last_seen.json", "\u{feff}{\"id\": 4}\r\n");
    assert_eq!(sandbox.json("state.get Last/Seen"), json!([{"id": 4}]));
    sandbox.run("'exec echo five | state.set last_seen'").ok();
    assert_eq!(sandbox.read("../.lobster/state/last_seen.json"), "\"five\"\n");
}

#[test]
fn of_runs_that_see_one_change_only_one_reports_it() {
    let sandbox = Sandbox::new();
    sandbox.run("doctor").ok();
    let runs: Vec<_> = (0..4).map(|_| sandbox.spawn("'exec echo new | diff.last page'")).collect();
    let reports = runs.into_iter().map(|run| run.wait().ok().json());
    assert_eq!(reports.filter(|report| report[0]["changed"] == true).count(), 1);
}

#[test]
fn many_items_cross_a_gate() {
    let sandbox = Sandbox::new().file("items.json", json!((0..30_000).collect::<Vec<_>>()).to_string());
    let pipeline = "'exec --json cat items.json | approve | sort --desc | head --n 1'";
    assert_eq!(sandbox.json(&format!("run --yes {pipeline}")), json!([29_999]));
}

#[test]
fn a_flag_after_the_pipeline_is_the_last_stages_if_that_has_it() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json("run exec --json echo 1 '|' head --json")["output"], json!([1]));
    sandbox.run("run 'exec touch made' --dry-run").ok();
    assert!(!sandbox.path("made").exists());
}
