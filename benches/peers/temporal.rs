//! The cost of a step on each driver. This needs a build with the `temporal` feature.

use serde_json::json;
use taskflow_testkit::sandbox::{Running, Sandbox, eventually};

use crate::measure::{Program, in_turn};
use crate::report::Report;
use crate::steps::echoes;

const STEPS: u32 = 50;

pub fn cost_per_step(report: &mut Report) {
    let with_workflows = |sandbox: Sandbox| {
        let workflow = |steps: u32| json!({"steps": echoes(steps as usize)}).to_string();
        sandbox.file("short.json", workflow(1)).file("long.json", workflow(1 + STEPS))
    };
    let embedded = with_workflows(Sandbox::new());
    let remote = with_workflows(Sandbox::new().env("TASKFLOW_TEMPORAL", "127.0.0.1:7233"));
    let temporal = |line: &str| Running::start(remote.program("temporal").args(line.split(' ')));
    let _server = temporal("server start-dev --headless --ip 127.0.0.1 --db-filename temporal.sqlite");
    eventually("the server", || (temporal("workflow count").wait().code == Some(0)).then_some(()));
    let worker = remote.spawn("worker");
    worker.wait_for_log("taskflow is ready");

    let per_step = |sandbox| {
        let time = |file| Program::taskflow(sandbox).time(&format!("run --json {file}"));
        time("long.json").saturating_sub(time("short.json")) / STEPS
    };
    let [ours, theirs] = in_turn(5, [&|| per_step(&embedded), &|| per_step(&remote)]);
    report.versus("One more shell step", ours, "taskflow on Temporal", theirs, None);
}
