//! A database that is out of room, locked, damaged, too new or very large.

use std::fs;

use super::{database, flow, start};
use crate::sandbox::{Ran, Running, Sandbox, binary};

fn with_one_flow() -> (Sandbox, String) {
    let sandbox = Sandbox::new().file("a.lobster", "steps: [{id: a, run: echo a >> ran.log}]");
    let id = start(&sandbox, "a.lobster");
    (sandbox, id)
}

/// Runs a shell script in which `$0` is the program.
fn script(sandbox: &Sandbox, script: &str) -> Ran {
    Running::start(sandbox.program("sh").args(["-c", script]).arg(binary())).wait()
}

#[test]
fn with_no_room_to_write_nothing_committed_is_lost_or_repeated() {
    let steps: Vec<_> = (0..60).map(|n| format!("{{id: s{n}, run: echo {n} >> ran.log}}")).collect();
    let sandbox = Sandbox::new().file("long.lobster", format!("steps: [{}]", steps.join(", ")));
    sandbox.run("flow list").ok();
    database(&sandbox).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();

    // A limit on the size of files is as near to a full disk as a test can come without privileges.
    script(&sandbox, "trap '' XFSZ; ulimit -f 800; exec \"$0\" run long.lobster")
        .exits(1)
        .says("nothing committed is lost");
    assert!((1..60).contains(&sandbox.read("ran.log").lines().count()));

    sandbox.run("flow list").ok().prints("the process that ran it died");
    sandbox.run("flow show workflow:long").ok().says("flow retry");
    sandbox.run("flow retry workflow:long").ok();
    assert!(sandbox.read("ran.log").lines().eq((0..60).map(|n| n.to_string())));
}

#[test]
fn a_locked_database_can_be_read_and_refuses_a_run() {
    let (sandbox, id) = with_one_flow();
    let lock = database(&sandbox);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();

    assert_eq!(flow(&sandbox, &id)["status"], "succeeded");
    sandbox.run("run a.lobster").exits(1).says("stayed locked");
    assert_eq!(sandbox.read("ran.log"), "a\n");

    drop(lock);
    sandbox.run("run a.lobster").ok();
}

#[test]
fn a_damaged_database_is_left_as_it_is() {
    let (sandbox, _) = with_one_flow();
    database(&sandbox).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    let path = sandbox.home().join("state.sqlite");
    let mut bytes = fs::read(&path).unwrap();

    for from in [4096, 0] {
        bytes[from..].fill(0xA5);
        fs::write(&path, &bytes).unwrap();
        for command in ["flow list", "run a.lobster"] {
            sandbox.run(command).exits(1).says("is damaged").says("restore a backup");
        }
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[test]
fn a_database_from_a_newer_version_is_refused() {
    let (sandbox, _) = with_one_flow();
    database(&sandbox)
        .execute_batch("UPDATE schema_versions SET version = 99 WHERE layer = 'flows'")
        .unwrap();
    sandbox.run("run a.lobster").exits(1).says("upgrade taskflow");
    assert_eq!(sandbox.read("ran.log"), "a\n");
}

/// Linux counts what a process has read, which shows a scan without any timing.
#[cfg(target_os = "linux")]
#[test]
fn among_100_000_flows_a_list_or_look_up_reads_little_of_the_file() {
    const FILL: &str = "
        WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000)
        INSERT INTO flow_runs (seq, flow_id, sync_mode, owner_key, revision, status, notify_policy, goal,
                               created_at, updated_at, ended_at)
        SELECT n, printf('%08d-flow', n), 'managed', 'owner' || (n / 10000), 1, iif(n = 7, 'failed', 'succeeded'),
               'silent', 'Brief', n, n, n FROM numbers;
        INSERT INTO task_runs (seq, task_id, runtime, owner_key, scope_kind, parent_flow_id, task, status,
                               delivery_status, notify_policy, created_at, last_event_at, ended_at)
        SELECT seq, printf('%08d-task', seq), 'cli', owner_key, 'session', flow_id, 'collect', status,
               'not_applicable', 'silent', seq, seq, seq FROM flow_runs;
        PRAGMA wal_checkpoint(TRUNCATE);";
    let sandbox = Sandbox::new();
    sandbox.run("flow list").ok();
    database(&sandbox).execute_batch(FILL).unwrap();
    let size = fs::metadata(sandbox.home().join("state.sqlite")).unwrap().len();

    for (command, finds) in [
        ("flow list --json", "00099951-task"),
        ("flow list --status failed", "00000007"),
        ("flow list --owner owner0", "00009999"),
        ("flow show 00000007", "00000007-flow"),
        ("flow show owner0", "00009999-flow"),
        ("tasks list", "00100000"),
        ("tasks list --status failed", "00000007"),
        ("tasks show 00000007", "00000007-task"),
    ] {
        let ran = script(&sandbox, &format!("\"$0\" {command} && grep rchar /proc/$$/io")).ok().prints(finds);
        let read: u64 = ran.stdout.split_whitespace().last().unwrap().parse().unwrap();
        assert!(read < size / 100, "`{command}` read {read} of {size} bytes");
    }
}
