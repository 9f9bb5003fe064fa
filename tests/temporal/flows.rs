//! The commands, from machines that share only the task queue.

use serde_json::json;
use taskflow_testkit::sandbox::{Sandbox, eventually};
use taskflow_testkit::{Client, Reply, Server, refused_address};

use crate::queue::{Queue, flow, flow_once, hook, kinds, receiver, tasks, text};

#[test]
fn a_briefing_is_started_on_one_machine_approved_on_another_and_sent_once() {
    let (queue, editors, readers) = (Queue::new(""), receiver(), receiver());
    let workflow = format!(
        "steps:
        - {{id: brief, workflow: child.lobster}}
        - {{id: review, stdin: $brief.stdout, approval: {{prompt: Send it?, required_approver: ada, notify: '{}'}}}}
        - {{id: send, stdin: $brief.stdout, deliver: '{}'}}",
        hook(&editors),
        hook(&readers)
    );
    let _worker = queue.worker("a");
    let author = queue
        .machine()
        .file("w.lobster", workflow)
        .file("child.lobster", "steps: [{id: a, run: echo Rates held}]");
    let id = text(&author.json("run w.lobster --json")["requiresApproval"]["approvalId"]).to_owned();
    drop(author);
    assert_eq!(editors.wait_for(1).json()["approvalId"], id);

    let editor = queue.machine();
    let daemon = editor.serve("");
    let token = editor.read("../state/token");
    Client::of(&daemon).bearing(token.trim()).get("/api/approvals").is(200).has(&id);
    assert_eq!(editor.json("approvals --json")["approvals"][0]["approvalId"], id);
    editor.run(&format!("approve {id} --by bob")).exits(2).says("only ada may approve");
    editor.run(&format!("approve {id} --by ada")).ok();
    queue.machine().run(&format!("approve {id} --by ada")).exits(2).says("closed (approved)");

    let flow = flow(&queue.machine());
    assert_eq!(tasks(&flow), ["brief/a succeeded", "review succeeded", "send succeeded"]);
    assert_eq!(flow["approvals"][0]["decidedBy"], "ada");
    assert!(flow["deliveries"].as_array().unwrap().iter().any(|receipt| receipt["purpose"] == "result"));
    assert_eq!((editors.requests().len(), readers.requests().len()), (1, 1));
    assert!(readers.requests()[0].text().contains("Rates held"));
}

#[test]
fn timers_events_and_expiry() {
    let (queue, ops) = (Queue::new(""), receiver());
    let workflow = format!(
        "on_failure: '{}'\nsteps:
        - {{id: nap, wait: {{for: 200ms}}}}
        - {{id: first, wait: {{event: one}}}}
        - {{id: second, wait: {{event: two}}}}
        - {{id: both, run: 'echo $first.json $second.json > got'}}
        - {{id: review, approval: {{expires: 1s}}}}",
        hook(&ops)
    );
    let (_worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    assert_eq!(machine.json("run w.lobster --json")["status"], "waiting");
    machine.run("flow signal workflow:w two --data 2").ok();
    machine.run("flow signal workflow:w one --data 1").ok();
    assert_eq!(flow_once(&machine, "cancelled")["approvals"][0]["status"], "expired");
    assert_eq!(machine.read("got"), "1 2\n");
    assert!(ops.wait_for(1).text().contains("expired"));
}

#[test]
fn a_failure_alerts_once_and_its_retry_repeats_nothing_and_tells_of_recovery() {
    let (queue, ops) = (Queue::new(""), receiver());
    let workflow = format!(
        "on_failure: '{}'\nsteps:
        - {{id: big, run: 'echo ran >> log; seq 40000'}}
        - {{id: flaky, stdin: $big.stdout, run: 'test -e mended && tail -1'}}",
        hook(&ops)
    );
    let (worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    machine.run("run w.lobster").exits(1);
    machine.run("run w.lobster").exits(1);
    let failed = text(&flow(&machine)["flowId"]).to_owned();
    ops.wait_for(1);
    worker.process.stop(rustix::process::Signal::TERM).ok();

    let _worker = queue.worker("b");
    machine.write("mended", "");
    assert_eq!(machine.json(&format!("flow retry {failed} --json"))["output"], json!([40000]));
    queue.machine().run(&format!("flow retry {failed}")).exits(1).says("already retried");
    assert!(ops.wait_for(2).text().contains("recover"), "{:?}", kinds(&ops));
    assert_eq!((machine.read("log").as_str(), ops.requests().len()), ("ran\nran\n", 2));
}

#[test]
fn a_refused_delivery_blocks_and_its_retry_skips_the_destination_that_has_it() {
    let (queue, glad, fussy) =
        (Queue::new(""), receiver(), Server::scripted([Reply::status(403), Reply::ok("")]));
    let workflow =
        format!("steps: [{{id: send, stdin: News, deliver: ['{}', '{}']}}]", hook(&glad), hook(&fussy));
    let (worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    assert_eq!(machine.run("run w.lobster --json").exits(1).json()["error"]["type"], "blocked");
    drop(worker);

    let _worker = queue.worker("b");
    queue.machine().run("tasks retry workflow:w").ok();
    assert_eq!(flow(&machine)["status"], "succeeded");
    assert_eq!((glad.requests().len(), fussy.requests().len()), (1, 2));
}

#[test]
fn cancelling_stops_the_step_and_terminating_fails_the_flow() {
    let queue = Queue::new("");
    let workflow = "steps: [{id: long, run: 'touch begun; sleep 600'}, {id: next, run: touch next}]";
    let (_worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    let run = machine.spawn("run w.lobster");
    eventually("the step", || machine.path("begun").exists().then_some(()));
    queue.machine().run("flow cancel workflow:w").ok();
    run.wait();
    assert_eq!(tasks(&flow_once(&machine, "cancelled")), ["long cancelled"]);

    machine.run("run w.lobster --detach").ok();
    let id = text(&flow_once(&machine, "running")["flowId"]).to_owned();
    queue.temporal(&format!("workflow terminate --workflow-id {id}"));
    assert_eq!(tasks(&flow_once(&machine, "failed")), ["long lost"]);
    assert!(!machine.path("next").exists());
}

#[test]
fn a_pipeline_in_a_command_stays_on_its_worker_with_the_steps_environment() {
    let (queue, gateway) =
        (Queue::new(""), Server::scripted([Reply::json(&json!({"ok": true, "result": 4}))]));
    let step = json!({"id": "a", "env": {"OPENCLAW_URL": gateway.url("")}, "run": "openclaw.invoke --tool t --action a"});
    let (_worker, machine) =
        (queue.worker("a"), queue.machine().file("w.lobster", format!("steps: [{step}]")));
    assert_eq!(machine.json("run w.lobster --json")["output"], json!([4]));
    assert_eq!(queue.runs("taskflow.flow").len(), 1);
}

#[test]
fn a_flow_waits_for_a_worker() {
    let queue = Queue::new("");
    let machine = queue.machine().file("w.lobster", "steps: [{id: a, run: echo $WORKER}]");
    machine.run("status").exits(1).prints("taskflow worker");
    let run = machine.spawn("run w.lobster");
    run.wait_for_log("no worker answers");
    let _worker = queue.worker("latecomer");
    run.wait().ok().prints("latecomer");
}

#[test]
fn what_needs_one_machine_is_refused_by_name() {
    let queue = Queue::new("");
    let (_worker, machine) = (queue.worker("a"), queue.machine());
    for (step, name) in [
        ("collect: [{git: .}]", "`git`"),
        ("collect: [{files: '*.md'}]", "`files`"),
        ("stdin: News, deliver: 'file:out.md'", "`file:`"),
        ("pipeline: state.get cursor", "`state.get`"),
        ("stdin: News, deliver: $to.json", "`file:`"),
    ] {
        machine.write(
            "w.lobster",
            format!(r#"steps: [{{id: to, run: 'echo \"file:out.md\"'}}, {{id: a, {step}}}]"#),
        );
        machine.run("run w.lobster").exits(1).says(name).says("`shared`");
    }
    assert_eq!(machine.json("flow list --json")["flows"].as_array().unwrap().len(), 1);
    for command in ["tasks spawn -- true", "tasks maintenance", "backup copy.sqlite"] {
        machine.run(command).exits(1).says("has no meaning on Temporal");
    }
}

#[test]
fn a_bad_setting_names_its_cause_and_nothing_runs() {
    let address = refused_address();
    for (settings, cause) in [
        (format!("address = '{address}'"), "cannot reach Temporal"),
        (format!("address = 'http://{address}'"), "HOST:PORT"),
        (format!("address = '{address}'\napi_key = {{env = 'NO_SUCH_KEY'}}"), "NO_SUCH_KEY is not set"),
        (format!("address = '{address}'\ncertificate = 'me.pem'"), "both `certificate` and `key`"),
        (format!("address = '{address}'\nshared = 'relative'"), "absolute path"),
    ] {
        let machine = Sandbox::new()
            .config(format!("[temporal]\n{settings}"))
            .file("w.lobster", "steps: [{id: a, run: touch ran}]");
        machine.run("run w.lobster").exits(1).says(cause);
        assert!(!machine.path("ran").exists());
    }
    let queue = Queue::new("namespace = 'unheard-of'");
    queue.machine().run("worker").exits(1).says("unheard-of");
}
