//! Two workers, one of which is killed.

use rustix::process::Signal;
use taskflow_testkit::sandbox::{Running, Sandbox, eventually};
use taskflow_testkit::{Latch, Reply, Server};

use crate::queue::{Queue, Worker, flow, flow_once, hook, receiver, tasks, text};

/// Notes which worker runs it, and ends once the test says so.
const SLOW: &str = "echo $WORKER >> slow; until test -e go; do sleep 0.05; done; echo Rates held";

struct Scene {
    queue: Queue,
    workers: Vec<(String, Worker)>,
    machine: Sandbox,
}

impl Scene {
    /// A workflow of `steps`, the last of which is `brief`, and then a step that sends that to `readers`.
    fn new(steps: &str, readers: &Server) -> Self {
        let queue = Queue::new("lost_after = '6s'");
        let workflow =
            format!("steps:\n{steps}\n- {{id: send, stdin: $brief.stdout, deliver: '{}'}}", hook(readers));
        let workers = ["a", "b"].map(|name| (name.to_owned(), queue.worker(name))).into();
        Self { machine: queue.machine().file("w.lobster", workflow), workers, queue }
    }

    fn run(&self) -> Running {
        self.machine.spawn("run w.lobster --json")
    }

    fn kill(&mut self, name: &str) {
        let place = self.workers.iter().position(|(worker, _)| worker == name).unwrap();
        self.workers.remove(place).1.process.stop(Signal::KILL);
    }

    /// The worker that the first line of `file` names.
    fn named_in(&self, file: &str) -> String {
        eventually(file, || self.machine.read(file).split_once('\n').map(|(name, _)| name.to_owned()))
    }
}

#[test]
fn a_read_only_step_goes_to_the_other_worker() {
    let readers = receiver();
    let mut scene = Scene::new(&format!("- {{id: brief, idempotent: true, run: '{SLOW}'}}"), &readers);
    let run = scene.run();
    let victim = scene.named_in("slow");
    scene.kill(&victim);
    eventually("the other worker", || (scene.machine.read("slow").lines().count() == 2).then_some(()));
    scene.machine.write("go", "");
    run.wait().ok();
    assert_eq!(tasks(&flow(&scene.machine)), ["brief lost", "brief succeeded", "send succeeded"]);
    assert_eq!(readers.requests().len(), 1);
}

#[test]
fn either_worker_can_be_lost_at_a_gate() {
    for victim in ["a", "b"] {
        let readers = receiver();
        let mut scene = Scene::new(
            "- {id: brief, run: 'echo ran >> log; echo Rates held', approval: required}",
            &readers,
        );
        let gate = scene.run().wait().ok().json();
        scene.kill(victim);
        scene.machine.run(&format!("approve {}", text(&gate["requiresApproval"]["approvalId"]))).ok();
        assert_eq!((scene.machine.read("log").as_str(), readers.requests().len()), ("ran\n", 1));
    }
}

#[test]
fn either_worker_can_be_lost_between_steps() {
    for victim in ["a", "b"] {
        let readers = receiver();
        let steps = "- {id: first, run: echo first >> log}
- {id: between, wait: {event: go}}
- {id: brief, run: 'echo second >> log; echo Rates held'}";
        let mut scene = Scene::new(steps, &readers);
        scene.run().wait().ok();
        scene.kill(victim);
        scene.machine.run("flow signal workflow:w go").ok();
        flow_once(&scene.machine, "succeeded");
        assert_eq!((scene.machine.read("log").as_str(), readers.requests().len()), ("first\nsecond\n", 1));
    }
}

#[test]
fn an_unsafe_step_blocks_until_a_person_has_it_run_again() {
    let readers = receiver();
    let mut scene = Scene::new(&format!("- {{id: brief, run: '{SLOW}'}}"), &readers);
    let run = scene.run();
    let victim = scene.named_in("slow");
    scene.kill(&victim);
    assert_eq!(run.wait().exits(1).json()["error"]["type"], "blocked");
    assert_eq!((scene.machine.read("slow").lines().count(), readers.requests().len()), (1, 0));

    scene.machine.write("go", "");
    scene.machine.run("flow retry workflow:w").ok();
    assert_eq!((scene.machine.read("slow").lines().count(), readers.requests().len()), (2, 1));
}

#[test]
fn a_send_in_doubt_blocks_and_is_not_repeated() {
    let answer = Latch::default();
    let readers = Server::scripted([Reply::ok("").held_by(&answer)]);
    let mut scene = Scene::new("- {id: brief, run: echo Rates held}", &readers);
    let run = scene.run();
    readers.wait_for(1);
    scene.kill("a");
    scene.kill("b");
    answer.release();

    let _worker = scene.queue.worker("c");
    run.wait().exits(1).prints("may or may not have arrived");
    scene.machine.run("flow retry workflow:w --skip").ok();
    assert_eq!(readers.requests().len(), 1);
}

#[test]
fn a_worker_that_is_asked_to_stop_sees_its_step_out() {
    let readers = receiver();
    let mut scene = Scene::new(&format!("- {{id: brief, run: '{SLOW}'}}"), &readers);
    let run = scene.run();
    let busy = scene.named_in("slow");
    let leaving = scene.workers.remove(usize::from(busy == "b")).1;
    leaving.process.signal(Signal::TERM);
    leaving.process.wait_for_log("stopping");
    scene.machine.write("go", "");
    leaving.process.wait().ok();
    run.wait().ok();
    assert_eq!((scene.machine.read("slow").lines().count(), readers.requests().len()), (1, 1));
}
