//! Pages rendered by a real Chromium.

use taskflow_testkit::{Reply, Server};

use crate::sandbox::Sandbox;

/// Chromium's own sandbox cannot start as root.
fn sandbox(workflow: &str) -> Sandbox {
    Sandbox::new().config("[browser]\nno_sandbox = true").file("w.lobster", workflow)
}

#[test]
fn a_pages_scripts_run_and_reach_only_the_private_hosts_that_are_allowed() {
    let data =
        Server::start(|_| Reply::ok("The rate stays at 4.25%.").header("Access-Control-Allow-Origin", "*"));
    let page = format!(
        "<title>Rates</title><meta name=date content=2026-03-02><p id=rate></p><script>
           fetch('{}').then(answer => answer.text(), () => 'No data.').then(text => rate.append(text))
         </script>",
        data.url("/rate")
    );
    let site = Server::start(move |_| Reply::ok(page.clone()).header("Content-Type", "text/html"));
    let collect = |allowed: &str| {
        let source = format!("{{page: '{}', render: true, allow_hosts: [{allowed}]}}", site.url("/"));
        sandbox(&format!("steps: [{{id: read, collect: {source}}}]")).json("run w.lobster")[0].clone()
    };

    assert_eq!(collect("")["content"], "No data.");
    assert!(data.requests().is_empty());

    let item = collect(&format!("'{}'", data.address()));
    assert_eq!(item["content"], "The rate stays at 4.25%.");
    assert_eq!(item["asOf"], "2026-03-02");
}

#[test]
fn the_managed_browser_must_really_start() {
    let sandbox = sandbox("preflight: [{browser: managed}]\nsteps: [{id: a, run: 'true'}]");
    sandbox.run("preflight w.lobster").ok().prints("starts");
    sandbox
        .config("[browser]\npath = 'true'")
        .run("preflight w.lobster")
        .exits(1)
        .prints("does not render pages");
}
