//! Every slot runs once, or is on record with the reason why not.

use std::collections::BTreeSet;

use rustix::process::Signal;
use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use super::{HELD, add, await_runs, await_text, backdate, hook, receiver, runs, text};
use crate::processes::{announced, wait_until_dead};
use crate::sandbox::{Sandbox, eventually};

const LOG_SLOT: &str = "--command 'echo $TASKFLOW_SLOT >> slots'";
const GATED: &str =
    "steps: [{id: review, run: echo draft, approval: required}, {id: send, run: echo sent >> log}]";

fn states(sandbox: &Sandbox) -> Vec<Value> {
    runs(sandbox).iter().map(|run| json!([run["state"], run["slots"]])).collect()
}

#[test]
fn kills_restarts_and_suspends_neither_double_nor_lose_a_slot() {
    let sandbox = Sandbox::new();
    let job = add(&sandbox, &format!("--every 200ms --overlap allow {LOG_SLOT}"));
    for signal in [Signal::KILL, Signal::TERM, Signal::KILL] {
        let daemon = sandbox.serve("");
        await_runs(&sandbox, "ok", await_runs(&sandbox, "ok", 0).len() + 2);
        daemon.stop(signal);
    }
    let daemon = sandbox.serve("");
    let (before, suspended_at) = (await_runs(&sandbox, "ok", 0).len(), jiff::Timestamp::now());
    daemon.signal(Signal::STOP);
    let slots_later = suspended_at + jiff::SignedDuration::from_secs(1);
    eventually("several slots to pass", || (jiff::Timestamp::now() > slots_later).then_some(()));
    daemon.signal(Signal::CONT);
    await_runs(&sandbox, "ok", before + 3);
    sandbox.run("cron disable job").ok();
    let records = eventually("the last run to end", || {
        Some(runs(&sandbox)).filter(|all| all.iter().all(|run| run["action"] == "finished"))
    });

    let mut expected = job["schedule"]["anchorMs"].as_i64().unwrap() + 200;
    for record in &records {
        assert_eq!(record["slotAtMs"], expected, "{records:#?}");
        assert!(record["state"] == "ok" || record["error"].is_string(), "{record}");
        expected += 200 * record["slots"].as_i64().unwrap();
    }
    let ran = sandbox.read("slots");
    assert_eq!(ran.lines().collect::<BTreeSet<_>>().len(), ran.lines().count(), "{ran}");
    assert_eq!(
        ran.lines().count(),
        records.iter().filter(|run| run["state"] == "ok").count(),
        "{records:#?}"
    );
}

#[test]
fn an_outage_is_one_record_with_an_alert_and_a_restart_repeats_nothing() {
    let (sandbox, ops) = (Sandbox::new(), receiver());
    add(&sandbox, &format!("--every 1h {LOG_SLOT} --on-failure {}", hook(&ops)));
    backdate(&sandbox, 330);

    let daemon = sandbox.serve("");
    let ran = await_runs(&sandbox, "ok", 1).remove(0);
    assert_eq!(states(&sandbox), [json!(["missed", 5]), json!(["ok", 1])]);
    assert_eq!(
        sandbox.read("slots").trim().parse::<jiff::Timestamp>().unwrap().as_millisecond(),
        ran["slotAtMs"]
    );
    let alert = ops.wait_for(1).json();
    assert_eq!(alert["reason"], "missed");
    daemon.stop(Signal::TERM).ok();

    let _daemon = sandbox.serve("");
    sandbox.run(text(&alert["next"][0]).trim_start_matches("taskflow ")).ok().says("Queued 5 slots");
    await_runs(&sandbox, "ok", 6);
    assert_eq!(sandbox.read("slots").lines().collect::<BTreeSet<_>>().len(), 6);
    assert_eq!(runs(&sandbox).len(), 7);
}

#[test]
fn catching_up_follows_the_policy_within_its_window() {
    let caught_up = |flags: &str, last: &str, count: usize| {
        let sandbox = Sandbox::new();
        add(&sandbox, &format!("--every 1h {LOG_SLOT} {flags}"));
        backdate(&sandbox, 330);
        let _daemon = sandbox.serve("");
        await_runs(&sandbox, last, count);
        assert!(sandbox.read("slots").lines().is_sorted());
        json!(states(&sandbox))
    };
    assert_eq!(
        caught_up("--catch-up all --catch-up-window 150m", "ok", 3),
        json!([["missed", 3], ["ok", 1], ["ok", 1], ["ok", 1]])
    );
    assert_eq!(caught_up("--catch-up none", "missed", 1), json!([["missed", 6]]));
}

#[test]
fn a_second_daemon_on_one_state_folder_is_refused() {
    let sandbox = Sandbox::new();
    let _first = sandbox.serve("");
    sandbox.run("serve").exits(1).says("a daemon already serves");
}

#[test]
fn a_slow_job_skips_its_own_slots_and_starves_no_other() {
    let sandbox = Sandbox::new().config("[schedule]\nconcurrency = 2");
    let _daemon = sandbox.serve("");
    add(&sandbox, &format!("--every 100ms --command '{HELD}'"));
    let skipped = await_runs(&sandbox, "skipped", 2);
    assert_eq!(skipped[0]["error"], "the previous run was still going");
    assert_eq!(
        sandbox.json("cron run job --json"),
        json!({"ok": true, "ran": false, "reason": "already-running"})
    );

    sandbox.run("cron edit job --overlap allow").ok();
    await_runs(&sandbox, "queued", 2);
    sandbox.run("cron add --name other --every 1h --command 'echo done'").ok();
    sandbox.run("cron run other --wait").ok().prints("ok: done");
    assert_eq!(sandbox.read("started").lines().count(), 1);
}

#[test]
fn a_parked_run_survives_a_restart_holds_up_no_slot_and_goes_on_in_the_daemon() {
    let sandbox = Sandbox::new().file("gated.lobster", GATED.replace("echo sent", "echo $WHO"));
    let daemon = sandbox.serve("");
    add(&sandbox, "--every 200ms --workflow gated.lobster");
    await_runs(&sandbox, "at_gate", 2);
    sandbox.run("cron disable job").ok();
    daemon.stop(Signal::KILL);

    let daemon = crate::sandbox::Running::start(sandbox.command("serve").env("WHO", "daemon"));
    daemon.wait_for_log("taskflow is ready");
    let gates = sandbox.json("approvals --json")["approvals"].clone();
    sandbox.run(&format!("approve {}", text(&gates[0]["approvalId"]))).ok();
    sandbox.run(&format!("reject {}", text(&gates[1]["approvalId"]))).ok();
    assert_eq!(await_runs(&sandbox, "ok", 1)[0]["workId"], gates[0]["flowId"]);
    assert_eq!(await_runs(&sandbox, "cancelled", 1)[0]["error"], "the gate `review` was rejected");
    assert_eq!(sandbox.read("log"), "daemon\n");
}

#[test]
fn replace_cancels_a_parked_run_and_a_running_command() {
    let sandbox = Sandbox::new().file("gated.lobster", GATED);
    let _daemon = sandbox.serve("");
    add(&sandbox, "--every 1h --overlap replace --workflow gated.lobster");
    sandbox.run("cron run job --wait").exits(1).prints("at_gate");
    let parked = runs(&sandbox).remove(0);

    sandbox.run("cron edit job --every 300ms --command 'test -e pid || echo $$ > pid; exec sleep 60'").ok();
    let cancelled = await_runs(&sandbox, "cancelled", 2);
    assert_eq!(cancelled[0]["workId"], parked["workId"]);
    assert!(cancelled.iter().all(|run| run["error"] == "a later slot replaced it"), "{cancelled:#?}");
    assert_eq!(sandbox.json("approvals --json")["approvals"], json!([]));
    wait_until_dead(announced(&sandbox, "pid"));
    sandbox.run("cron edit job --command true").ok();
    await_runs(&sandbox, "ok", 1);
}

#[test]
fn past_twenty_unanswered_gates_slots_are_skipped_with_an_alert() {
    let (sandbox, ops) = (Sandbox::new().file("gated.lobster", GATED), receiver());
    add(&sandbox, &format!("--every 1h --workflow gated.lobster --on-failure {}", hook(&ops)));
    for _ in 0..20 {
        sandbox.run("cron run job").ok().prints("at_gate");
    }
    backdate(&sandbox, 30);
    let _daemon = sandbox.serve("");
    assert!(text(&ops.wait_for(1).json()["cause"]).contains("20 runs wait for approval"));
    assert_eq!(
        await_runs(&sandbox, "skipped", 1)[0]["error"],
        "too many earlier runs were waiting for approval"
    );
    sandbox.run("status").exits(1).prints("20 runs wait for approval");
}

#[test]
fn a_transient_failure_is_retried_within_the_slot_and_alerts_only_if_it_lasts() {
    let (api, ops) = (Server::scripted([503, 503, 200, 503].map(Reply::status)), receiver());
    let workflow =
        format!("preflight: [{{http: '{}'}}]\nsteps: [{{id: a, run: echo a >> log}}]", api.url("/"));
    let sandbox = Sandbox::new().config("[schedule]\nbackoff = ['10ms', '10ms']").file("w.lobster", workflow);
    let _daemon = sandbox.serve("");
    add(&sandbox, &format!("--every 1h --workflow w.lobster --on-failure {}", hook(&ops)));

    sandbox.run("cron run job --wait").ok();
    assert_eq!((sandbox.read("log").as_str(), ops.requests().len()), ("a\n", 0));
    sandbox.run("cron run job --wait").exits(1).prints("503");
    assert_eq!(ops.wait_for(1).json()["reason"], "preflight_failed");
    sandbox.run("status").exits(1).prints("its last run failed");
}

#[test]
fn a_run_past_its_timeout_is_dead_before_the_job_fires_again() {
    let sandbox = Sandbox::new()
        .file("w.lobster", "steps: [{id: a, run: 'test -e pid || { echo $$ > pid; sleep 600; }'}]");
    let _daemon = sandbox.serve("");
    add(&sandbox, "--every 200ms --timeout-seconds 1 --workflow w.lobster");
    assert!(text(&await_runs(&sandbox, "error", 1)[0]["error"]).contains("timed out"));
    wait_until_dead(announced(&sandbox, "pid"));
    await_runs(&sandbox, "ok", 1);
}

#[test]
fn a_restart_during_a_run_adopts_its_command() {
    for payload in [format!("--command '{HELD}'"), "--workflow w.json".into()] {
        let sandbox = Sandbox::new().file("w.json", json!({"steps": [{"id": "a", "run": HELD}]}).to_string());
        let daemon = sandbox.serve("");
        add(&sandbox, &format!("--every 1h {payload}"));
        sandbox.run("cron run job").ok();
        await_text(&sandbox, "started", "\n");
        daemon.stop(Signal::TERM).ok();

        let _daemon = sandbox.serve("");
        sandbox.write("go", "");
        await_runs(&sandbox, "ok", 1);
        assert_eq!((runs(&sandbox).len(), sandbox.read("started").lines().count()), (1, 1));
    }
}

#[test]
fn retrying_a_failed_flow_mends_its_slot() {
    let sandbox = Sandbox::new().file("w.lobster", "steps: [{id: a, run: cat data}]");
    add(&sandbox, "--every 1h --workflow w.lobster");
    sandbox.run("cron run job").exits(1).prints("step `a`");
    sandbox.write("data", "figures");
    sandbox.run(&format!("flow retry {}", text(&runs(&sandbox)[0]["workId"]))).ok();
    assert_eq!(states(&sandbox), [json!(["ok", 1])]);
    assert_eq!(sandbox.json("cron show job --json")["state"]["consecutiveErrors"], 0);
}

#[test]
fn a_run_that_an_outage_interrupted_does_not_cost_the_next_slot() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.serve("");
    add(&sandbox, &format!("--every 1h --command '{HELD}'"));
    sandbox.run("cron run job").ok();
    await_text(&sandbox, "started", "\n");
    daemon.stop(Signal::KILL);
    backdate(&sandbox, 30);

    let _daemon = sandbox.serve("");
    await_runs(&sandbox, "queued", 1);
    sandbox.write("go", "");
    await_runs(&sandbox, "ok", 2);
}

#[test]
fn a_run_by_hand_that_was_stopped_or_killed_does_not_keep_the_job_busy() {
    let sandbox = Sandbox::new();
    add(&sandbox, &format!("--every 1h --command '{HELD}'"));
    for signal in [Signal::INT, Signal::KILL] {
        sandbox.write("started", "");
        let run = sandbox.spawn("cron run job");
        let command = announced(&sandbox, "started");
        run.stop(signal);
        if signal == Signal::KILL {
            sandbox.write("go", "");
        }
        wait_until_dead(command);
    }
    sandbox.run("cron run job --wait").ok();
    assert_eq!(states(&sandbox), [json!(["cancelled", 1]), json!(["ok", 1]), json!(["ok", 1])]);
}
