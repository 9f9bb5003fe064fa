//! Moving in: `import`, `service install` and `status`.

use std::fs;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::add;
use crate::sandbox::Sandbox;

/// An OpenClaw state folder whose jobs are a command's, but for these fields.
fn with_openclaw(jobs: &Value) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.path("openclaw/state")).unwrap();
    let database = Connection::open(sandbox.path("openclaw/state/openclaw.sqlite")).unwrap();
    database.execute("CREATE TABLE cron_jobs (job_id, name, job_json)", []).unwrap();
    for (name, fields) in jobs.as_object().unwrap() {
        let mut job = json!({
            "name": name, "enabled": true, "sessionTarget": "isolated",
            "schedule": {"kind": "every", "everyMs": 3_600_000, "anchorMs": 5},
            "payload": {"kind": "command", "argv": ["echo", "depth 3"], "timeoutSeconds": 20},
        });
        job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        database.execute("INSERT INTO cron_jobs VALUES (?1, ?1, ?2)", (name, job.to_string())).unwrap();
    }
    sandbox
}

#[test]
fn openclaws_jobs_arrive_disabled_and_those_that_cannot_run_say_why() {
    let sandbox = with_openclaw(&json!({
        "probe": {"delivery": {"mode": "announce", "channel": "last"}},
        "brief": {
            "agentId": "main", "sessionTarget": "session:market-intel",
            "schedule": {"kind": "cron", "expr": "0 * * * *", "tz": "Europe/Vienna", "staggerMs": 300_000},
            "payload": {"kind": "agentTurn", "message": "Write the digest."},
            "delivery": {"mode": "announce", "channel": "telegram", "to": "-100", "threadId": 7},
            "failureAlert": {"channel": "slack", "to": "channel:C0OPS"},
        },
        "heartbeat": {"declarationKey": "heartbeat:main"},
        "watcher": {"schedule": {"kind": "on-exit", "command": "make"}},
        "scripted": {"payload": {"kind": "script"}},
        "chat": {"sessionTarget": "current"},
    }));
    sandbox
        .run("import openclaw")
        .ok()
        .prints("heartbeat: it is one of OpenClaw's own")
        .prints("watcher: its schedule is `on-exit`")
        .prints("scripted: its payload is `script`")
        .prints("chat: the session `current`")
        .prints("probe: it announced to the last chat");
    assert_eq!(sandbox.json("cron list --json")["total"], 0);

    let brief = sandbox.json("cron show brief --json");
    assert_eq!(
        brief["schedule"],
        json!({"kind": "cron", "expr": "0 * * * *", "tz": "Europe/Vienna", "staggerMs": 300_000})
    );
    assert_eq!(
        (&brief["delivery"]["to"], &brief["onFailure"]),
        (&json!("-100:topic:7"), &json!(["slack:C0OPS"]))
    );
    sandbox.run("cron enable probe").ok().prints("timeout 20s");
    sandbox.run("cron run probe").ok().prints("depth 3");
    let again = &sandbox.json("import openclaw --json")["jobs"];
    assert_eq!((&again["imported"], &again["unchanged"]), (&json!(0), &json!(2)));
}

#[test]
fn a_service_lets_steps_outlive_it_and_holds_no_secret() {
    let sandbox = Sandbox::new().env("SLACK_BOT_TOKEN", "xoxb-secret").file("50% R&D $x/notes.md", "");
    sandbox
        .run("service install '50% R&D $x' --manager systemd")
        .ok()
        .says("will not have them: SLACK_BOT_TOKEN.")
        .says("systemctl --user enable --now taskflow");
    let unit = sandbox.read("../.config/systemd/user/taskflow.service");
    assert!(unit.contains("/50%% R&D $$x\"\n") && unit.contains("\nKillMode=process\n"), "{unit}");

    sandbox.run("service install '50% R&D $x' --manager launchd").ok().says("launchctl bootstrap");
    let agent = sandbox.read("../Library/LaunchAgents/taskflow.plist");
    assert!(
        agent.contains("/50% R&amp;D $x</string>") && agent.contains("AbandonProcessGroup</key><true/>"),
        "{agent}"
    );
    for file in [unit, agent] {
        assert!(file.contains(sandbox.home().to_str().unwrap()) && !file.contains("xoxb"));
    }
}

#[test]
fn status_fails_while_jobs_have_no_daemon() {
    let sandbox = Sandbox::new();
    sandbox.run("status").ok().prints("not running");
    add(&sandbox, "--every 1h --command true");
    sandbox.run("status").exits(1).prints("so no job fires");

    let _daemon = sandbox.serve("");
    sandbox.run("status").ok().prints("Nothing needs attention").prints("nobody is told if it fails");
    let status = sandbox.json("status --json");
    assert_eq!((&status["daemon"]["running"], &status["next"][0]["name"]), (&json!(true), &json!("job")));
}

#[test]
fn only_a_folder_can_be_served() {
    let sandbox = Sandbox::new().file("w.lobster", "");
    sandbox.run("serve w.lobster").exits(1).says("name the folder");
    sandbox.run("service install w.lobster").exits(1).says("name the folder");
}

#[test]
fn a_failure_destination_that_cannot_work_is_flagged_on_load() {
    let workflow = "schedule: {every: 1h}\non_failure: [opz, 'slack:C0OPS']\nsteps: [{id: a, run: 'true'}]";
    let sandbox = Sandbox::new().file("briefs/w.lobster", workflow);
    let daemon = sandbox.serve("briefs");
    daemon.wait_for_log("cannot be sent to opz: no destination is named");
    daemon.wait_for_log("cannot be sent to slack:C0OPS: the variable SLACK_BOT_TOKEN is not set");
    sandbox.run("status").ok().prints("add [destinations.opz]");
}

#[test]
fn a_run_that_sits_out_a_back_off_says_why() {
    let workflow = "preflight: [{env: NO_SUCH_KEY}]\nsteps: [{id: a, run: 'true'}]";
    let sandbox = Sandbox::new().config("[schedule]\nbackoff = ['30m']").file("w.lobster", workflow);
    let daemon = sandbox.serve("");
    add(&sandbox, "--every 2h --workflow w.lobster");

    sandbox.spawn("cron run job --wait").wait_for_log("NO_SUCH_KEY");
    daemon.wait_for_log("NO_SUCH_KEY");
    sandbox.run("cron runs job").ok().prints("will retry `(preflight)`");
    sandbox.run("status").ok().prints("NO_SUCH_KEY");
}
