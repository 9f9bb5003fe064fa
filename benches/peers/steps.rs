//! Foreground runs, with the same file and command line for taskflow and for Lobster.

use std::time::Duration;

use serde_json::{Value, json};
use taskflow_testkit::sandbox::Sandbox;

use crate::measure::{self, Program, in_turn, timed};
use crate::report::{Figure, Report};

const RUN: &str = "run --mode tool flow.json";

pub fn echoes(count: usize) -> Value {
    (0..count).map(|number| json!({"id": format!("s{number}"), "run": format!("echo {number}")})).collect()
}

fn with_steps(steps: &Value) -> Sandbox {
    Sandbox::new().file("flow.json", json!({"steps": steps}).to_string())
}

fn both(sandbox: &Sandbox) -> [Program<'_>; 2] {
    [Program::taskflow(sandbox), Program::new(sandbox, "lobster")]
}

/// The time of each, once they are seen to give the same output.
fn race(sandbox: &Sandbox, rounds: usize, line: &str) -> [Duration; 2] {
    let [ours, theirs] = both(sandbox);
    assert!(ours.run(line).json()["output"] == theirs.run(line).json()["output"], "`{line}` differs");
    in_turn(rounds, [&|| ours.time(line), &|| theirs.time(line)])
}

/// taskflow's also counts its supervisor's own pages. The rest are the program's, which they share.
fn peaks(sandbox: &Sandbox, line: &str) -> [f64; 2] {
    let probe = with_steps(&json!([{"id": "peak", "run": "grep RssAnon /proc/$PPID/status"}]));
    let supervisor = measure::megabytes(probe.json(RUN)["output"][0].as_str().unwrap());
    let [ours, theirs] = both(sandbox).map(|program| program.peak_memory(line));
    [ours + supervisor, theirs]
}

pub fn one(report: &mut Report) {
    let sandbox = with_steps(&echoes(1));
    let [ours, theirs] = race(&sandbox, 31, RUN);
    report.versus("1 shell step, whole process", ours, "Lobster", theirs, Some(25.0));
    let [ours, theirs] = peaks(&sandbox, RUN);
    report.within("… peak memory", ours, 15.0, Some(("Lobster", theirs.into())));
}

pub fn gate(report: &mut Report) {
    let mut steps = echoes(5);
    steps[3]["approval"] = "required".into();
    let sandbox = with_steps(&steps);
    let pause_and_resume = |program: &Program| {
        timed(|| {
            let token = program.run(RUN).json()["requiresApproval"]["resumeToken"].clone();
            assert_eq!(program.run(&format!("resume --token {token} --approve yes")).json()["output"][0], 4);
        })
    };
    let [ours, theirs] = both(&sandbox);
    let [ours, theirs] = in_turn(21, [&|| pause_and_resume(&ours), &|| pause_and_resume(&theirs)]);
    report.versus("5 steps, a gate and a resume", ours, "Lobster", theirs, Some(20.0));
}

pub fn hundred(report: &mut Report) {
    let sandbox =
        with_steps(&echoes(100)).file("loop.sh", r#"for n in $(seq 0 99); do sh -c "echo $n"; done"#);
    let ([ours, lobster], shell) = (both(&sandbox), Program::new(&sandbox, "sh"));
    let [ours, lobster, dbos, bare] = in_turn(
        11,
        [&|| ours.time(RUN), &|| lobster.time(RUN), &|| measure::dbos(1, 100), &|| shell.time("loop.sh")],
    );
    report.versus("100 shell steps", ours, "Lobster", lobster, Some(5.0));
    report.versus("100 shell steps", ours, "DBOS", dbos, Some(2.0));
    report.versus("100 shell steps", ours, "`sh -c` loop", bare, None);
}

pub fn pipeline(report: &mut Report) {
    let mut random = fastrand::Rng::with_seed(1);
    let item = |id| {
        let title: String = (0..40).map(|_| random.alphabetic()).collect();
        json!({"id": id, "title": title, "score": random.u32(..1000), "topic": random.u32(..50_000), "tags": ["a", "b"]})
    };
    let sandbox = Sandbox::new().file("items.json", (0..100_000).map(item).collect::<Value>().to_string());
    let line = r#"--mode tool "exec --json cat items.json | where 'score>200' | pick id,title,score,topic
                  | sort --key score --desc | dedupe --key topic""#;
    let [ours, theirs] = race(&sandbox, 7, line);
    report.versus("`where`, `pick`, `sort`, `dedupe` over 100,000 items", ours, "Lobster", theirs, Some(8.0));
    let [ours, theirs] = peaks(&sandbox, line);
    report.versus("… peak memory", ours, "Lobster", theirs, Some(2.0));
}

pub fn for_each(report: &mut Report) {
    for (count, items) in [("1,000", 1000), ("10,000", 10_000)] {
        let sandbox = with_steps(&json!([
            {"id": "list", "run": "cat items.json"},
            {"id": "each", "for_each": "$list.json", "steps": [{"id": "say", "run": "echo $item.json"}]},
        ]));
        sandbox.write("items.json", (0..items).collect::<Value>().to_string());
        let [ours, theirs] = race(&sandbox, if items > 1000 { 1 } else { 3 }, RUN);
        report.versus(&format!("`for_each` over {count} items"), ours, "Lobster", theirs, Some(5.0));
    }
}

pub fn large_output(report: &mut Report) {
    let sandbox = with_steps(&json!([
        {"id": "make", "run": "yes 'a line of some output' | head -c 50000000"},
        {"id": "gate", "approval": "required", "run": "wc -c", "stdin": "$make.stdout"},
        {"id": "use", "run": "wc -l", "stdin": "$make.stdout"},
    ]));
    let [ours, theirs] = peaks(&sandbox, RUN);
    report.within(
        "50 MB of output reaching a gate: peak memory",
        ours,
        100.0,
        Some(("Lobster", Figure::from(theirs))),
    );
}
