//! Pauses, retries, tokens and caches.

use serde_json::json;
use taskflow_core::{Env, Failure, FailureKind};

use super::{Fake, finish};
use crate::expr::Output;
use crate::machine::Outcome;
use crate::pipeline::{Command, Context, Endpoint, PipelineTemplate};

fn with_env<const N: usize>(variables: [(&str, &str); N]) -> Fake {
    Fake { env: Env::from_iter(variables), ..Fake::default() }
}

#[test]
fn every_listed_command_runs_and_has_a_valid_example() {
    for command in Command::all() {
        PipelineTemplate::parse(command.example).unwrap();
        let outcome = Fake::default().items(command.name, &json!([]));
        assert!(!outcome.is_err_and(|failure| failure.kind == FailureKind::Fatal), "{}", command.name);
    }
}

#[test]
fn stages_before_a_pause_do_not_run_again() {
    let host = Fake::default().replying([Ok(json!([2, 1]))]);
    let pipeline = PipelineTemplate::command_line("exec --json list | approve | sort").unwrap();
    let Ok(Outcome::Ask { memo, .. }) = finish(&pipeline, host.context(&json!([]))) else {
        panic!("no pause")
    };
    let resumed = finish(&pipeline, Context { memo: Some(memo), ..host.context(&json!([])) });
    assert_eq!(resumed, Ok(Outcome::Done(Output::Json("[1,2]".into()))));
    assert_eq!(host.calls().len(), 1);
}

#[test]
fn what_has_been_done_limits_another_try() {
    for (before, kind) in [
        ("head", FailureKind::Transient),
        ("exec true", FailureKind::Permanent),
        ("openclaw.invoke --tool t --action a", FailureKind::Dispatched),
    ] {
        let earlier = (before != "head").then_some(Ok(json!(1)));
        let host = with_env([("OPENCLAW_URL", "http://localhost")]);
        let host = host.replying(earlier.into_iter().chain([Err(Failure::transient("busy"))]));
        assert_eq!(host.items(&format!("{before} | llm.invoke Hi"), &json!([])).unwrap_err().kind, kind);
    }
}

#[test]
fn a_token_goes_only_to_its_own_gateway() {
    let gateway = Endpoint { url: "https://own.example".parse().unwrap(), token: Some("own".into()) };
    let host = Fake { gateway: Some(gateway), ..with_env([("OPENCLAW_TOKEN", "local")]) };
    let invoke = |flags| host.items(&format!("openclaw.invoke --tool t --action a {flags}"), &json!([]));
    assert!(invoke("--url https://other.example").unwrap_err().message.contains("--token"));
    for flags in ["", "--url http://127.0.0.1:9", "--url https://other.example --token given"] {
        invoke(flags).unwrap();
    }
    assert_eq!(host.calls().iter().map(|call| &call["token"]).collect::<Vec<_>>(), ["own", "local", "given"]);
}

#[test]
fn a_dry_run_sends_no_message() {
    let host = Fake::default();
    let items = host.items("openclaw.invoke --tool message --action send --dry-run", &json!([])).unwrap();
    assert_eq!((&items[0]["dryRun"], host.calls().len()), (&json!(true), 0));
}

#[test]
fn a_cached_answer_belongs_to_the_model_that_gave_it() {
    let mut host = Fake { model: Some("a/one".into()), ..Fake::default() };
    let source = |host: &Fake| host.items("llm.invoke Hi", &json!([])).unwrap()[0]["source"].clone();
    assert_eq!([source(&host), source(&host)], ["taskflow", "cache"]);
    host.model = Some("a/two".into());
    assert_eq!(source(&host), "taskflow");
}

#[test]
fn a_state_key_is_read_before_the_cache() {
    let host = with_env([("LOBSTER_STATE_DIR", "state")]);
    let source =
        |flags| host.items(&format!("llm.invoke Hi {flags}"), &json!([])).unwrap()[0]["source"].clone();
    let flags =
        ["--state-key k", "--state-key k --disable-cache", "--disable-cache", "--state-key k --refresh"];
    assert_eq!(flags.map(source), ["taskflow", "run_state", "taskflow", "taskflow"]);
}

#[test]
fn a_model_drafts_replies_to_people_only() {
    let decide = |id| json!({"id": id, "category": "needs_reply", "reply": {"body": "Yes."}});
    let host = Fake { model: Some("a/one".into()), ..Fake::default() };
    let host = host.replying([Ok(json!({"decisions": [decide("1"), decide("2"), decide("3")]}))]);
    let emails = json!([
        {"id": "1", "from": "Sales <sales@example.com>", "subject": "Lunch?"},
        {"id": "2", "from": "no-reply@example.com"},
    ]);
    assert_eq!(
        host.items("email.triage --llm --emit drafts", &emails).unwrap(),
        json!([{"to": "sales@example.com", "subject": "Re: Lunch?", "body": "Yes.", "emailId": "1"}])
    );
}
