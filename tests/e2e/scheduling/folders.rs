//! Jobs that come from the files of a served folder.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;

use super::{await_runs, await_text, hook, receiver, text};
use crate::sandbox::{Sandbox, eventually};

fn ticking(word: &str) -> String {
    format!("name: job\nschedule: {{every: 200ms}}\nsteps: [{{id: a, run: echo {word} >> log}}]\n")
}

fn await_jobs(sandbox: &Sandbox, count: usize) -> Value {
    eventually(&format!("{count} jobs"), || {
        Some(sandbox.json("cron list --all --json")).filter(|listed| listed["total"] == count)
    })["jobs"]
        .clone()
}

#[test]
fn each_scheduled_workflow_runs_in_its_own_folder() {
    let sandbox = Sandbox::new()
        .file("briefs/team/tick.lobster", ticking("one"))
        .file("briefs/daily.yaml", "schedule: {cron: '* * * * * *', tz: Asia/Kolkata}\nsteps: [{id: a, run: echo $TASKFLOW_JOB > who}]")
        .file("briefs/by-hand.lobster", "steps: [{id: a, run: 'true'}]")
        .file("briefs/data.json", "[1, 2]")
        .file("briefs/.github/ci.yml", "on: {schedule: []}\nsteps: 3");
    let daemon = sandbox.serve("briefs");
    daemon.wait_for_log("nobody is told if it fails");
    await_text(&sandbox, "briefs/team/log", "one\none\n");
    await_text(&sandbox, "briefs/who", "daily");
    await_jobs(&sandbox, 2);
    assert_eq!(sandbox.json("status --json")["warnings"].as_array().unwrap().len(), 2);
}

#[test]
fn a_broken_edit_keeps_the_last_good_version_running_and_is_reported() {
    let ops = receiver();
    let watched = |workflow: String| format!("on_failure: {}\n{workflow}", hook(&ops));
    let sandbox = Sandbox::new().file("tick.lobster", watched(ticking("one")));
    let daemon = sandbox.serve(".");
    await_text(&sandbox, "log", "one");

    sandbox.write("tick.lobster", watched(ticking("two").replace("200ms", "often")));
    assert!(text(&ops.wait_for(1).json()["cause"]).contains("tick.lobster:3"));
    sandbox.run("status").exits(1).prints("its last good version runs");
    daemon.stop(Signal::TERM);
    let _daemon = sandbox.serve(".");
    await_runs(&sandbox, "ok", await_runs(&sandbox, "ok", 0).len() + 2);
    assert!(!sandbox.read("log").contains("two"));

    sandbox.write("tick.lobster", watched(ticking("three")));
    await_text(&sandbox, "log", "three");
    assert_eq!(sandbox.json("cron show job --json")["problem"], Value::Null);
}

#[test]
fn files_and_subfolders_come_and_go_while_the_daemon_runs() {
    let sandbox = Sandbox::new().file("briefs/notes.md", "");
    let daemon = sandbox.serve("briefs");
    sandbox.write("briefs/new/tick.lobster", "schedule: {every: 1h}\nstepz: []");
    daemon.wait_for_log("did you mean `steps`");
    // The line is logged before its commit.
    let status =
        eventually("the record", || Some(sandbox.run("status")).filter(|status| status.code != Some(0)));
    status.exits(1).prints("taskflow validate");

    sandbox.write("briefs/new/tick.lobster", ticking("one"));
    await_text(&sandbox, "briefs/new/log", "one");
    sandbox.run("status").ok();
    sandbox.run("cron rm job").exits(1).says("comes from a served file");
    sandbox.run("cron edit job --every 1h").exits(1).says("tick.lobster");

    fs::remove_file(sandbox.path("briefs/new/tick.lobster")).unwrap();
    await_jobs(&sandbox, 0);
    await_runs(&sandbox, "ok", 1);
}

#[test]
fn a_restart_keeps_the_folders_and_what_was_disabled_unless_others_are_named() {
    let sandbox = Sandbox::new().file("a/tick.lobster", ticking("one")).file("b/notes.md", "");
    let daemon = sandbox.serve("a");
    let job = sandbox.json("cron disable job --json");
    daemon.stop(Signal::TERM);

    let daemon = sandbox.serve("");
    let kept = await_jobs(&sandbox, 1)[0].clone();
    assert_eq!(
        (&kept["id"], &kept["schedule"], &kept["enabled"]),
        (&job["id"], &job["schedule"], &false.into())
    );
    daemon.stop(Signal::TERM);

    sandbox.serve("b").wait_for_log("job: removed");
    await_jobs(&sandbox, 0);
    sandbox.run("serve missing").exits(1).says("missing: No such file");
}

#[test]
fn a_bad_schedule_is_found_before_the_file_is_served() {
    for (key, advice) in [
        ("schedule: {cron: '0 7 * *'}", "wrong number of fields"),
        ("schedule: {cron: '0 7 * * *', tz: Eastern}", "America/New_York"),
        ("schedule: {every: 1h, overlap: never}", "skip"),
        ("session: market-intel", "session:market-intel"),
    ] {
        let sandbox = Sandbox::new().file("w.lobster", format!("{key}\nsteps: [{{id: a, run: 'true'}}]"));
        let ran = sandbox.run("validate w.lobster");
        assert!(ran.code != Some(0) && (ran.stderr + &ran.stdout).contains(advice), "{key}");
    }
}
