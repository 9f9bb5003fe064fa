//! Generated workflows, crashed at every commit boundary.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::*;

const WORKFLOWS: u64 = 60;

struct Author {
    rng: Rng,
    ids: u32,
    children: BTreeMap<std::path::PathBuf, Arc<str>>,
}

impl Author {
    fn id(&mut self) -> String {
        self.ids += 1;
        format!("s{}", self.ids)
    }

    fn command(&mut self) -> Value {
        let mut step = match self.rng.u8(..12) {
            0 | 1 => json!({"run": "flaky", "retry": {"max": 2, "jitter": true}}),
            2 => json!({"run": "fail", "on_error": "continue"}),
            3 => json!({"run": "flaky"}),
            4 => json!({"run": "echo 0", "when": false}),
            _ => json!({"run": format!("echo {}", self.ids)}),
        };
        step["id"] = self.id().into();
        step["idempotent"] = self.rng.bool().into();
        step
    }

    fn commands(&mut self) -> Vec<Value> {
        (0..self.rng.u8(1..4)).map(|_| self.command()).collect()
    }

    fn workflow(&mut self, depth: u8) -> String {
        let list = self.id();
        let mut steps = vec![json!({"id": list, "run": "echo [1, 2, 3]"})];
        for _ in 0..self.rng.u8(1..5) {
            let mut step = match self.rng.u8(..8) {
                0 | 1 => json!({
                    "for_each": format!("${list}.json"),
                    "concurrency": self.rng.u8(1..4),
                    "retry": {"max": 4},
                    "steps": self.commands(),
                }),
                2 => {
                    json!({"parallel": {"wait": self.rng.choice(["all", "any"]), "branches": self.commands()}})
                }
                3 if depth < 2 => {
                    let (path, text) = (format!("/flows/{}.lobster", self.id()), self.workflow(depth + 1));
                    self.children.insert(path.clone().into(), text.into());
                    json!({"workflow": path, "retry": {"max": 2}})
                }
                4 => json!({"run": "echo 1", "approval": true}),
                5 => json!({"wait": self.rng.choice([json!({"for": "1h"}), json!({"event": "go"})])}),
                _ => self.command(),
            };
            step["id"] = self.id().into();
            steps.push(step);
        }
        json!({"steps": steps}).to_string()
    }
}

fn generated(seed: u64) -> World {
    let mut author = Author { rng: Rng::with_seed(seed), ids: 0, children: BTreeMap::new() };
    World::with(&author.workflow(0), |start| start.children = author.children)
}

impl World {
    /// Answers one open request. Which one depends only on `seed` and on how far the flow has come.
    fn advance(&mut self, seed: u64) -> Request {
        let mut rng = Rng::with_seed(seed ^ ((self.journal.len() as u64) << 32));
        let request = rng.choice(self.open.values()).expect("the flow waits for nothing").clone();
        self.oblige(&request.key);
        request
    }

    fn advance_to(mut self, commits: usize, seed: u64) -> Self {
        while self.conclusion.is_none() && self.journal.len() < commits {
            self.advance(seed);
        }
        self
    }
}

#[test]
fn a_crash_that_the_steps_survive_changes_nothing() {
    for seed in 0..WORKFLOWS {
        let undisturbed = generated(seed).advance_to(usize::MAX, seed);
        let mut world = generated(seed);
        while world.conclusion.is_none() {
            world.advance(seed);
            let open: Vec<_> = world.open.keys().cloned().collect();
            world.crash();
            assert_eq!(world.keys(), open, "seed {seed}");
        }
        assert_eq!(world.journal, undisturbed.journal, "seed {seed}");
        assert_eq!((world.conclusion, world.ran), (undisturbed.conclusion, undisturbed.ran), "seed {seed}");
    }
}

#[test]
fn a_crash_that_kills_the_steps_repeats_only_what_is_safe() {
    let mut holds = 0;
    for seed in 0..WORKFLOWS {
        for commits in 0..generated(seed).advance_to(usize::MAX, seed).journal.len() {
            let mut world = generated(seed).advance_to(commits, seed);
            world.crash();
            let finished = world.machine.progress().finished;
            let mut unsafe_to_repeat = interrupt_all_work(&mut world);
            holds += unsafe_to_repeat.len();
            while world.conclusion.is_none() {
                let Request { step, need, .. } = world.advance(seed);
                match need {
                    Need::Hold(_) => assert!(unsafe_to_repeat.remove(&step), "seed {seed}: {step} was held"),
                    Need::Perform(_) => {
                        assert!(!finished.contains_key(&step), "seed {seed}: {step} had finished");
                        assert!(!unsafe_to_repeat.contains(&step), "seed {seed}: {step} ran again unasked");
                    }
                    _ => {}
                }
            }
        }
    }
    assert!(holds > 100, "only {holds} unsafe steps were interrupted");
}

/// Gives the paths of the steps among them that are not idempotent.
fn interrupt_all_work(world: &mut World) -> BTreeSet<String> {
    let mut unsafe_to_repeat = BTreeSet::new();
    for Request { key, step, need } in world.open.clone().into_values() {
        if let Need::Perform(work) = need {
            world.report(&key, Outcome::Interrupted);
            unsafe_to_repeat.extend((!work.step.idempotent).then_some(step));
        }
    }
    unsafe_to_repeat
}
