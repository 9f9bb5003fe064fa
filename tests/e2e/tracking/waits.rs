//! Flows that are parked on a time or an event.

use rustix::process::Signal;
use serde_json::json;

use super::{HELD, flow, flow_once, held, start, steps};
use crate::sandbox::Sandbox;

const LISTENER: &str = "
name: listener
steps:
  - {id: before, run: ./held && echo before >> ran.log}
  - {id: figures, wait: {event: figures-ready}}
  - {id: after, run: cat > got.json && echo after >> ran.log, stdin: $figures.json}";

fn listener() -> Sandbox {
    Sandbox::new().file("held", HELD).file("listener.lobster", LISTENER)
}

#[test]
fn a_signal_continues_a_parked_run_with_no_daemon() {
    let sandbox = listener().file("release", "");
    let id = start(&sandbox, "listener.lobster");
    sandbox.run(&format!("flow show {id}")).ok().prints("event: figures-ready").says("flow signal");

    assert_eq!(sandbox.json(&format!("flow signal {id} something-else --json"))["status"], "waiting");
    sandbox.run(&format!("flow signal {id} figures-ready --data '{{broken'")).exits(2).says("--data");
    sandbox.run(&format!("flow signal {id} figures-ready --data '{{\"quarter\":3}}'")).ok();

    assert_eq!(sandbox.read("got.json"), r#"{"quarter":3}"#);
    sandbox.run(&format!("flow signal {id} figures-ready")).exits(1).says("already ended");
}

#[test]
fn a_signal_that_comes_early_is_kept() {
    let sandbox = listener();
    let run = sandbox.spawn("run listener.lobster");
    held(&sandbox);
    sandbox.run("flow signal workflow:listener figures-ready --data 7").ok();
    sandbox.write("release", "");

    run.wait().ok();
    assert_eq!(sandbox.read("got.json"), "7");
}

#[test]
fn a_detached_run_waits_for_a_daemon_and_hears_a_signal_sent_between_two() {
    let sandbox = listener().file("release", "");
    let id = start(&sandbox, "listener.lobster --detach");
    sandbox.run(&format!("flow show {id}")).ok().prints("queued").says("taskflow serve");
    let daemon = sandbox.serve("");
    flow_once(&sandbox, &id, "waiting");
    daemon.stop(Signal::KILL);

    sandbox.run(&format!("flow signal {id} figures-ready --data 7")).ok();
    let _daemon = sandbox.serve("");

    flow_once(&sandbox, &id, "succeeded");
    assert_eq!((&*sandbox.read("got.json"), &*sandbox.read("ran.log")), ("7", "before\nafter\n"));
}

#[test]
fn a_timer_keeps_its_time_across_a_restart() {
    let workflow = "steps:
      - {id: before, run: echo before >> ran.log}
      - {id: pause, wait: {for: 7s}}
      - {id: after, run: echo after >> ran.log}";
    let sandbox = Sandbox::new().file("timer.lobster", workflow);
    let daemon = sandbox.serve("");
    let id = start(&sandbox, "timer.lobster --detach");
    let until = flow_once(&sandbox, &id, "waiting")["waitJson"]["until"].as_i64().unwrap();
    daemon.stop(Signal::KILL);

    let _daemon = sandbox.serve("");

    let ended = flow_once(&sandbox, &id, "succeeded");
    assert!(ended["tasks"][2]["startedAt"].as_i64().unwrap() >= until);
    assert_eq!(steps(&ended), ["before succeeded", "pause succeeded", "after succeeded"]);
    assert_eq!(sandbox.read("ran.log"), "before\nafter\n");
}

#[test]
fn the_daemon_ends_a_wait_for_an_event_that_never_comes() {
    let sandbox = Sandbox::new().file("a.lobster", "steps: [{id: a, wait: {event: never, timeout: 200ms}}]");
    let id = start(&sandbox, "a.lobster");
    let _daemon = sandbox.serve("");
    flow_once(&sandbox, &id, "failed");
    assert_eq!(flow(&sandbox, &id)["currentStep"], json!("a"));
    sandbox.run("flow list").ok().prints("timed out");
}
