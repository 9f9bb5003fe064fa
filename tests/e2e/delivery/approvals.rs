//! What approvers are sent, and that only what they approved goes out.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{bodies, command, flow, hook, kinds, receiver, text, workflow};
use crate::sandbox::{Sandbox, eventually};

struct Desk {
    sandbox: Sandbox,
    editors: Server,
    readers: Server,
    ops: Server,
}

impl Desk {
    /// A run that waits at a gate with these further `options`.
    fn waiting(editors: Server, options: &str) -> Self {
        let readers = receiver();
        let (sandbox, ops) = workflow(&format!(
            "- {{id: review, stdin: $brief.json, approval: {{prompt: 'Send it?', notify: '{}', {options}}}}}\n\
             - {{id: send, stdin: $brief.json, when: $review.approved, deliver: '{}'}}",
            hook(&editors),
            hook(&readers),
        ));
        assert_eq!(sandbox.json("run --mode tool brief.lobster")["status"], "needs_approval");
        Self { sandbox, editors, readers, ops }
    }
}

#[test]
fn the_approver_gets_the_briefing_as_readers_will_and_the_way_to_decide() {
    let Desk { sandbox, editors, readers, ops } =
        Desk::waiting(receiver(), "require_different_approver: true");
    let request = bodies(&editors).remove(0);
    let id = text(&request["approvalId"]);
    assert_eq!(request["kind"], "approval_request");
    assert!(text(&request["text"]).contains(&format!("taskflow approve {id} --by NAME")));
    sandbox.run(&format!("approvals {id}")).ok().prints("1. Rates <b>held</b>").prints("news.example/rates");

    sandbox.run(&format!("approve {id} --by tester")).says("someone else");
    assert!(readers.requests().is_empty());
    sandbox.run(&format!("approve {id} --by editor --comment fine")).ok();
    assert_eq!(bodies(&readers)[0]["points"], request["content"]["points"]);
    let decided = sandbox.json("approvals --decided --json")["approvals"][0].to_string();
    assert!(
        ["editor", "fine", text(&request["digest"])].iter().all(|fact| decided.contains(fact)),
        "{decided}"
    );
    assert_eq!((kinds(&editors).len(), kinds(&readers).len(), kinds(&ops).len()), (1, 1, 0));
}

#[test]
fn a_rejection_sends_nothing_and_is_no_alert() {
    let Desk { sandbox, editors, readers, ops } = Desk::waiting(receiver(), "");
    sandbox.run(&format!("reject {}", text(&bodies(&editors)[0]["approvalId"])));
    assert_eq!(flow(&sandbox)["status"], "cancelled");
    assert!(readers.requests().is_empty() && ops.requests().is_empty());
}

#[test]
fn an_unanswered_gate_expires_and_says_so() {
    let Desk { sandbox, editors, readers, ops } = Desk::waiting(receiver(), "expires: 3s");
    let _daemon = sandbox.serve("");
    assert_eq!(ops.wait_for(1).json()["reason"], "gate_expired");
    assert_eq!(editors.wait_for(2).json()["kind"], "approval_expired");
    sandbox.run(&format!("approve {}", text(&bodies(&editors)[0]["approvalId"]))).says("expired");
    assert!(readers.requests().is_empty());
}

#[test]
fn a_request_that_reaches_nobody_is_an_alert_and_can_be_sent_again() {
    let Desk { sandbox, editors, ops, .. } =
        Desk::waiting(Server::scripted([Reply::status(404), Reply::ok("")]), "");
    let alert = bodies(&ops).remove(0);
    assert!(text(&alert["cause"]).contains("request for approval"), "{alert}");
    sandbox.run(command(&alert["next"][0])).ok();
    assert_eq!(kinds(&editors), ["approval_request"; 2]);
    assert_eq!(flow(&sandbox)["status"], "waiting");
}

#[test]
fn what_differs_from_the_approved_content_is_not_sent() {
    let readers = receiver();
    let run = |recipient: &str| {
        let (sandbox, _ops) = workflow(&format!(
            "- {{id: review, stdin: $brief.json, approval: Send it}}\n\
             - {{id: edit, stdin: $brief.stdout, run: sed s/held/cut/}}\n\
             - {{id: send, stdin: $edit.json, deliver: {recipient}}}"
        ));
        sandbox.run("run --yes brief.lobster")
    };
    run(&json!(hook(&readers)).to_string()).exits(1).says("not what was approved at `review`");
    assert!(readers.requests().is_empty());
    run(&json!({"to": hook(&readers), "unreviewed": true}).to_string()).ok();
    assert_eq!(readers.requests().len(), 1);
}

/// Reviews and sends the one item in `brief.json`, fetched just now.
fn screened(rules: &str, readers: &Server) -> (Sandbox, Server) {
    let (sandbox, ops) = workflow(&format!(
        "- {{id: fresh, stdin: $brief.json, provenance: {rules}}}\n\
         - {{id: review, stdin: $fresh.json, approval: Send it}}\n\
         - {{id: send, stdin: $fresh.json, deliver: '{}'}}",
        hook(readers)
    ));
    let now = jiff::Timestamp::now();
    let item = json!({"sourceUrl": "https://news.example/a", "title": "Rates held", "retrievedAt": now, "asOf": now});
    (sandbox.file("brief.json", json!([item]).to_string()), ops)
}

fn park(sandbox: &Sandbox, flags: &str) -> String {
    let envelope = sandbox.json(&format!("run --mode tool brief.lobster {flags}"));
    format!("approve {}", text(&envelope["requiresApproval"]["approvalId"]))
}

#[test]
fn a_late_approval_does_not_send_old_news_unnoticed() {
    let readers = receiver();
    let (sandbox, ops) = screened("{max_age: 5s}", &readers);
    let out_of_date = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(5);
    let approve = park(&sandbox, "");
    eventually("the item to age", || (jiff::Timestamp::now() > out_of_date).then_some(()));
    sandbox.run(&approve).exits(1).says("max_age");
    assert!(readers.requests().is_empty());
    sandbox.run(command(&bodies(&ops)[0]["next"][0])).ok();
    assert_eq!(readers.requests().len(), 1);
}

#[test]
fn a_parked_briefing_that_another_run_has_overtaken_blocks() {
    let readers = receiver();
    let (sandbox, ops) = screened("{new_only: true}", &readers);
    sandbox.write("brief.lobster", format!("session: session:desk\n{}", sandbox.read("brief.lobster")));
    let (first, second) = (park(&sandbox, ""), park(&sandbox, ""));
    sandbox.run(&second).ok();
    sandbox.run(&first).exits(1).says("has since sent \"Rates held\"");
    assert_eq!(readers.requests().len(), 1);
    sandbox.run(command(&bodies(&ops)[0]["next"][0])).ok();
    assert_eq!(readers.requests().len(), 2);
    assert_eq!(sandbox.json("run --mode tool brief.lobster")["output"], json!([]));
}

#[test]
fn a_story_is_seen_only_where_it_arrived() {
    let readers = Server::scripted([Reply::status(403), Reply::ok("")]);
    let (sandbox, _ops) = screened("{new_only: true}", &readers);
    let real = format!("session: session:desk\n{}", sandbox.read("brief.lobster"));
    sandbox.write("trial.lobster", real.replace(&hook(&readers), "stdout"));
    sandbox.write("brief.lobster", real);
    sandbox.run("run --yes trial.lobster").ok().prints("Rates held");
    for (code, requests) in [(1, 1), (0, 2), (0, 2)] {
        sandbox.run("run --yes brief.lobster").exits(code);
        assert_eq!(readers.requests().len(), requests);
    }
}

#[test]
fn a_story_that_a_condition_held_back_is_still_new() {
    for others in ["", "- {id: also, stdin: $fresh.json, when: $flag.json.send, deliver: stdout}"] {
        let readers = receiver();
        let (sandbox, _ops) = screened("{new_only: true}", &readers);
        let steps = sandbox
            .read("brief.lobster")
            .replace("- {id: send,", "- {id: flag, run: cat flag.json}\n- {id: send, when: $flag.json.send,");
        sandbox.write("brief.lobster", format!("session: session:desk\n{steps}\n{others}"));
        for (send, requests) in [(false, 0), (true, 1), (true, 1)] {
            sandbox.write("flag.json", json!({"send": send}).to_string());
            sandbox.run("run --yes brief.lobster").ok();
            assert_eq!(readers.requests().len(), requests);
        }
    }
}

#[test]
fn a_request_that_has_not_gone_out_is_dropped_once_the_gate_is_decided() {
    let desk = Desk::waiting(Server::scripted([Reply::status(429).header("Retry-After", "600")]), "");
    let sandbox = &desk.sandbox;
    sandbox.run(&format!("approve {}", text(&flow(sandbox)["approvals"][0]["approvalId"]))).ok();
    assert_eq!(flow(sandbox)["deliveries"][0]["status"], "dismissed");
}

#[test]
fn a_gate_that_showed_nothing_holds_nothing_back() {
    let (sandbox, _ops) = workflow(
        "- {id: go, run: 'true', approval: Go on}\n- {id: send, stdin: $brief.json, deliver: stdout}",
    );
    sandbox.run("run --yes brief.lobster").ok().prints("Markets");
}

#[test]
fn an_authors_preview_stands_for_anything_but_a_briefing() {
    let (sandbox, _ops) =
        workflow("- {id: go, stdin: $brief.stdout, approval: {preview: In short, notify: stdout}}");
    sandbox.run("run brief.lobster").ok().prints("1. Rates <b>held</b>");
    sandbox.write("brief.json", "At great length");
    sandbox.run("run brief.lobster").ok().prints("────\n\nIn short");
}

#[test]
fn the_request_links_to_its_gate_when_the_dashboard_has_an_address() {
    let (sandbox, _ops) = workflow("- {id: go, stdin: $brief.json, approval: {notify: stdout}}");
    let sandbox = sandbox.config("[server]\npublic_url = 'https://briefs.example'");
    sandbox.run("run brief.lobster").ok().prints("Read and decide: https://briefs.example/gate/");
}
