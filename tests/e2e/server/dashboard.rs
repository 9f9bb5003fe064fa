//! What the pages say. `tests/interop` works them in a browser.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{Served, TOKEN, text};
use crate::sandbox::Sandbox;

const BRIEF: &str = "
session: session:desk
steps:
- {id: items, run: cat items.json}
- {id: fresh, stdin: $items.json, provenance: {max_age: 7d}}
- {id: brief, stdin: $fresh.json, summarize: {prompt: What happened?}}
- {id: review, stdin: $brief.json, approval: {prompt: <i>Send</i> it?}}
- {id: send, stdin: $brief.json, deliver: 'file:out.md'}";

#[test]
fn an_empty_dashboard_says_what_to_do_next() {
    let served = Served::new(Sandbox::new());
    let browser = served.browser(TOKEN);
    for (page, hint) in [
        ("/", "taskflow init"),
        ("/approvals", "approval: required"),
        ("/flows", "taskflow run"),
        ("/briefings", "summarize"),
        ("/sessions", "session:NAME"),
    ] {
        browser.get(page).is(200).has(hint);
        served.stranger.get(page).is(303);
    }
    browser.get("/flows/nope").is(404).has("No flow matches");
}

#[test]
fn a_briefing_is_shown_with_its_sources_and_fetched_text_stays_text() {
    let now = jiff::Timestamp::now().to_string();
    let item = |url: &str, title: &str, as_of: &str| json!({"sourceUrl": url, "retrievedAt": now, "asOf": as_of, "title": title, "content": format!("{title} today.")});
    let items = json!([
        item("https://news.example/rates", "The bank held <img src=x> its rates steady", &now),
        item("javascript:alert(1)", "Old <script>news</script>", "2001-01-01"),
    ]);
    let served =
        Served::new(Sandbox::new().file("brief.lobster", BRIEF).file("items.json", items.to_string()));
    let ((flow_id, gate), browser) = (served.pause(), served.browser(TOKEN));
    browser.get("/").has("1 thing needs you").has(&format!("/approvals/{gate}")).lacks("<i>");
    let gate_page = browser.get(&format!("/approvals/{gate}")).is(200);
    let gate_page =
        gate_page.has(r#"href="https://news.example/rates""#).has("Left out, and why").has("Old &#60;script");
    gate_page.has("out.md").lacks(r#"href="javascript"#).lacks("<img src=x").lacks("<script>news");

    browser.post(&format!("/approvals/{gate}"), "decision=approve&comment=Reads+well").is(303);
    served.flow_once(&flow_id, "succeeded");
    let flow_page = browser.get(&format!("/flows/{flow_id}")).is(200);
    flow_page.has("by tester: Reads well").has("Deliveries").has("Preflight").lacks("<img src=x");
    let list = browser.get("/briefings?name=brief").is(200).has("delivered").body;
    let edition = list.split('"').find(|link| link.starts_with("/briefing?key=")).unwrap();
    browser.get(edition).is(200).has("its rates steady");
    browser.get("/briefings?name=other").has("No briefing matches");
    browser.get("/sessions/desk").is(200).has("its rates steady");
}

#[test]
fn a_secret_reaches_no_page_even_if_the_daemon_does_not_have_it() {
    let workflow = "secrets: KEY\nsteps: [{id: a, run: 'echo key=$KEY', approval: required}]";
    let knowing = Served::new(Sandbox::new().env("KEY", "hunter2").file("brief.lobster", workflow));
    let ignorant = Served::workflow(workflow);
    for (served, shown) in [(knowing, "key=***"), (ignorant, "cannot mask")] {
        let run = served.sandbox.command("run --json brief.lobster").env("KEY", "hunter2").output().unwrap();
        let envelope: serde_json::Value = serde_json::from_slice(&run.stdout).unwrap();
        let (gate, browser) = (text(&envelope["requiresApproval"]["approvalId"]), served.browser(TOKEN));
        browser.get(&format!("/approvals/{gate}")).has(shown).lacks("hunter2");
        browser.get(&format!("/flows/{}", text(&envelope["flowId"]))).has("key=***").lacks("hunter2");
    }
}

#[test]
fn a_viewer_is_offered_no_action_and_allowed_none() {
    let served = Served::gated("");
    let ((flow_id, gate), viewer) = (served.pause(), served.browser(&served.token("viewer", "view")));
    viewer.get(&format!("/approvals/{gate}")).has("can only view").lacks("Reject");
    viewer.get(&format!("/flows/{flow_id}")).is(200).lacks("Cancel flow");
    viewer.post(&format!("/approvals/{gate}"), "decision=approve").is(403);
    viewer.post(&format!("/flows/{flow_id}/cancel"), "").is(403);
    viewer.post("/jobs/any/run", "").is(403);
    assert_eq!(served.gate(&gate)["status"], "pending");
}

#[test]
fn the_list_of_flows_pages_and_keeps_its_filter() {
    let served = Served::new(Sandbox::new());
    for number in 0..26 {
        served
            .owner
            .post("/api/flows", json!({"action": "create_flow", "goal": format!("goal-{number}-")}))
            .is(200);
    }
    let browser = served.browser(TOKEN);
    browser.get("/flows?status=queued").has("goal-25-").lacks("goal-0-").has("?status=queued&#38;offset=25");
    browser.get("/flows?status=queued&offset=25").has("goal-0-").lacks("goal-1-").lacks(r#"rel="next""#);
    browser.get("/flows?status=failed").has("No flow matches");
}

#[test]
fn a_refused_delivery_needs_attention_until_it_is_sent_again() {
    let readers = Server::scripted([Reply::status(400), Reply::ok("")]);
    let served = Served::workflow(&format!(
        "steps: [{{id: a, run: echo news}}, {{id: send, stdin: $a.stdout, deliver: 'webhook:{}'}}]",
        readers.url("/")
    ));
    let (flow_id, browser) = (served.start(), served.browser(TOKEN));
    served.flow_once(&flow_id, "blocked");
    browser.get("/").has("1 thing needs you").has(&format!("/work/{flow_id}"));
    let resend = format!("/work/{flow_id}/delivery/resend");
    browser.get(&format!("/flows/{flow_id}")).has(&resend);

    browser.post(&resend, "").is(303);
    served.flow_once(&flow_id, "succeeded");
    browser.get("/").has("Nothing needs you");
}

#[test]
fn a_command_jobs_run_has_a_page_and_its_environment_stays_private() {
    let served = Served::new(Sandbox::new());
    let add = "cron add --name tidy --every 24h --command 'echo swept $((1+1))' --command-env KEY=hunter2";
    served.sandbox.run(&format!("{add} --no-deliver")).ok();
    served.sandbox.run("cron run tidy --wait").ok();
    let browser = served.browser(TOKEN);
    let history = browser.get("/jobs/tidy").is(200).body;
    let run = history.split('"').find(|link| link.starts_with("/work/")).unwrap();
    browser.get(run).is(200).has("swept 2").lacks("hunter2");
    for path in ["/api/jobs", "/api/tasks", &run.replace("/work", "/api/tasks")] {
        served.owner.get(path).is(200).has("tidy").lacks("hunter2");
    }
}
