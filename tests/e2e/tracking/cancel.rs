//! A cancel reaches whichever process runs the flow, and holds.

use rustix::process::Signal;

use super::{HELD, database, flow, flow_once, held, is_running, start, steps, text};
use crate::sandbox::Sandbox;

const SLOW: &str = "{name: slow, steps: [{id: first, run: ./held}, {id: second, run: touch sent}]}";

fn slow() -> Sandbox {
    Sandbox::new().file("held", HELD).file("slow.lobster", SLOW)
}

#[track_caller]
fn assert_stopped(sandbox: &Sandbox, pid: &str) {
    assert_eq!(steps(&flow_once(sandbox, "workflow:slow", "cancelled")), ["first cancelled"]);
    assert!(!is_running(sandbox, pid));
    assert!(!sandbox.path("sent").exists());
}

#[test]
fn it_stops_a_step_in_another_process() {
    let sandbox = slow();
    let run = sandbox.spawn("run slow.lobster");
    let pid = held(&sandbox);
    sandbox.run("tasks flow cancel workflow:slow").ok().says("Cancelled flow");
    run.wait().says("is cancelled");
    assert_stopped(&sandbox, &pid);
}

#[test]
fn cancelling_a_step_of_the_daemons_cancels_its_flow() {
    let sandbox = slow();
    let _daemon = sandbox.serve("");
    let id = start(&sandbox, "slow.lobster --detach");
    let pid = held(&sandbox);
    sandbox.run(&format!("tasks cancel {}", text(&flow(&sandbox, &id)["tasks"][0]["taskId"]))).ok();
    assert_stopped(&sandbox, &pid);
}

#[test]
fn it_stops_a_step_that_has_outlived_its_driver() {
    let sandbox = slow();
    let run = sandbox.spawn("run slow.lobster");
    let pid = held(&sandbox);
    drop(run);
    assert!(is_running(&sandbox, &pid));

    sandbox.run("flow cancel workflow:slow").ok();
    assert_stopped(&sandbox, &pid);
}

#[test]
fn a_cancel_that_a_frozen_daemon_never_heard_is_finished_by_the_next() {
    let sandbox = slow();
    let daemon = sandbox.serve("");
    let id = start(&sandbox, "slow.lobster --detach");
    let pid = held(&sandbox);
    // With the write lock held here, the daemon cannot be frozen while it holds it.
    let lock = database(&sandbox);
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    daemon.signal(Signal::STOP);
    drop(lock);

    sandbox.run(&format!("flow cancel {id}")).exits(1).says("takes no new work");
    sandbox.run("flow list").ok().prints("being cancelled");
    drop(daemon);
    let _daemon = sandbox.serve("");

    assert_stopped(&sandbox, &pid);
}

#[test]
fn nothing_reopens_a_cancelled_flow() {
    let sandbox =
        Sandbox::new().file("a.lobster", "steps: [{id: a, approval: true}, {id: b, run: touch sent}]");
    let id = start(&sandbox, "a.lobster");
    let approval = text(&flow(&sandbox, &id)["waitJson"]["approvalId"]);
    let revision = sandbox.json(&format!("flow cancel {id} --json"))["revision"].clone();

    assert_ne!(sandbox.run(&format!("approve {approval}")).code, Some(0));
    for command in [format!("flow retry {id}"), format!("flow signal {id} go"), format!("flow cancel {id}")] {
        sandbox.run(&command).exits(1).says("already ended as cancelled");
    }
    assert_eq!(flow(&sandbox, &id)["revision"], revision);
    assert!(!sandbox.path("sent").exists());
}
