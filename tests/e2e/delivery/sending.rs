//! The `deliver` step, and what a person can do when it is in trouble.

use serde_json::json;
use taskflow_testkit::{Chats, Reply, Server};

use super::{bodies, command, flow, hook, kinds, receipts, receiver, sending_to, text, workflow};

fn accounts(chats: &Chats) -> String {
    let account =
        |name| format!("[channels.{name}]\ntoken = {{env = 'BOT'}}\nbase_url = '{}/{name}'\n", chats.url());
    ["slack", "telegram", "discord"].map(account).concat()
}

#[test]
fn one_briefing_reaches_every_channel_in_its_own_markup() {
    let (chats, archive) = (Chats::start(), Server::scripted([Reply::json(&json!({"id": "m1"}))]));
    let to = ["slack:C1", "telegram:5", "discord:7", &hook(&archive), "file:out/brief.html", "stdout"];
    let (sandbox, ops) = sending_to(&to);
    let sandbox = sandbox.config(accounts(&chats)).env("BOT", Chats::TOKEN);
    let ran = sandbox.run("run brief.lobster").ok().prints("1. Rates <b>held</b> @everyone");
    assert!(!ran.stdout.contains("deliveries"), "{}", ran.stdout);

    let posts = chats.posts();
    assert_eq!(posts.len(), 3);
    assert!(posts.iter().all(|post| post.contains("held") && post.contains("The Wire")), "{posts:?}");
    assert_eq!(bodies(&archive)[0]["points"][0]["text"], "Rates <b>held</b> @everyone");
    assert!(sandbox.read("out/brief.html").contains("Rates &lt;b&gt;held&lt;/b&gt;"));

    let receipts = receipts(&sandbox);
    assert!(receipts.iter().all(|receipt| receipt["status"] == "delivered"), "{receipts:?}");
    let with_ids = receipts.iter().filter(|receipt| receipt["messageIds"] != json!([]));
    assert!(with_ids.count() >= 4 && receipts.iter().any(|receipt| receipt["messageIds"] == json!(["m1"])));
    assert!(ops.requests().is_empty());
}

#[test]
fn a_report_of_many_lines_arrives_unchanged() {
    let readers = receiver();
    let (sandbox, _ops) = sending_to(&[&hook(&readers), "file:report.txt", "stdout"]);
    let report = "Totals\n\n  *north*: 4 < 5\n  [south](x): 6";
    sandbox.write("brief.json", report);
    sandbox.write("brief.lobster", sandbox.read("brief.lobster").replace("$brief.json", "$brief.stdout"));
    assert_eq!(sandbox.json("run --mode tool brief.lobster")["output"], json!([report]));
    assert_eq!(bodies(&readers)[0]["text"], report);
    assert_eq!(sandbox.read("report.txt").trim_end(), report);
}

#[test]
fn a_quiet_day_has_a_status_of_its_own() {
    let readers = receiver();
    let (sandbox, ops) =
        workflow(&format!("- {{id: send, stdin: $brief.stdout, deliver: '{}'}}", hook(&readers)));
    for quiet in ["", "[]", "null", "NO_REPLY\r\n"] {
        sandbox.write("brief.json", quiet);
        assert_eq!(sandbox.json("run --mode tool brief.lobster")["output"][0]["status"], "nothing_to_send");
        assert_eq!(receipts(&sandbox)[0]["status"], "nothing_to_send");
    }
    assert!(readers.requests().is_empty() && ops.requests().is_empty());
}

#[test]
fn a_mistaken_reference_is_not_taken_for_a_quiet_day() {
    let (sandbox, ops) = sending_to(&["stdout"]);
    sandbox.write("brief.json", "Text, so the step has no .json");
    sandbox.run("run brief.lobster").exits(1).says(".stdout");
    assert_eq!(kinds(&ops), ["alert"]);
}

#[test]
fn an_unusable_target_is_refused_before_any_work() {
    for (target, advice) in
        [("[]", "at least one"), ("'slack:'", "slack:C0123456789"), ("'sms:1'", "not a destination")]
    {
        let (sandbox, _ops) = workflow(&format!("- {{id: send, stdin: $brief.json, deliver: {target}}}"));
        sandbox.run("validate brief.lobster").exits(1).says(advice);
    }
}

#[test]
fn a_refusal_inside_a_200_is_not_recorded_as_delivered() {
    let chats = Chats::start();
    let (sandbox, ops) = sending_to(&[&format!("slack:{}", Chats::MISSING)]);
    let sandbox = sandbox.config(accounts(&chats)).env("BOT", Chats::TOKEN);
    let envelope = sandbox.run("run --mode tool brief.lobster").exits(1).json();
    assert_eq!(envelope["error"]["type"], "blocked");
    assert_eq!(receipts(&sandbox)[0]["status"], "failed");
    assert!(text(&bodies(&ops)[0]["cause"]).contains("channel_not_found"));
}

#[test]
fn a_retry_sends_only_what_is_missing() {
    let steady = receiver();
    let broken = Server::scripted([Reply::status(503), Reply::status(403), Reply::ok("")]);
    let (sandbox, ops) = sending_to(&[&hook(&steady), &hook(&broken)]);
    sandbox.run("run brief.lobster").exits(1).says("403");
    assert_eq!(flow(&sandbox)["status"], "blocked");

    let alert = bodies(&ops).remove(0);
    assert_eq!((&alert["reason"], &alert["step"]), (&json!("delivery_failed"), &json!("send")));
    sandbox.write("brief.json", "the briefing is kept, and not made again");
    sandbox.run(command(&alert["next"][0])).ok();
    assert_eq!((kinds(&steady).len(), kinds(&broken)), (1, vec!["briefing".to_owned(); 3]));
    assert_eq!(flow(&sandbox)["status"], "succeeded");
    assert_eq!(kinds(&ops), ["alert", "recovery"]);
    sandbox.run(command(&alert["next"][0])).exits(1).says("in trouble");
}

#[test]
fn a_dismissed_delivery_lets_the_flow_go_on_and_is_no_recovery() {
    let gone = Server::scripted([Reply::status(410)]);
    let steps = format!(
        "- {{id: send, stdin: $brief.json, deliver: '{}'}}\n- {{id: tidy, run: echo done > tidy}}",
        hook(&gone)
    );
    let (sandbox, ops) = workflow(&steps);
    sandbox.run("run brief.lobster").exits(1);
    sandbox.run(command(&bodies(&ops)[0]["next"][1])).ok();
    assert_eq!((sandbox.read("tidy").as_str(), gone.requests().len()), ("done\n", 1));
    assert_eq!(receipts(&sandbox)[0]["status"], "dismissed");
    assert_eq!(kinds(&ops), ["alert"]);
}

#[test]
fn what_may_have_arrived_is_sent_again_only_by_force() {
    let readers = Server::scripted([Reply::hang_up(), Reply::ok("")]);
    let (sandbox, ops) = sending_to(&[&hook(&readers)]);
    sandbox.run("run brief.lobster").exits(1).says("unknown whether");
    let id = text(&flow(&sandbox)["flowId"]).to_owned();
    sandbox.run(&format!("tasks retry {id}")).exits(1).says("--force");
    sandbox.run(&format!("flow retry {id}")).exits(1).says("unknown whether");
    assert_eq!((readers.requests().len(), kinds(&ops).len()), (1, 1));

    sandbox.run(command(&bodies(&ops)[0]["next"][0])).ok();
    assert_eq!((readers.requests().len(), text(&receipts(&sandbox)[0]["status"])), (2, "delivered"));
}

#[test]
fn the_retry_of_a_failed_flow_does_not_repeat_what_that_flow_sent() {
    let steady = receiver();
    let slow = Server::scripted([Reply::status(429).header("Retry-After", "3"), Reply::ok("")]);
    let to = json!([hook(&steady), hook(&slow)]);
    let (sandbox, _ops) =
        workflow(&format!("- {{id: send, stdin: $brief.json, timeout_ms: 2900, deliver: {to}}}"));
    sandbox.run("run brief.lobster").exits(1).says("timed out");
    sandbox.run("flow retry workflow:brief").ok();
    assert_eq!((steady.requests().len(), slow.requests().len()), (1, 2));
}

#[test]
fn a_back_off_outlasts_the_process_that_began_it() {
    let readers = Server::scripted([Reply::status(503).header("Retry-After", "4"), Reply::ok("")]);
    let (sandbox, ops) = sending_to(&[&hook(&readers)]);
    sandbox.run("run --detach brief.lobster").ok();
    let has_status = |status: &str| (flow(&sandbox)["status"] == status).then_some(());
    let first = sandbox.serve("");
    readers.wait_for(1);
    crate::sandbox::eventually("the back-off", || has_status("waiting"));
    drop(first);
    let _second = sandbox.serve("");
    crate::sandbox::eventually("the delivery", || has_status("succeeded"));
    assert_eq!((readers.requests().len(), ops.requests().len()), (2, 0));
}

#[test]
fn cancelling_during_a_request_reports_the_doubt() {
    let latch = taskflow_testkit::Latch::default();
    let readers = Server::scripted([Reply::ok("").held_by(&latch)]);
    let (sandbox, ops) = sending_to(&[&hook(&readers)]);
    let running = sandbox.spawn("run brief.lobster");
    readers.wait_for(1);
    sandbox.run("flow cancel workflow:brief").ok();
    running.wait();
    latch.release();
    assert_eq!(receipts(&sandbox)[0]["status"], "unknown");
    assert!(text(&ops.wait_for(1).json()["cause"]).contains("unknown whether"));
}
