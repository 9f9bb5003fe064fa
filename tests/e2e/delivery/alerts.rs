//! Who hears of trouble, and how often.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{bodies, flow, hook, kinds, receiver, sending_to, text, workflow};
use crate::sandbox::Sandbox;

#[test]
fn a_cause_is_told_once_and_so_is_recovery_and_readers_hear_of_neither() {
    let readers = receiver();
    let (sandbox, ops) = sending_to(&[&hook(&readers)]);
    let briefing = sandbox.read("brief.json");
    std::fs::remove_file(sandbox.path("brief.json")).unwrap();
    for _ in 0..3 {
        sandbox.run("run brief.lobster").exits(1);
    }
    let alert = bodies(&ops).remove(0);
    assert_eq!((&alert["job"], &alert["step"]), (&json!("brief"), &json!("brief")));
    assert!(
        text(&alert["cause"]).contains("No such file")
            && text(&alert["text"]).contains("taskflow flow retry")
    );

    sandbox.write("brief.json", briefing);
    for _ in 0..2 {
        sandbox.run("run brief.lobster").ok();
    }
    assert_eq!(kinds(&ops), ["alert", "recovery"]);
    assert_eq!(bodies(&ops)[1]["failures"], 3);
    assert_eq!(kinds(&readers), ["briefing"; 2]);
}

#[test]
fn a_failure_that_is_tried_again_is_not_an_alert() {
    let (sandbox, ops) =
        workflow("- {id: flaky, run: 'test -e tried || ! touch tried', retry: {max: 2, delay_ms: 1}}");
    sandbox.run("run brief.lobster").ok();
    assert!(ops.requests().is_empty());
}

#[test]
fn the_default_destination_serves_a_workflow_that_names_none() {
    let (default, (sandbox, own)) = (receiver(), workflow("- {id: bad, run: exit 3}"));
    let sandbox = sandbox
        .config("[alerts]\non_failure = 'ops'\n[destinations.ops]\nwebhook = {env = 'OPS'}")
        .env("OPS", default.url("/hook"))
        .file("plain.lobster", "steps: [{id: bad, run: exit 3}]");
    sandbox.run("run brief.lobster").exits(1);
    sandbox.run("run plain.lobster").exits(1);
    let jobs = |server| bodies(server).iter().map(|alert| alert["job"].clone()).collect::<Vec<_>>();
    assert_eq!((jobs(&own), jobs(&default)), (vec![json!("brief")], vec![json!("plain")]));
}

#[test]
fn secrets_reach_no_alert_request_or_briefing() {
    let everyone = receiver();
    let to = hook(&everyone);
    let steps = format!(
        "secrets: KEY\non_failure: {to}\nsteps:\n\
         - {{id: say, run: 'echo \"$KEY $SLACK_BOT_TOKEN\"', approval: {{notify: '{to}'}}}}\n\
         - {{id: send, stdin: $say.stdout, deliver: '{to}'}}\n\
         - {{id: bad, run: 'echo \"$KEY $SLACK_BOT_TOKEN\" >&2; exit 1'}}"
    );
    let sandbox =
        Sandbox::new().env("KEY", "hush-one").env("SLACK_BOT_TOKEN", "hush-two").file("brief.lobster", steps);
    sandbox.run("run --yes brief.lobster").exits(1);
    assert_eq!(kinds(&everyone), ["approval_request", "text", "alert"]);
    for body in everyone.requests().iter().map(taskflow_testkit::Request::text) {
        assert!(body.contains("*** ***") && !body.contains("hush"), "{body}");
    }
}

#[test]
fn the_heartbeat_follows_success_only() {
    let (monitor, special) = (receiver(), receiver());
    let sandbox = Sandbox::new()
        .config(format!("[alerts]\nheartbeat = '{}'", monitor.url("/ping")))
        .file("good.lobster", "steps: [{id: a, run: 'true'}]")
        .file("bad.lobster", "steps: [{id: a, run: 'false'}]")
        .file("own.lobster", format!("heartbeat: {}\nsteps: [{{id: a, run: 'true'}}]", special.url("/ping")));
    for name in ["good", "bad", "own"] {
        sandbox.run(&format!("run {name}.lobster"));
    }
    assert_eq!(
        (kinds(&monitor), kinds(&special)),
        (vec!["heartbeat".to_owned()], vec!["heartbeat".to_owned()])
    );
    assert_eq!(bodies(&monitor)[0]["job"], "good");
}

#[test]
fn the_daemon_sends_an_alert_that_a_command_could_not() {
    let ops = Server::scripted([Reply::status(503).header("Retry-After", "4"), Reply::ok("")]);
    let text = format!("on_failure: {}\nsteps: [{{id: a, run: 'false'}}]", hook(&ops));
    let sandbox = Sandbox::new().file("brief.lobster", text);
    sandbox.run("run brief.lobster").exits(1);
    let _daemon = sandbox.serve("");
    assert_eq!(ops.wait_for(2).json()["kind"], "alert");
}

#[test]
fn a_failed_preflight_is_an_alert() {
    let (sandbox, ops) = workflow("preflight: [{env: QUOTES_KEY}]");
    sandbox.run("run brief.lobster").exits(1);
    let alert = bodies(&ops).remove(0);
    assert_eq!(alert["reason"], "preflight_failed");
    assert!(text(&alert["cause"]).contains("QUOTES_KEY"));
}

/// A run whose model gives every request this answer.
fn with_model(answer: Reply) -> (Sandbox, Server, [Server; 2]) {
    let model = Server::start(move |request| match request.method.as_str() {
        "POST" => answer.clone(),
        _ => Reply::json(&json!({"data": [{"id": "small"}]})),
    });
    let readers = receiver();
    let (sandbox, ops) = workflow(&format!(
        "- {{id: write, stdin: $brief.json, summarize: {{model: openai/small}}}}\n\
         - {{id: send, stdin: $write.json, deliver: '{}'}}",
        hook(&readers)
    ));
    let now = jiff::Timestamp::now();
    let item = json!({"sourceUrl": "https://news.example/a", "title": "Rates held", "retrievedAt": now, "asOf": now});
    let sandbox = sandbox.env("OPENAI_BASE_URL", model.url("/v1")).env("OPENAI_API_KEY", "a-key");
    (sandbox.file("brief.json", json!([item]).to_string()), ops, [model, readers])
}

#[test]
fn a_model_that_is_down_or_only_apologises_is_no_success() {
    let apology =
        json!({"choices": [{"finish_reason": "stop", "message": {"content": "Sorry, I was blocked."}}]});
    for answer in [Reply::status(401), Reply::json(&apology)] {
        let (sandbox, ops, [_model, readers]) = with_model(answer);
        sandbox.run("run brief.lobster").exits(1);
        assert_ne!(flow(&sandbox)["status"], "succeeded");
        assert_eq!(bodies(&ops)[0]["step"], "write");
        assert!(readers.requests().is_empty());
    }
}

#[test]
fn an_alert_that_cannot_be_sent_is_not_lost_in_silence() {
    let sandbox = Sandbox::new()
        .config("[alerts]\non_failure = 'nobody'")
        .file("a.lobster", "steps: [{id: a, run: 'false'}]");
    sandbox.run("run a.lobster").exits(1).says("no destination is named `nobody`");
}
