//! What one run leaves for the next, on whichever worker that is.

use jiff::Timestamp;
use serde_json::json;
use taskflow_testkit::Server;
use taskflow_testkit::sandbox::Sandbox;

use crate::queue::{Queue, hook, receiver, text};

const RATES: &str = "The central bank holds rates steady";
const OIL: &str = "Crude oil falls on weak demand";

fn author(queue: &Queue, readers: &Server) -> Sandbox {
    let workflow = format!(
        "session: session:markets\nsteps:
        - {{id: items, run: 'echo \"$TASKFLOW_SESSION_JSON\" > memory.json; cat items.json'}}
        - {{id: fresh, stdin: $items.json, provenance: {{new_only: true}}}}
        - {{id: brief, stdin: $fresh.json, summarize: {{prompt: What moved markets?}}}}
        - {{id: review, stdin: $brief.json, approval: required}}
        - {{id: send, stdin: $brief.json, deliver: '{}'}}",
        hook(readers)
    );
    queue.machine().file("w.lobster", workflow)
}

fn publish(machine: &Sandbox, titles: &[&str]) {
    let item = |title: &&str| {
        let url = format!("https://news.example/{}", title.replace(' ', "-"));
        let content = format!("{title}, according to officials who spoke on Monday.");
        json!({"sourceUrl": url, "retrievedAt": Timestamp::now(), "asOf": "2026-03-02", "title": title, "content": content})
    };
    machine.write("items.json", json!(titles.iter().map(item).collect::<Vec<_>>()).to_string());
}

#[test]
fn a_session_outlives_its_workers() {
    let (queue, readers) = (Queue::new(""), receiver());
    let (first, machine) = (queue.worker("a"), author(&queue, &readers));
    queue.machine().run("sessions note markets Readers are bond traders.").ok();
    publish(&machine, &[RATES]);
    machine.run("run w.lobster --yes").ok();
    drop(first);

    let _second = queue.worker("b");
    publish(&machine, &[RATES, OIL]);
    machine.run("run w.lobster --yes").ok();
    let memory = machine.read("memory.json");
    assert!(memory.contains("Readers are bond traders.") && memory.contains(RATES), "{memory}");
    machine.run("run w.lobster --yes").ok();
    let [_, second] = &readers.requests()[..] else { panic!("{:?}", readers.requests()) };
    assert!(second.text().contains(OIL) && !second.text().contains(RATES));
    let session = queue.machine().json("sessions show markets --json");
    assert_eq!((&session["runs"], &session["alreadyDelivered"]), (&json!(2), &json!([OIL, RATES])));

    queue.machine().run("sessions reset markets").ok();
    assert_eq!(machine.json("sessions list --json")["sessions"], json!([]));
}

#[test]
fn of_runs_that_are_approved_together_one_sends_the_story() {
    let (queue, readers) = (Queue::new(""), receiver());
    let (_workers, machine) = ([queue.worker("a"), queue.worker("b")], author(&queue, &readers));
    publish(&machine, &[RATES]);
    let gates =
        [(); 4].map(|()| machine.json("run w.lobster --json")["requiresApproval"]["approvalId"].clone());
    let approvals = gates.map(|id| machine.spawn(&format!("approve {}", text(&id))));
    let succeeded =
        approvals.map(|approval| approval.wait().code).iter().filter(|code| **code == Some(0)).count();
    assert_eq!((succeeded, readers.requests().len()), (1, 1));
}

#[test]
fn a_session_keeps_every_change_as_it_continues_as_new() {
    let queue = Queue::new("");
    let (_worker, machine) = (queue.worker("a"), queue.machine());
    for round in 0..10 {
        let notes =
            [1, 2, 3].map(|writer| machine.spawn(&format!("sessions note desk Note {round}.{writer}")));
        for note in notes {
            note.wait().ok();
        }
    }
    assert_eq!(queue.machine().json("sessions show desk --json")["notes"].as_array().unwrap().len(), 30);
    assert!(queue.runs("taskflow.ledger").len() >= 2);
}
