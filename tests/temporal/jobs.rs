//! Jobs, as Temporal Schedules.

use serde_json::{Value, json};
use taskflow_testkit::sandbox::{Sandbox, eventually};

use crate::queue::{Queue, hook, receiver, text};

fn runs(machine: &Sandbox) -> Vec<Value> {
    machine.json("cron runs w --json")["entries"].as_array().unwrap().clone()
}

fn run_that_is(machine: &Sandbox, state: &str) -> Value {
    eventually(state, || runs(machine).into_iter().find(|run| run["state"] == state))
}

/// The Temporal Schedules of the queue.
fn schedules(queue: &Queue) -> Vec<String> {
    let listed = queue.temporal("schedule list --output json").json();
    let ids =
        listed.as_array().into_iter().flatten().map(|schedule| text(&schedule["scheduleId"]).to_owned());
    ids.filter(|id| id.starts_with(&format!("{}/", queue.name))).collect()
}

#[test]
fn a_schedule_runs_each_slot_once_on_a_worker_that_has_no_files() {
    let (queue, readers) = (Queue::new(""), receiver());
    let workflow = format!(
        "steps: [{{id: brief, workflow: child.lobster}}, {{id: send, stdin: $brief.stdout, deliver: '{}'}}]",
        hook(&readers)
    );
    let _workers = [queue.worker("a"), queue.worker("b")];
    let author = queue
        .machine()
        .file("w.lobster", workflow)
        .file("child.lobster", "steps: [{id: a, run: echo $TASKFLOW_SLOT}]");
    author.run("cron add --name w --every 8s --workflow w.lobster").ok();
    drop(author);
    readers.wait_for(2);

    let machine = queue.machine();
    assert_eq!(schedules(&queue).len(), 1);
    machine.run("cron disable w").ok();
    let ended = eventually("the runs to end", || {
        Some(runs(&machine)).filter(|runs| runs.iter().all(|run| run["action"] == "finished"))
    });
    let delivered = ended.iter().filter(|run| run["deliveryStatus"] == "delivered").count();
    let mut sent: Vec<_> =
        readers.requests().iter().map(|request| request.json()["text"].to_string()).collect();
    sent.dedup();
    assert_eq!((sent.len(), readers.requests().len()), (delivered, delivered));
    eventually("the Schedule to go", || schedules(&queue).is_empty().then_some(()));
}

#[test]
fn a_time_that_the_clock_change_skips_is_in_the_schedule() {
    let queue = Queue::new("");
    let (_worker, machine) =
        (queue.worker("a"), queue.machine().file("w.lobster", "steps: [{id: a, run: 'true'}]"));
    // 02:30 on the second Sunday of March, which New York never has.
    let timing = "--cron '30 2 * 3 0#2' --tz America/New_York";
    machine.run(&format!("cron add --name w {timing} --workflow w.lobster")).ok();
    let id = eventually("the Schedule", || schedules(&queue).pop());
    let theirs = queue.temporal(&format!("schedule describe --output json --schedule-id {id}")).json();
    let instants = |times: &Value| -> Vec<jiff::Timestamp> {
        times.as_array().unwrap().iter().take(3).map(|time| text(time).parse().unwrap()).collect()
    };
    let ours = machine.json(&format!("cron next {timing} --count 3 --json"));
    assert_eq!(instants(&theirs["info"]["futureActionTimes"]), instants(&ours));
}

#[test]
fn overlap_skips_or_replaces_as_on_one_machine() {
    let queue = Queue::new("");
    let (_worker, machine) =
        (queue.worker("a"), queue.machine().file("w.lobster", "steps: [{id: a, run: sleep 600}]"));
    machine.run("cron add --name w --every 2s --workflow w.lobster").ok();
    assert_eq!(run_that_is(&machine, "skipped")["error"], "the previous run was still going");
    machine.run("cron edit w --overlap replace").ok();
    assert_eq!(run_that_is(&machine, "cancelled")["error"], "a later slot replaced it");
    machine.run("cron rm w").ok();
    assert_eq!(queue.machine().json("cron list --all --json")["jobs"], json!([]));
}

#[test]
fn slots_that_pass_with_no_worker_are_missed_and_told_of() {
    let (queue, ops) = (Queue::new(""), receiver());
    let workflow = format!("on_failure: '{}'\nsteps: [{{id: a, run: 'true'}}]", hook(&ops));
    let (worker, machine) = (queue.worker("a"), queue.machine().file("w.lobster", workflow));
    machine.run("cron add --name w --every 2s --workflow w.lobster").ok();
    let id = eventually("the Schedule", || schedules(&queue).pop());
    worker.process.stop(rustix::process::Signal::TERM).ok();
    let waiting = format!(
        "workflow count --output json --query \"TemporalScheduledById = '{id}' AND ExecutionStatus = 'Running'\""
    );
    eventually("slots to pass", || {
        (queue.temporal(&waiting).json()["count"].as_str()?.parse::<u32>().ok()? >= 3).then_some(())
    });

    let _worker = queue.worker("b");
    run_that_is(&machine, "missed");
    assert!(ops.wait_for(1).text().contains("did not run"));
}

#[test]
fn a_served_folder_declares_its_jobs_and_leaves_those_of_others() {
    let queue = Queue::new("");
    let scheduled =
        |step: &str| format!("schedule: {{cron: '0 7 1 1 *', tz: UTC}}\nsteps: [{{id: a, {step}}}]");
    let (_worker, machine) =
        (queue.worker("a"), queue.machine().file("w.lobster", scheduled("run: echo Rates held")));
    machine.write("local.lobster", scheduled("collect: [{git: .}]"));
    let daemon = machine.serve(".");
    daemon.wait_for_log("`git` depends on one machine's files");
    drop(daemon);

    let other = queue.machine();
    let _daemon = other.serve(".");
    assert_eq!(other.json("cron list --json")["jobs"].as_array().unwrap().len(), 1);
    other.run("cron run w --wait").ok().prints("Rates held");
}

#[test]
fn a_job_that_cannot_run_here_is_refused_by_name() {
    let queue = Queue::new("");
    let (_worker, machine) =
        (queue.worker("a"), queue.machine().file("w.lobster", "steps: [{id: a, run: 'true'}]"));
    machine
        .run("cron add --name Tidy --every 1h --command true")
        .exits(1)
        .says("Tidy: on Temporal a job runs a workflow");
    machine
        .run("cron add --name Rapid --every 500ms --workflow w.lobster")
        .exits(1)
        .says("Rapid: on Temporal `every`");
    assert_eq!(machine.json("cron list --all --json")["jobs"], json!([]));
}
