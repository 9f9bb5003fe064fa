//! Tokens, signing in and limits.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;
use taskflow_testkit::Client;

use super::{Served, TOKEN, text};
use crate::sandbox::Sandbox;

#[test]
fn a_generated_token_is_private_lasts_and_is_never_logged() {
    let sandbox = Sandbox::new();
    let first = sandbox.serve("");
    let token = sandbox.run("token owner").ok().stdout;
    assert_eq!(sandbox.home().join("token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let log = first.stop(Signal::TERM).ok().says("taskflow dashboard").stderr;
    assert!(!log.contains(token.trim()) && !log.contains("sign-in#"), "{log}");

    let second = sandbox.serve("");
    Client::of(&second).bearing(&token).get("/api/flows").is(200);
}

#[test]
fn every_documented_route_needs_a_token_of_its_scope() {
    let served = Served::new(Sandbox::new());
    let holders = ["view", "approve"].map(|scope| (scope, served.holder(scope, scope)));
    let (document, browser) = (served.stranger.get("/openapi.json").is(200).json(), served.browser(TOKEN));
    let mut routes = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let path = path.replace(['{', '}'], "");
            let status = |client: &Client| if method == "get" { client.get(&path) } else { client.post(&path, "") }.status;
            assert_eq!(status(&browser), 401, "{method} {path} took a cookie");
            for (scope, holder) in &holders {
                let is_allowed =
                    method == "get" || (*scope == "approve" && path.starts_with("/api/approvals"));
                assert_eq!(
                    status(holder) != 403,
                    is_allowed,
                    "{scope}: {method} {path} {}",
                    operation["description"]
                );
            }
            routes += 1;
        }
    }
    assert!(routes > 20);
    served.stranger.get("/metrics").is(401);
    served.stranger.get("/healthz").is(200);
}

#[test]
fn revoking_a_token_ends_it_and_its_sign_ins_at_once() {
    let served = Served::new(Sandbox::new());
    let token = served.token("editor", "approve");
    let (caller, browser) = (served.stranger.bearing(&token), served.browser(&token));
    caller.get("/api/flows").is(200);
    browser.get("/").is(200).has("editor");
    served.sandbox.run("token add Editor").exits(1).says("already a token named");
    assert_eq!(served.sandbox.json("token list --json")["tokens"][0]["scope"], "approve");

    served.sandbox.run("token revoke editor").ok();
    caller.get("/api/flows").is(401);
    browser.get("/").is(303);
}

#[test]
fn a_sign_in_link_works_once_and_signing_out_ends_the_session() {
    let served = Served::new(Sandbox::new());
    let link = served.sandbox.run("dashboard").ok().stdout;
    let pass = link.trim().strip_prefix(&format!("{}/sign-in#", served.stranger.url())).unwrap();
    let browser = served.browser(pass);
    browser.get("/").is(200).has("tester");
    served.stranger.post("/sign-in", format!("token={pass}")).is(401).has("has been used");

    browser.post("/sign-out", "").is(303);
    assert_eq!(
        browser.get("/flows?status=failed").header("location"),
        "/sign-in?next=%2Fflows%3Fstatus%3Dfailed"
    );
}

#[test]
fn signing_in_leads_only_to_the_dashboard() {
    let served = Served::new(Sandbox::new());
    let after = |next: &str| {
        served.stranger.post("/sign-in", format!("token={TOKEN}&next={next}")).header("location").to_owned()
    };
    assert_eq!(after("/flows"), "/flows");
    for elsewhere in ["//other.example", "https://other.example", "/%5Cother.example", "/%09/other.example"] {
        assert_eq!(after(elsewhere), "/");
    }
}

#[test]
fn the_approver_is_the_tokens_name() {
    let served = Served::gated("required_approver: editor");
    let (flow_id, gate) = served.pause();
    let (approve, intern) = (format!("/api/approvals/{gate}/approve"), served.holder("intern", "all"));
    intern.post(&approve, json!({})).is(403).has("only editor may approve");
    intern.post(&approve, json!({"by": "editor"})).is(400).has("unknown field `by`");

    let decided =
        served.holder("editor", "approve").post(&approve, json!({"comment": "Checked"})).is(200).json();
    assert_eq!([&decided["decidedBy"], &decided["comment"]], ["editor", "Checked"]);
    served.flow_once(&flow_id, "succeeded");
    served.owner.post(&approve, "").is(409).has("gate_closed");
    assert_eq!(served.sandbox.read("sent"), "once\n");
}

#[test]
fn whoever_starts_a_flow_is_its_initiator() {
    let served = Served::gated("require_different_approver: true");
    let starter = served.holder("starter", "all");
    let flow_id = text(&starter.post("/api/workflows/brief/runs", "").json()["flowId"]);
    let approve = format!(
        "/api/approvals/{}/approve",
        text(&served.flow_once(&flow_id, "waiting")["waitJson"]["approvalId"])
    );
    starter.post(&approve, "").is(403).has("starter started this run");
    served.owner.post(&approve, "").is(200);
}

#[test]
fn a_page_elsewhere_can_neither_act_nor_read() {
    let served = Served::gated("");
    let ((_, gate), browser) = (served.pause(), served.browser(TOKEN));
    let page = format!("/approvals/{gate}");
    for (header, value) in [
        ("Sec-Fetch-Site", "cross-site"),
        ("Sec-Fetch-Site", "same-site"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
    ] {
        browser.with(header, value).post(&page, "decision=approve").is(403);
    }
    assert_eq!(served.gate(&gate)["status"], "pending");
    let read = browser.with("Origin", "https://other.example").get(&page);
    assert_eq!(read.header("access-control-allow-origin"), "");
    assert!(read.header("content-security-policy").contains("frame-ancestors 'none'"));

    browser.with("Origin", &browser.url()).post(&page, "decision=approve").is(303);
}

#[test]
fn bodies_and_rates_are_limited() {
    let sandbox = Sandbox::new()
        .config("[server]\nstarts_per_minute = 1")
        .file("brief.lobster", "steps: [{id: a, run: 'true'}]");
    let served = Served::new(sandbox);
    served.owner.post("/api/flows", json!({"action": "create_flow", "goal": "x".repeat(256 << 10)})).is(413);
    served.start();
    let refused = served.owner.post("/api/workflows/brief/runs", "").is(429).has("1 starts a minute");
    assert_ne!(refused.header("retry-after"), "");

    let guesser = served.stranger.bearing("wrong");
    assert!((0..1000).any(|_| guesser.get("/api/flows").status == 429));
    served.owner.get("/api/flows").is(200);
}

#[test]
fn behind_a_proxy_links_and_cookies_are_the_public_sites() {
    let config = "[server]\npublic_url = 'https://briefs.example'";
    let served = Served::new(Sandbox::new().config(config));
    served.sandbox.run("dashboard").ok().prints("https://briefs.example/sign-in#");
    let signed_in =
        served.stranger.with("Origin", "https://briefs.example").post("/sign-in", format!("token={TOKEN}"));
    assert!(signed_in.is(303).header("set-cookie").ends_with("HttpOnly; SameSite=Lax; Secure"));

    Sandbox::new().config(config).env("TASKFLOW_TOKEN", "short").run("serve").exits(1).says("could guess");
}
