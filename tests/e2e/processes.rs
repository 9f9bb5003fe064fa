//! Shell steps: what they are given, what is kept of them, and how they are stopped.

use std::fs;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, eventually};

/// A command that never ends, with a descendant that ignores requests to stop.
const STUBBORN: &str = "sh -c 'trap \"\" TERM INT; echo $$ > pid; exec sleep 600' & wait";

fn with_step(step: &Value) -> Sandbox {
    let mut step = step.clone();
    step["id"] = "only".into();
    let after = json!({"id": "after", "run": "echo after > after.log"});
    Sandbox::new().file("flow.json", json!({"steps": [step, after]}).to_string())
}

/// The process whose id a step writes to `file`, once it has.
pub fn announced(sandbox: &Sandbox, file: &str) -> Pid {
    eventually(file, || Pid::from_raw(sandbox.read(file).strip_suffix('\n')?.parse().ok()?))
}

pub fn wait_until_dead(pid: Pid) {
    // In a container, nothing may reap an orphan.
    let is_zombie =
        || fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| stat.contains(") Z "));
    eventually("a process to die", || (test_kill_process(pid).is_err() || is_zombie()).then_some(()));
}

/// The newest flow.
pub fn flow(sandbox: &Sandbox) -> Value {
    sandbox.json("flow list --json")["flows"][0].clone()
}

pub fn flow_id(sandbox: &Sandbox) -> String {
    flow(sandbox)["flowId"].as_str().unwrap().into()
}

fn log_of(sandbox: &Sandbox, step: &str) -> String {
    let tasks = sandbox.json("tasks list --json");
    let task = tasks["tasks"].as_array().unwrap().iter().find(|task| task["label"] == step).unwrap();
    sandbox.run(&format!("tasks logs {}", task["taskId"].as_str().unwrap())).ok().stdout
}

#[test]
fn a_failure_names_the_step_the_status_and_the_last_words() {
    for (step, words) in [
        (
            json!({"run": "echo fine; echo no route >&2; exit 3"}),
            "the command exited with status 3: no route",
        ),
        (json!({"run": "echo quota used up; false"}), "the command exited with status 1: quota used up"),
        (json!({"run": "no-such-program"}), "check PATH"),
        (json!({"run": "kill -SEGV $$"}), "the command was killed by signal 11"),
        (json!({"run": "ls", "cwd": "gone"}), "gone: No such file or directory"),
        (json!({"run": "yes", "env": {"LOBSTER_MAX_OUTPUT_BYTES": 1000}}), "raise LOBSTER_MAX_OUTPUT_BYTES"),
    ] {
        with_step(&step).run("run flow.json").exits(1).says("`only`").says(words);
    }
}

#[test]
fn what_a_step_printed_is_in_its_log() {
    let workflow = "steps: [{id: quiet, run: echo result}, {id: noisy, run: echo result; echo remark >&2}]";
    let sandbox = Sandbox::new().file("flow.lobster", workflow);
    sandbox.run("run flow.lobster").ok();
    assert_eq!(log_of(&sandbox, "quiet"), "result\n");
    let noisy = log_of(&sandbox, "noisy");
    assert!(noisy.contains("result\n") && noisy.contains("remark\n"), "{noisy}");
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let sandbox = with_step(&json!({"run": STUBBORN, "timeout_ms": 1500}));
    sandbox.run("run flow.json").exits(1).says("timed out");
    wait_until_dead(announced(&sandbox, "pid"));
    assert_eq!(sandbox.json("tasks list --json")["tasks"][0]["status"], "timed_out");
}

#[test]
fn ctrl_c_cancels_the_flow_and_ends_the_whole_process_group() {
    let sandbox = with_step(&json!({"run": STUBBORN}));
    let run = sandbox.spawn("run flow.json");
    let descendant = announced(&sandbox, "pid");
    run.stop(Signal::INT).exits(130).says("Cancelled flow");
    wait_until_dead(descendant);
    assert_eq!((&flow(&sandbox)["status"], &*sandbox.read("after.log")), (&json!("cancelled"), ""));
}

#[test]
fn cancel_ends_the_whole_process_group_whether_or_not_its_driver_lives() {
    for kill_driver in [false, true] {
        let sandbox = with_step(&json!({"run": STUBBORN}));
        let run = sandbox.spawn("run flow.json");
        let descendant = announced(&sandbox, "pid");
        if kill_driver {
            run.signal(Signal::KILL);
        }
        sandbox.run(&format!("flow cancel {}", flow_id(&sandbox))).ok();
        run.wait();
        wait_until_dead(descendant);
        assert_eq!((&flow(&sandbox)["status"], &*sandbox.read("after.log")), (&json!("cancelled"), ""));
    }
}

#[test]
fn a_stray_descendant_that_holds_the_output_open_delays_neither_timeout_nor_cancel() {
    // Job control gives the stray a process group of its own, out of the step's reach.
    let stray = "bash -c 'set -m; sleep 600 & echo $! > pid'";
    let sandbox = with_step(&json!({"run": stray, "timeout_ms": 1500}));
    sandbox.run("run flow.json").exits(1).says("timed out");
    kill_process(announced(&sandbox, "pid"), Signal::KILL).unwrap();

    let sandbox = with_step(&json!({"run": stray}));
    let run = sandbox.spawn("run flow.json");
    let stray = announced(&sandbox, "pid");
    run.stop(Signal::TERM).exits(143);
    kill_process(stray, Signal::KILL).unwrap();
}

#[test]
fn values_stay_data_in_every_quoting_context() {
    const WORKFLOW: &str = r#"
args: {v: {required: true}}
steps:
  - {id: echo, run: 'printf %s "${v}"'}
  - id: use
    run: |
      printf '%s|' ${v} '${v}' "$echo.stdout" "$(printf %s '$echo.stdout')"
      cat <<END
      $echo.stdout
      END
"#;
    let sandbox = Sandbox::new().file("flow.lobster", WORKFLOW);
    for value in
        ["it's \"so\"; touch ran", "$(touch ran) `touch ran` $HOME ${v} *", "a\nEND\ntouch ran\n\\ é 🦞"]
    {
        let args = shlex::try_quote(&json!({"v": value}).to_string()).unwrap().into_owned();
        let output = sandbox.json(&format!("run flow.lobster --args-json {args}"));
        assert_eq!(output, json!([format!("{}{value}\n", format!("{value}|").repeat(4))]));
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_value_is_refused_where_the_shell_would_run_it() {
    let workflow = "steps: [{id: fetch, run: echo touch ran}, {id: use, run: eval $fetch.stdout}]";
    let sandbox = Sandbox::new().file("flow.lobster", workflow);
    sandbox.run("run flow.lobster").exits(1).says("env:");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn secrets_reach_the_step_but_no_log_or_error() {
    const WORKFLOW: &str = "
secrets: [INHERITED, DERIVED]
steps:
  - {id: quiet, run: echo $INHERITED | tee seen}
  - {id: login, run: echo DEUSSI | tr A-Z a-z}
  - {id: noisy, run: echo $INHERITED $DERIVED; echo denied $INHERITED $DERIVED >&2; false, env: {DERIVED: $login.stdout}}
";
    let sandbox = Sandbox::new().file("flow.lobster", WORKFLOW).env("INHERITED", "open-sesame");
    let ran = sandbox.run("run flow.lobster").exits(1).says("denied *** ***");
    assert_eq!(sandbox.read("seen"), "open-sesame\n");
    let shown = sandbox.run(&format!("flow show {} --json", flow_id(&sandbox))).ok().stdout;
    for text in [ran.stdout, ran.stderr, shown, log_of(&sandbox, "quiet"), log_of(&sandbox, "noisy")] {
        assert!(!text.contains("open-sesame") && !text.contains("deussi"), "{text}");
    }
}

#[test]
fn a_large_output_crosses_a_gate_outside_the_database() {
    const WORKFLOW: &str = "
steps:
  - {id: big, run: seq 1 1000000}
  - {id: review, stdin: $big.stdout, approval: Go on?}
  - {id: count, stdin: $big.stdout, run: wc -l}
";
    let sandbox = Sandbox::new().file("flow.lobster", WORKFLOW);
    let gate = sandbox.json("run --mode tool flow.lobster")["requiresApproval"]["approvalId"].take();
    assert_eq!(
        sandbox.json(&format!("approve {} --json", gate.as_str().unwrap()))["output"],
        json!([1_000_000])
    );
    assert!(sandbox.home().join("state.sqlite").metadata().unwrap().len() < 2 << 20);
}
