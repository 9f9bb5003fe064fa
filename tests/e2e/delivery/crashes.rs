//! taskflow dies at every point of a send to two destinations. No reader gets the briefing twice, or misses it
//! unreported.
//!
//! The points are of two kinds: inside each commit, and while each request is in flight.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};
use std::thread;

use taskflow_testkit::{Latch, Reply, Server};

use super::{bodies, flow, receipts, sending_to, text};
use crate::sandbox::{Running, Sandbox, binary};

/// What a receiver does with a request. After its script, it accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Act {
    Accept,
    /// Answers 503.
    Fail,
    /// Answers 403.
    Refuse,
    /// Closes the connection, having shown the message or not.
    Drop {
        shown: bool,
    },
    /// Answers nothing until taskflow is dead.
    Stall {
        shown: bool,
    },
}

struct Reader {
    name: &'static str,
    server: Server,
    deduplicates: bool,
    /// The idempotency key of each message that was shown.
    shown: Arc<Mutex<Vec<String>>>,
}

impl Reader {
    fn start(
        name: &'static str,
        script: &[Act],
        deduplicates: bool,
        stalled: Sender<()>,
        dead: Latch,
    ) -> Self {
        let shown = Arc::<Mutex<Vec<String>>>::default();
        let (script, seen) = (Mutex::new(VecDeque::from(script.to_vec())), Arc::clone(&shown));
        let server = Server::start(move |request| {
            let act = script.lock().unwrap().pop_front().unwrap_or(Act::Accept);
            if matches!(act, Act::Accept | Act::Drop { shown: true } | Act::Stall { shown: true }) {
                seen.lock().unwrap().push(request.header("idempotency-key").unwrap().to_owned());
            }
            match act {
                Act::Accept => Reply::ok(""),
                Act::Fail => Reply::status(503),
                Act::Refuse => Reply::status(403),
                Act::Drop { .. } => Reply::hang_up(),
                Act::Stall { .. } => {
                    let _ = stalled.send(());
                    Reply::hang_up().held_by(&dead)
                }
            }
        });
        Self { name, server, deduplicates, shown }
    }

    fn copies(&self) -> usize {
        let shown = self.shown.lock().unwrap();
        if self.deduplicates { shown.iter().collect::<HashSet<_>>().len() } else { shown.len() }
    }
}

struct Trial {
    sandbox: Sandbox,
    ops: Server,
    readers: [Reader; 2],
    stalled: mpsc::Receiver<()>,
    dead: Latch,
}

impl Trial {
    /// The second receiver de-duplicates, and the first does not.
    fn new(first: &[Act], second: &[Act]) -> Self {
        let (dead, (stall, stalled)) = (Latch::default(), mpsc::channel());
        let readers = [
            Reader::start("plain", first, false, stall.clone(), dead.clone()),
            Reader::start("careful", second, true, stall, dead.clone()),
        ];
        let table = |Reader { name, server, deduplicates, .. }: &Reader| {
            format!(
                "[destinations.{name}]\nto = 'webhook:{}'\ndeduplicates = {deduplicates}\n",
                server.url("/")
            )
        };
        let (sandbox, ops) = sending_to(&["plain", "careful"]);
        let sandbox = sandbox.config(readers.iter().map(table).collect::<String>());
        // The briefing is an argument, so that no other process is at work when this one dies.
        let workflow = sandbox.read("brief.lobster").replace("- {id: brief, run: cat brief.json}\n", "");
        sandbox.write("brief.lobster", workflow.replace("$brief.json", "Rates held"));
        Self { sandbox, ops, readers, stalled, dead }
    }

    /// Has a new process go on, and checks the promise. Returns the status of each delivery.
    fn recover(&self, point: &str) -> Vec<String> {
        self.dead.release();
        let Self { sandbox, ops, readers, .. } = self;
        if sandbox.run("flow show workflow:brief").code != Some(0) {
            assert!(
                readers.iter().all(|reader| reader.server.requests().is_empty()),
                "{point}: sent off the record"
            );
            return Vec::new();
        }
        sandbox.run("flow retry workflow:brief");
        let (receipts, alerts) = (receipts(sandbox), bodies(ops));
        let mut statuses = Vec::new();
        for reader in readers {
            let receipt = receipts.iter().find(|receipt| receipt["destination"] == reader.name).unwrap();
            assert!(reader.copies() <= 1, "{point}: {} got it twice", reader.name);
            if receipt["status"] == "delivered" {
                assert_eq!(reader.copies(), 1, "{point}: {receipt}");
            } else {
                let names_it = |alert: &serde_json::Value| alert["cause"].to_string().contains(reader.name);
                assert!(alerts.iter().any(names_it), "{point}: {receipt} is not in {alerts:?}");
                assert_eq!(flow(sandbox)["status"], "blocked", "{point}");
            }
            statuses.push(text(&receipt["status"]).to_owned());
        }
        statuses
    }
}

#[test]
fn killed_while_each_request_is_in_flight() {
    let stalls = [true, false].map(|shown| Act::Stall { shown });
    let others = [Act::Accept, Act::Fail, Act::Refuse, Act::Drop { shown: true }, Act::Drop { shown: false }];
    let trial = |first: &[Act], second: &[Act]| {
        let trial = Trial::new(first, second);
        let running = trial.sandbox.spawn("run brief.lobster");
        trial.stalled.recv().unwrap();
        drop(running);
        let statuses = trial.recover(&format!("{first:?} and {second:?}"));
        if matches!(first.last(), Some(Act::Stall { .. })) {
            assert_eq!(statuses[0], "unknown");
        }
        if second != [Act::Refuse] {
            assert_eq!(statuses[1], "delivered");
        }
    };
    thread::scope(|scope| {
        for stall in stalls {
            for other in others.into_iter().chain(stalls) {
                scope.spawn(move || {
                    trial(&[stall], &[other]);
                    trial(&[other], &[stall]);
                    trial(&[Act::Fail, stall], &[other]);
                    trial(&[other], &[Act::Drop { shown: true }, stall]);
                });
            }
        }
    });
}

/// Every commit adds at least a page to the write-ahead log. A limit on the size of files, raised a page at a
/// time, therefore has the system kill the process inside each commit in turn.
fn kill_in_each_commit(first: &[Act], second: &[Act]) -> BTreeSet<Vec<String>> {
    const BLOCKS_A_PAGE: usize = 8;
    const LANES: usize = 8;
    let outcomes = Mutex::new(BTreeSet::new());
    let survives = |pages: usize| {
        let trial = Trial::new(first, second);
        trial.sandbox.run("approvals").ok();
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        rusqlite::Connection::open(trial.sandbox.home().join("state.sqlite"))
            .unwrap()
            .execute_batch(checkpoint)
            .unwrap();
        let script =
            format!("ulimit -c 0; ulimit -f {}; exec \"$0\" run brief.lobster", pages * BLOCKS_A_PAGE);
        let ran = Running::start(trial.sandbox.program("/bin/sh").arg("-c").arg(script).arg(binary())).wait();
        let statuses = trial.recover(&format!("page {pages}"));
        outcomes.lock().unwrap().insert(statuses);
        ran.code.is_some()
    };
    thread::scope(|scope| {
        for lane in 0..LANES {
            scope.spawn(move || (lane..1000).step_by(LANES).find(|pages| survives(*pages)).unwrap());
        }
    });
    outcomes.into_inner().unwrap()
}

fn has(outcomes: &BTreeSet<Vec<String>>, statuses: [&str; 2]) -> bool {
    outcomes.iter().any(|outcome| *outcome == statuses)
}

#[test]
fn killed_in_each_commit_while_receivers_fail_and_then_accept() {
    let outcomes = kill_in_each_commit(&[Act::Fail], &[Act::Drop { shown: true }]);
    assert!(has(&outcomes, ["delivered"; 2]) && has(&outcomes, ["unknown", "delivered"]), "{outcomes:?}");
}

#[test]
fn killed_in_each_commit_of_a_send_that_ends_in_an_alert() {
    let outcomes = kill_in_each_commit(&[Act::Drop { shown: false }], &[Act::Accept]);
    assert!(has(&outcomes, ["unknown", "delivered"]) && !has(&outcomes, ["delivered"; 2]), "{outcomes:?}");
}
