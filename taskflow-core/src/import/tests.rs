use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::*;
use crate::flows::tests::Ledger;
use crate::flows::{Change, FlowStatus, SyncMode};

const CURRENT: &str = r#"
    PRAGMA journal_mode = WAL;
    CREATE TABLE flow_runs (flow_id TEXT, sync_mode TEXT, owner_key TEXT, controller_id TEXT, revision INTEGER,
        status TEXT, notify_policy TEXT, goal TEXT, state_json TEXT, created_at INTEGER, updated_at INTEGER,
        ended_at INTEGER) STRICT;
    INSERT INTO flow_runs VALUES
        ('live', 'managed', 'o', 'c', 3, 'waiting', 'silent', 'Brief', '{"city":"Zürich"}', 10, 20, NULL),
        ('ended', 'managed', 'o', 'c', 1, 'blocked', 'silent', 'Brief', NULL, 11, 20, 20),
        ('odd', 'managed', 'o', 'c', 0, 'paused', 'silent', 'Brief', NULL, 12, 20, NULL);"#;

const OLD_FLOWS: &str = "
    CREATE TABLE flow_runs (flow_id, shape, owner_session_key, status, notify_policy, goal, created_at, updated_at);
    INSERT INTO flow_runs VALUES ('single', 'single_task', 'agent:main', 'succeeded', 'done_only', 'Research', 1, 2),
                                 ('linear', 'linear', 'agent:main', 'queued', 'done_only', 'Report', 1, 2);";

const OLD_TASKS: &str = r#"
    CREATE TABLE task_runs (task_id, runtime, requester_session_key, parent_flow_id, task, status,
        delivery_status, notify_policy, created_at);
    INSERT INTO task_runs VALUES
        ('child', 'subagent', 'agent:main', 'single', 'Research', 'succeeded', 'delivered', 'done_only', 1),
        ('orphan', 'cron', '', 'pruned', 'Tick', 'failed', 'not-requested', 'silent', 1);
    CREATE TABLE task_delivery_state (task_id, requester_origin_json);
    INSERT INTO task_delivery_state VALUES ('child', '{"channel":"slack"}');"#;

/// While the connection is open, what it wrote in WAL mode is only in the log.
fn database(folder: &Path, name: &str, sql: &str) -> Connection {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    let connection = Connection::open(folder.join(name)).unwrap();
    connection.execute_batch(sql).unwrap();
    connection
}

fn import(ledger: &Ledger, folder: &Path) -> Report {
    let history = History::read(folder).unwrap();
    ledger.with(|tx| history.store(tx)).unwrap()
}

#[test]
fn a_live_database_is_read_with_its_log_and_left_untouched() {
    let (ledger, folder) = (Ledger::new(), tempfile::tempdir().unwrap());
    let _running = database(folder.path(), DATABASE, CURRENT);
    let files = || {
        let paths = fs::read_dir(folder.path().join("state")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>()
    };
    let before = files();

    let report = import(&ledger, folder.path());
    assert!(files() == before);
    let left_out = json!([{"id": "odd", "reason": "its status is missing or not understood"}]);
    assert_eq!(json!(report.flows), json!({"imported": 2, "unchanged": 0, "leftOut": left_out}));
    ledger.with(|tx| {
        assert_eq!(flows::get(tx, "live").unwrap().state, Some(json!({"city": "Zürich"})));
        assert_eq!(flows::get(tx, "ended").unwrap().status, FlowStatus::Failed);
    });
}

#[test]
fn a_second_import_keeps_what_has_happened_since() {
    let (ledger, folder) = (Ledger::new(), tempfile::tempdir().unwrap());
    database(folder.path(), DATABASE, CURRENT);
    import(&ledger, folder.path());
    ledger.with(|tx| flows::update(tx, "live", 3, Change::finish())).unwrap();

    let again = import(&ledger, folder.path()).flows;
    assert_eq!((again.imported, again.unchanged, again.left_out[0].id.as_str()), (0, 1, "live"));
    assert_eq!(ledger.with(|tx| flows::get(tx, "live")).unwrap().status, FlowStatus::Succeeded);
}

#[test]
fn the_older_files_are_brought_up_to_date() {
    let (ledger, folder) = (Ledger::new(), tempfile::tempdir().unwrap());
    database(folder.path(), "flows/registry.sqlite", OLD_FLOWS);
    database(folder.path(), "tasks/runs.sqlite", OLD_TASKS);
    let report = import(&ledger, folder.path());
    assert_eq!((report.flows.imported, report.tasks.imported), (2, 2));
    ledger.with(|tx| {
        let single = flows::get(tx, "single").unwrap();
        assert_eq!((single.sync_mode, single.ended_at), (SyncMode::TaskMirrored, Some(single.updated_at)));
        assert_eq!(flows::lookup(tx, "agent:main").unwrap().controller_id.unwrap(), "core/legacy-restored");
        assert_eq!(
            tasks::of_flow(tx, "single").unwrap()[0].requester_origin,
            Some(json!({"channel": "slack"}))
        );
        assert_eq!(tasks::get(tx, "orphan").unwrap().parent_flow_id, None);
    });
}

#[test]
fn the_wrong_folder_and_a_damaged_file_are_named() {
    let folder = tempfile::tempdir().unwrap();
    assert!(History::read(folder.path()).unwrap_err().to_string().contains("~/.openclaw"));
    fs::create_dir(folder.path().join("state")).unwrap();
    fs::write(folder.path().join(DATABASE), "not a database ".repeat(100)).unwrap();
    assert!(
        History::read(folder.path())
            .unwrap_err()
            .to_string()
            .contains("openclaw.sqlite: file is not a database")
    );
}
