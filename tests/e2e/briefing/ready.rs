//! The two briefings that come with taskflow, as a newcomer runs them.

use serde_json::json;
use taskflow_testkit::{Reply, Server};

use super::{OIL, Provider, RATES, detail, feed, message, points};
use crate::sandbox::Sandbox;

const REPO_BRIEF: &str = include_str!("../../../workflows/repo-brief.lobster");
const MARKET_BRIEF: &str = include_str!("../../../workflows/market-brief.lobster");

fn project() -> Sandbox {
    Sandbox::new()
        .file("repo-brief.lobster", REPO_BRIEF)
        .file("README.md", "# Harbour\n\nHarbour keeps track of every ship in the port.\n")
        .file("docs/tides.md", "# Tides\n\nThe tide table is read once an hour.\n")
}

fn committed(date: Option<&str>) -> Sandbox {
    let sandbox = project();
    let script = "git init -q && git add . && git -c user.name=T -c user.email=t@example.com commit -q \
                  -m 'Add the tide table' -m 'Ships ran aground without it.'";
    let mut git = sandbox.program("sh");
    git.args(["-c", script]).envs(date.map(|date| ("GIT_COMMITTER_DATE", date)));
    assert!(git.status().unwrap().success());
    sandbox
}

#[test]
fn the_first_command_briefs_on_commits_and_documents() {
    let ran = committed(None).run("run repo-brief.lobster --yes").ok();
    let ran = ran.prints("Add the tide table — Ships ran aground without it.").prints("docs/tides.md");
    let ran = ran.prints("without a model").says("✓ collect").says("✓ brief");
    let citations = ran.stdout.lines().filter(|line| line.contains(" · 20") && line.contains(" · file://"));
    assert_eq!(citations.count(), 3, "{}", ran.stdout);
    assert!(!ran.stdout.contains("stale") && !ran.stderr.contains("warning"), "{ran:?}");
}

#[test]
fn old_commits_and_their_documents_are_marked() {
    let ran = committed(Some("2021-05-04T12:00:00Z")).run("run repo-brief.lobster --yes").ok();
    assert_eq!(ran.stdout.matches("2021-05-04 · [stale]").count(), 3, "{}", ran.stdout);
}

#[test]
fn a_copy_with_no_history_is_briefed_from_its_documents() {
    let ran = project().run("run repo-brief.lobster --yes").ok();
    ran.prints("Harbour keeps track of every ship").prints("Source failed: git history");
}

#[test]
fn with_no_terminal_the_run_says_how_to_approve_it() {
    let sandbox = committed(None);
    let paused = sandbox.run("run repo-brief.lobster").ok();
    let hint = paused.stderr.split("taskflow approve ").nth(1).unwrap();
    let id = hint.split_whitespace().next().unwrap();
    sandbox.run(&format!("approve {id}")).ok().prints("Add the tide table");
}

fn wire() -> Server {
    Server::start(|request| match request.path.as_str() {
        "/bank" => Reply::ok(feed(&[
            (RATES, 2, "Bank holds interest rates"),
            ("https://bank.example/old", 2000, "Old"),
        ])),
        "/oil" => Reply::ok(feed(&[(OIL, 5, "Oil falls")])),
        _ => Reply::status(404),
    })
}

fn market_brief(wire: &Server, paths: &[&str]) -> String {
    let feeds: Vec<_> = paths.iter().map(|path| wire.url(path)).collect();
    format!("run w.lobster --yes --args-json '{}'", json!({"feeds": feeds}))
}

#[test]
fn the_market_brief_needs_no_model_and_outlasts_a_dead_feed() {
    let (wire, sandbox) =
        (wire(), Sandbox::new().file("w.lobster", MARKET_BRIEF).env("OPENAI_API_KEY", "sk-unused"));
    let ran = sandbox.run(&market_brief(&wire, &["/oil", "/bank", "/gone"])).ok();
    let ran = ran.prints("1. Bank holds interest rates").prints(RATES).prints("without a model");
    let ran = ran.prints(&format!("Source failed: {}/gone", wire.address()));
    assert!(!ran.stdout.contains("bank.example/old"), "{}", ran.stdout);
    assert_eq!(wire.requests().iter().filter(|request| request.path == "/bank").count(), 1);
}

#[test]
fn the_market_brief_tells_a_model_only_what_is_fresh_and_new() {
    let (wire, provider) =
        (wire(), Provider::scripted([points(&[("Rates were held.", "S1")]), points(&[("Oil fell.", "S1")])]));
    let sandbox = provider.sandbox(MARKET_BRIEF);
    let run = market_brief(&wire, &["/oil", "/bank"]);

    sandbox.run(&run).ok().prints("1. Rates were held.").prints(RATES).prints("Summarised by openai/gpt-4o");
    sandbox.run(&run).ok().prints("1. Oil fell.").prints(OIL);
    assert_eq!(sandbox.run(&run).ok().stdout, "");

    let asked: Vec<_> = provider.questions().iter().map(message).collect();
    assert_eq!(
        asked.iter().map(|asked| asked["items"].as_array().unwrap().len()).collect::<Vec<_>>(),
        [2, 1]
    );
    assert!(asked[1]["context"].to_string().contains("Rates were held."), "{}", asked[1]);
    assert_eq!(super::column(&detail(&sandbox, "fresh")["dropped"], "reason"), ["seen", "seen", "stale"]);
}
