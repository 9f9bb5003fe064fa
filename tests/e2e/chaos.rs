//! Killing taskflow at random moments. `CHAOS_ROUNDS` sets how many flows each test puts through that.

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::processes::flow;
use crate::sandbox::{Running, Sandbox, eventually};

const WORKFLOW: &str = r#"
steps:
  - {id: list, run: "./step list $PPID; echo [1, 2, 3]"}
  - {id: big, run: ./step big $PPID; seq 30000}
  - id: both
    parallel:
      branches:
        - {id: left, run: ./step left $PPID; wc -l, stdin: $big.stdout}
        - {id: right, run: ./step right $PPID; sleep 0.02; echo 7}
  - {id: review, approval: Go on?}
  - id: each
    for_each: $list.json
    concurrency: 2
    steps: [{id: use, run: ./step item$index.json $PPID}]
  - {id: pause, wait: {for: 10ms}}
  - {id: child, workflow: child.lobster}
  - {id: total, run: ./step total $PPID; echo $left.json $right.json $child.json > result}
"#;
const CHILD: &str = "steps: [{id: inner, run: ./step inner $PPID; echo 9}]";
const STEP: &str = "#!/bin/sh\necho $2 >> supervisors\necho $1 >> ran.log\n";
const STEPS: [&str; 9] = ["big", "inner", "item0", "item1", "item2", "left", "list", "right", "total"];
const KILLS_A_ROUND: usize = 3;

struct Round {
    sandbox: Sandbox,
    random: Rng,
    kills_left: usize,
    /// The kills that met a process with its flow unfinished.
    hits: usize,
}

impl Round {
    /// Lets `taskflow` start a random number of steps and run a little longer, if a kill is left.
    fn wait_for_moment(&mut self) -> bool {
        let Some(left) = self.kills_left.checked_sub(1) else { return false };
        self.kills_left = left;
        let steps = self.ran().len() + self.random.usize(..4);
        // The process may stop short of that, at a gate.
        let give_up = Instant::now() + Duration::from_millis(300);
        while self.ran().len() < steps && Instant::now() < give_up {
            thread::sleep(Duration::from_micros(500));
        }
        let spread = if self.random.bool() { 3_000 } else { 30_000 };
        thread::sleep(Duration::from_micros(self.random.u64(..spread)));
        true
    }

    fn kill(&mut self, taskflow: Running) {
        let was_alive = taskflow.stop(Signal::KILL).code.is_none();
        self.hits += usize::from(was_alive && flow(&self.sandbox)["status"] != "succeeded");
    }

    /// Goes on with the flow as a person would, until it has succeeded. Says whether it was ever blocked.
    fn see_through(&mut self, kill_supervisors: bool) -> bool {
        let mut was_blocked = false;
        for _ in 0..20 {
            let flow = flow(&self.sandbox);
            was_blocked |= flow["status"] == "blocked";
            let line = match (flow["status"].as_str(), self.open_gate()) {
                (Some("succeeded"), _) => return was_blocked,
                (None, _) => "run flow.lobster".to_owned(),
                (_, Some(gate)) => format!("approve {gate}"),
                (Some("failed" | "cancelled" | "lost"), _) => panic!("{flow}"),
                _ => format!("flow retry {}", flow["flowId"].as_str().unwrap()),
            };
            let known = self.sandbox.read("supervisors");
            let taskflow = self.sandbox.spawn(&line);
            if !self.wait_for_moment() {
                taskflow.wait();
                continue;
            }
            if kill_supervisors && let Some(pid) = self.supervisor_since(&known) {
                // It may have just ended by itself.
                let _ = kill_process(pid, Signal::KILL);
            }
            self.kill(taskflow);
        }
        panic!("the flow does not end: {}", flow(&self.sandbox));
    }

    fn supervisor_since(&self, known: &str) -> Option<Pid> {
        let supervisors = self.sandbox.read("supervisors");
        Pid::from_raw(supervisors[known.len()..].strip_suffix('\n')?.lines().last()?.parse().ok()?)
    }

    fn open_gate(&self) -> Option<String> {
        self.sandbox.json("approvals --json")["approvals"][0]["approvalId"].as_str().map(Into::into)
    }

    fn ran(&self) -> Vec<String> {
        let mut ran: Vec<_> = self.sandbox.read("ran.log").lines().map(String::from).collect();
        ran.sort();
        ran
    }

    fn tasks(&self, status: &str) -> usize {
        self.sandbox.json(&format!("tasks list --status {status} --json"))["tasks"].as_array().unwrap().len()
    }
}

fn rounds(play: impl Fn(&mut Round)) {
    let count = std::env::var("CHAOS_ROUNDS").map_or(3, |count| count.parse().unwrap());
    let mut hits = 0;
    for _ in 0..count {
        let sandbox =
            Sandbox::new().file("flow.lobster", WORKFLOW).file("child.lobster", CHILD).file("step", STEP);
        let mut round = Round { sandbox, random: Rng::new(), kills_left: KILLS_A_ROUND, hits: 0 };
        play(&mut round);
        assert_eq!(round.sandbox.read("result"), "30000 7 9\n");
        assert_eq!(round.sandbox.json("flow list --json")["flows"].as_array().unwrap().len(), 1);
        assert_eq!(round.tasks("running"), 0);
        hits += round.hits;
    }
    println!("{}: {count} flows survived {hits} kills", thread::current().name().unwrap_or_default());
}

#[test]
fn each_step_of_a_foreground_run_runs_once() {
    rounds(|round| {
        assert!(!round.see_through(false), "the flow was blocked");
        assert_eq!(round.ran(), STEPS);
    });
}

#[test]
fn each_step_of_a_daemons_flow_runs_once() {
    rounds(|round| {
        round.sandbox.run("run flow.lobster --detach").ok();
        let approve =
            |round: &Round| round.open_gate().map(|gate| round.sandbox.run(&format!("approve {gate}")).ok());
        let mut daemon = round.sandbox.spawn("serve");
        while round.wait_for_moment() {
            round.kill(daemon);
            approve(round);
            daemon = round.sandbox.spawn("serve");
        }
        eventually("success", || {
            approve(round);
            (flow(&round.sandbox)["status"] == "succeeded").then_some(())
        });
        assert_eq!(round.ran(), STEPS);
    });
}

#[test]
fn a_step_is_repeated_only_if_it_was_lost_and_a_person_said_so() {
    rounds(|round| {
        let was_blocked = round.see_through(true);
        let mut ran = round.ran();
        let repeats = ran.len().saturating_sub(STEPS.len());
        assert!(repeats <= if was_blocked { round.tasks("lost") } else { 0 }, "{ran:?}");
        ran.dedup();
        assert_eq!(ran, STEPS);
    });
}
