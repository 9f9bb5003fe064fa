//! Audit, maintenance, import and backup.

use std::fs::{self, File};
use std::time::SystemTime;

use rusqlite::Connection;
use rustix::process::Signal;
use serde_json::json;

use super::{HELD, database, flow, flow_once, held, start, text};
use crate::sandbox::{Sandbox, eventually};

const OPENCLAW: &str = "
    CREATE TABLE flow_runs (flow_id, sync_mode, owner_key, controller_id, revision, status, notify_policy, goal,
                            cancel_requested_at, created_at, updated_at);
    INSERT INTO flow_runs VALUES
        ('stuck', 'managed', 'agent:main', 'brief', 2, 'running', 'done_only', 'Brief', 20, 10, 20),
        ('odd', 'managed', 'agent:main', 'brief', 0, 'paused', 'done_only', 'Brief', NULL, 10, 20);
    CREATE TABLE task_runs (task_id, runtime, owner_key, parent_flow_id, task, status, delivery_status,
                            notify_policy, created_at);
    INSERT INTO task_runs VALUES
        ('child', 'subagent', 'agent:main', 'stuck', 'Collect', 'running', 'pending', 'done_only', 10),
        ('silent', 'cron', '', NULL, 'Tick', 'running', 'not_applicable', 'silent', 10);";

fn with_openclaw() -> Sandbox {
    let sandbox = Sandbox::new().file("openclaw/state/openclaw.sqlite", "");
    Connection::open(sandbox.path("openclaw/state/openclaw.sqlite"))
        .unwrap()
        .execute_batch(OPENCLAW)
        .unwrap();
    sandbox
}

/// Makes every flow, gate and folder of outputs older.
fn age(sandbox: &Sandbox, days: i64) {
    let by = days * 86_400_000;
    let sql = format!(
        "UPDATE flow_runs SET seq = seq - ({by} << 20), created_at = created_at - {by},
                              updated_at = updated_at - {by}, ended_at = ended_at - {by};
         UPDATE gates SET closed_at = closed_at - {by};"
    );
    database(sandbox).execute_batch(&sql).unwrap();
    for folder in fs::read_dir(sandbox.home().join("blobs")).unwrap() {
        File::open(folder.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
}

/// A flow that was approved and has ended, and one that waits. Both have a large output.
fn ended_and_live(sandbox: Sandbox) -> (Sandbox, [String; 2]) {
    let sandbox = sandbox.file("a.lobster", "steps: [{id: a, run: seq 50000}, {id: b, approval: true}]");
    let ids = ["a.lobster --yes", "a.lobster"].map(|arguments| start(&sandbox, arguments));
    (sandbox, ids)
}

#[test]
fn import_only_reads_and_can_be_repeated() {
    let sandbox = with_openclaw();
    let original = fs::read(sandbox.path("openclaw/state/openclaw.sqlite")).unwrap();

    sandbox.run("import openclaw").ok().prints("Left out flow odd: its status");
    let again = sandbox.json("import openclaw --json");

    assert_eq!(again["tasks"], json!({"imported": 0, "unchanged": 2, "leftOut": []}));
    assert_eq!(flow(&sandbox, "agent:main")["tasks"][0]["taskId"], "child");
    assert!(fs::read(sandbox.path("openclaw/state/openclaw.sqlite")).unwrap() == original);
    assert_eq!(fs::read_dir(sandbox.path("openclaw/state")).unwrap().count(), 1);
    sandbox.run("import .").exits(1).says("~/.openclaw");
}

#[test]
fn maintenance_settles_what_the_audit_finds() {
    let sandbox = with_openclaw();
    sandbox.run("import openclaw").ok();
    let audit = sandbox.json("tasks audit --severity error --limit 1 --json");
    assert_eq!(["count", "filteredCount", "displayed"].map(|field| &audit[field]), [4, 3, 1]);
    sandbox.run("tasks audit --code cancel_stuck").ok().prints("flow stuck");

    let preview = sandbox.json("tasks maintenance --json");
    assert_eq!(preview["auditAfter"], audit["summary"]);
    let applied = sandbox.json("tasks maintenance --apply --json");

    assert_eq!(applied["maintenance"], preview["maintenance"]);
    assert_eq!(applied["auditAfter"]["combined"], json!({"total": 1, "warnings": 1, "errors": 0}));
    assert_eq!(flow(&sandbox, "stuck")["status"], "cancelled");
    assert_eq!(sandbox.json("tasks show silent --json")["status"], "lost");
}

#[test]
fn old_flows_go_with_their_files_and_approvals_stay_longer() {
    let (sandbox, [ended, live]) = ended_and_live(Sandbox::new());
    let has_files = |id: &str| sandbox.home().join("blobs").join(id).exists();
    let decisions = || sandbox.json("approvals --decided --json")["approvals"].as_array().unwrap().len();
    age(&sandbox, 8);
    assert_eq!(sandbox.json("tasks maintenance --json")["maintenance"]["taskFlows"]["pruned"], 1);
    assert!(has_files(&ended));
    let dead_pipe = sandbox.home().join("run/1-dead.pipe");
    let leave_pipe = ["-c", "mkfifo \"$0\" && touch -t 200001010000 \"$0\""];
    assert!(sandbox.program("sh").args(leave_pipe).arg(&dead_pipe).status().unwrap().success());

    sandbox.run("tasks maintenance --apply").ok();
    sandbox.run(&format!("flow show {ended}")).exits(1);
    assert_eq!((has_files(&ended), has_files(&live), decisions()), (false, true, 1));
    assert!(!dead_pipe.exists());

    age(&sandbox, 90);
    assert_eq!(sandbox.json("tasks maintenance --json")["maintenance"]["records"]["pruned"], 1);
    assert_eq!(decisions(), 1);
    sandbox.run("tasks maintenance --apply").ok();
    assert_eq!((decisions(), &*text(&flow(&sandbox, &live)["status"])), (0, "waiting"));
}

#[test]
fn the_daemon_prunes_as_configured_and_empties_the_log_when_it_stops() {
    let (sandbox, [ended, _]) = ended_and_live(Sandbox::new().config("[retention]\nflows = '1d'"));
    age(&sandbox, 2);

    let daemon = sandbox.serve("");
    eventually("pruning", || (!sandbox.home().join("blobs").join(&ended).exists()).then_some(()));
    daemon.stop(Signal::TERM).ok();

    assert_eq!(fs::metadata(sandbox.home().join("state.sqlite-wal")).unwrap().len(), 0);
    assert_eq!(sandbox.json("flow list --json")["count"], 1);
}

#[test]
fn a_foreground_run_that_died_is_blocked_until_it_is_retried() {
    let workflow = "steps: [{id: a, run: echo a >> ran.log; ./held}]";
    let sandbox = Sandbox::new().file("held", HELD).file("a.lobster", workflow);
    let run = sandbox.spawn("run a.lobster");
    held(&sandbox);
    drop(run);
    sandbox.write("release", "");

    let _daemon = sandbox.serve("");
    assert!(text(&flow_once(&sandbox, "workflow:a", "blocked")["blockedSummary"]).contains("flow retry"));

    sandbox.run("flow retry workflow:a").ok().prints("finished");
    assert_eq!(sandbox.read("ran.log"), "a\n");
}

#[test]
fn a_backup_beside_a_daemon_restores_a_paused_flow() {
    let sandbox =
        Sandbox::new().file("a.lobster", "steps: [{id: a, approval: true}, {id: b, run: echo sent}]");
    let _daemon = sandbox.serve("");
    let approval = text(&flow(&sandbox, &start(&sandbox, "a.lobster"))["waitJson"]["approvalId"]);
    let restored = Sandbox::new().config("");
    let backup = format!("backup '{}'", restored.home().join("state.sqlite").display());

    sandbox.run(&backup).ok();

    sandbox.run(&backup).exits(1).says("never overwrites");
    restored.run(&format!("approve {approval}")).ok().prints("sent");
}
