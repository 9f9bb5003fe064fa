//! What goes into Temporal's history, and what stays out.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::json;
use taskflow_core::{Env, SystemClock};
use taskflow_runtime::{Config, Engine, Home};
use taskflow_temporal::history;
use taskflow_testkit::sandbox::Sandbox;
use taskflow_testkit::{Reply, Server};

use crate::queue::{Queue, Worker, flow, receiver, tasks, text};

/// Set it to store the histories of this version beside those of earlier ones, which stay.
const RECORD: &str = "TASKFLOW_RECORD_HISTORIES";

/// Prints 3.4 MB, and goes on with that after a gate.
const LARGE: &str = "steps:
- {id: big, run: seq 500000}
- {id: review, approval: required}
- {id: count, stdin: $big.stdout, run: wc -l}";

/// Every string in `json`, with base64 decoded at any depth.
fn plain(json: &str) -> String {
    let decoded =
        json.split('"').filter(|text| text.len() > 8).filter_map(|text| BASE64_STANDARD.decode(text).ok());
    decoded.fold(json.to_owned(), |all, bytes| all + &plain(&String::from_utf8_lossy(&bytes)))
}

#[test]
fn secrets_stay_on_the_worker_even_when_a_step_prints_them() {
    let (readers, ops) = (receiver(), receiver());
    let queue = Queue::new(
        "[destinations.readers]\nwebhook = {env = 'READERS'}\n[destinations.ops]\nwebhook = {env = 'OPS'}",
    );
    let workflow = "secrets: [KEY]\non_failure: ops\nsteps:
        - {id: uses, run: 'printf %s \"$KEY\" | wc -c'}
        - {id: prints, run: 'echo \"key: $KEY\"; echo \"$KEY\" >&2'}
        - {id: long, run: 'seq 20000; echo \"$KEY\"'}
        - {id: send, stdin: $uses.stdout, deliver: readers}
        - {id: fails, run: 'echo \"bad $KEY\" >&2; exit 3'}";
    let secrets = queue.machine().env("KEY", "opensesame-1");
    let _worker =
        Worker::on(secrets.env("READERS", readers.url("/opensesame-2")).env("OPS", ops.url("/opensesame-3")));
    queue.machine().file("w.lobster", workflow).run("run w.lobster").exits(1).says("held a secret");
    assert!(readers.wait_for(1).text().contains("12"));
    ops.wait_for(1);

    let history = plain(&[queue.histories("taskflow.flow"), queue.histories("taskflow.ledger")].concat());
    assert!(history.contains("key: ***") && history.contains("20000\n***") && history.contains("bad ***"));
    assert!(!history.contains("opensesame"));
}

#[test]
fn a_large_output_is_refused_without_a_store() {
    let queue = Queue::new("");
    let (_worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", LARGE));
    machine.run("run w.lobster --yes").exits(1).says("3388895 bytes").says("name an object store");
}

fn pass_a_large_output_between_workers(queue: &Queue, machine: impl Fn() -> Sandbox) {
    let (first, author) = (Worker::on(machine()), machine().file("w.lobster", LARGE));
    let gate = author.json("run w.lobster --json");
    drop(first);
    let _second = Worker::on(machine());
    let token = text(&gate["requiresApproval"]["resumeToken"]);
    assert_eq!(machine().json(&format!("resume --token {token} --approve yes"))["output"], json!([500_000]));
    assert!(queue.histories("taskflow.flow").len() < 200_000);

    author.write("w.lobster", "steps: [{id: big, run: seq 500000}]");
    author.run("run w.lobster").ok().prints("500000");
}

#[test]
fn a_large_output_goes_through_a_shared_folder() {
    let shared = tempfile::tempdir().unwrap();
    let queue = Queue::new(&format!("shared = '{}'", shared.path().display()));
    pass_a_large_output_between_workers(&queue, || queue.machine());
}

#[test]
fn a_large_output_goes_through_s3() {
    let objects = Mutex::new(HashMap::new());
    let s3 = Server::start(move |request| {
        let mut objects = objects.lock().unwrap();
        if request.method == "PUT" {
            objects.insert(request.path.clone(), request.body.clone());
        }
        let Some(object) = objects.get(&request.path) else { return Reply::status(404) };
        let body = if request.method == "GET" { object.clone() } else { Vec::new() };
        Reply::ok(body).header("etag", "\"1\"").header("last-modified", "Mon, 02 Mar 2026 12:00:00 GMT")
    });
    let queue = Queue::new("store = 's3://briefings/taskflow'");
    pass_a_large_output_between_workers(&queue, || {
        let machine = queue.machine().env("AWS_ENDPOINT", s3.url("")).env("AWS_ALLOW_HTTP", true);
        machine.env("AWS_ACCESS_KEY_ID", "id").env("AWS_SECRET_ACCESS_KEY", "key")
    });
    assert!(s3.requests().iter().all(|request| request.path.starts_with("/briefings/taskflow/outputs/")));
}

#[test]
fn a_long_loop_continues_as_new_and_repeats_nothing() {
    let shared = tempfile::tempdir().unwrap();
    let queue = Queue::new(&format!("shared = '{}'", shared.path().display()));
    // Together the items' outputs are more than one payload holds.
    let workflow = r#"steps:
- {id: items, run: 'echo "[$(seq -s , 60)]"'}
- id: each
  for_each: $items.json
  concurrency: 3
  steps: [{id: note, run: 'echo $item.json >> log; seq 10000'}]
- {id: review, approval: required}
- {id: last, run: sort -u log | wc -l}"#;
    let (_workers, machine) =
        ([queue.worker("a"), queue.worker("b")], queue.machine().file("w.lobster", workflow));
    assert_eq!(machine.json("run w.lobster --yes --json")["output"], json!([60]));
    assert_eq!(machine.read("log").lines().count(), 60);
    assert_eq!(tasks(&flow(&queue.machine())).len(), 63);
    assert!(queue.runs("taskflow.flow").len() >= 3);
}

async fn replay(history: &str) -> Result<(), taskflow_temporal::Error> {
    Box::pin(history::replay(history.as_bytes())).await
}

fn stored() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/temporal/histories")
}

#[tokio::test]
async fn the_histories_of_earlier_versions_replay() {
    let files: Vec<_> = fs::read_dir(stored()).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(files.len() >= 2);
    for file in files {
        let history = fs::read_to_string(&file).unwrap();
        replay(&history).await.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        let altered = history
            .replace(r#""name":"perform""#, r#""name":"other""#)
            .replace(r#""name":"post""#, r#""name":"other""#);
        assert!(altered == history || replay(&altered).await.is_err(), "{}", file.display());
    }
}

#[tokio::test]
async fn the_histories_of_this_version_replay() {
    let queue = Queue::new("");
    let workflow = "on_failure: stdout\nsession: session:desk\nsteps:
- id: race
  parallel: {wait: any, branches: [{id: slow, run: sleep 600}, {id: quick, run: echo 1}]}
- {id: nap, wait: {for: 100ms}}
- {id: review, approval: {expires: 1h, notify: stdout}}
- {id: news, wait: {event: news, timeout: 1h}}
- {id: send, stdin: $news.json, deliver: {to: stdout, unreviewed: true}}";
    let (_worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    machine.run("cron add --name w --every 1h --workflow w.lobster").ok();
    machine.run("cron run w --wait").exits(1);
    let gate = machine.json("approvals --json")["approvals"][0].clone();
    machine.run(&format!("approve {}", text(&gate["approvalId"]))).ok();
    machine.run(&format!("flow signal {} news --data 7", text(&gate["flowId"]))).ok();

    let config = Config::parse(&format!("temporal.address = '{}'", queue.address())).unwrap();
    let engine =
        Engine::new(Home::at(&machine.home()).unwrap(), config, Env::default(), Arc::new(SystemClock))
            .unwrap();
    for kind in ["flow", "ledger"] {
        for (number, [id, run_id]) in queue.runs(&format!("taskflow.{kind}")).iter().enumerate() {
            let exported =
                String::from_utf8(Box::pin(history::export(&engine, id, run_id)).await.unwrap()).unwrap();
            replay(&exported).await.unwrap();
            if std::env::var_os(RECORD).is_some() {
                fs::write(
                    stored().join(format!("{}-{kind}-{number}.json", env!("CARGO_PKG_VERSION"))),
                    exported,
                )
                .unwrap();
            }
        }
    }
}
