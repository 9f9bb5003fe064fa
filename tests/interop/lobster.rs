//! Generated pipelines, templates and conditions, through both Lobster and taskflow.

use std::ffi::OsStr;

use fastrand::Rng;
use serde_json::{Value, json};
use taskflow_testkit::{Reply, Server};

use crate::sandbox::{Running, Sandbox, binary};

const STEPS: usize = 200;
const SCALARS: &str = r#"[null, true, false, 0, 1, 2, 10, -1, 2.5, 1.005, 1e21, 1e-7, "", " ", "a", "B", "ab c",
    "1", "10", "9", "0x10", "true", "é", "a,b", "x\ny"]"#;
const PATHS: &str = "a;a;a;b;b;0;2;a.b;a.0;a.length;length;zz";
const FILTERS: &str = r#"upper;lower;trim;string;json;first;last;length;truncate 2;truncate -1;replace a X;
    replace "" -;split;split "";join;join "|";default;default "a b";round;round 2"#;

struct Generator(Rng);

impl Generator {
    fn one_of(&mut self, choices: &'static str) -> &'static str {
        self.0.choice(choices.split(';').collect::<Vec<_>>()).unwrap().trim()
    }

    fn several<T>(&mut self, most: usize, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.0.usize(..=most)).map(|_| make(self)).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.0.u8(..7) {
            0 if depth > 0 => self.several(3, |it| it.value(depth - 1)).into(),
            1 if depth > 0 => self.object(depth - 1),
            _ => self.0.choice(serde_json::from_str::<Vec<Value>>(SCALARS).unwrap()).unwrap(),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        self.several(5, |it| (it.one_of("a;b;2;0;length"), it.value(depth))).into_iter().collect()
    }

    fn stage(&mut self) -> String {
        let (path, operand) = (self.one_of(PATHS), self.one_of("1;0;a;true;null;10;ab c;0x10"));
        match self.0.u8(..8) {
            0 | 1 => format!("where '{path}{}{operand}'", self.one_of("=;!=;<;<=;>;>=")),
            2 => format!("sort --key {path} {}", self.one_of(";--desc")),
            3 => format!("{} --key {path}", self.one_of("dedupe;groupBy")),
            4 => format!("map {} 'a=<{{{{{path}}}}}>'", self.one_of(";--wrap w;--unwrap a")),
            5 => self.template(),
            _ => self.one_of("pick b,a,zz;pick 2,length;head --n 2;dedupe;json;table").into(),
        }
    }

    fn template(&mut self) -> String {
        let filters = self.several(3, |it| format!(" | {}", it.one_of(FILTERS))).concat();
        format!("template '{}{{{{{}{filters}}}}}'", self.one_of(";x;{;{{}}"), self.one_of(PATHS))
    }

    fn condition(&mut self, depth: usize) -> String {
        let reference = format!("$data.json.{}", self.one_of(PATHS));
        match self.0.u8(..5) {
            0 if depth > 0 => format!("!({})", self.condition(depth - 1)),
            1 | 2 if depth > 0 => {
                [self.condition(depth - 1), self.one_of("&&;||").into(), self.condition(depth - 1)].join(" ")
            }
            3 => reference,
            _ => {
                let operand = self.one_of(r#"1;-1;null;true;a;"10";'';$data.json.b"#);
                format!("{reference} {} {operand}", self.one_of("==;!=;<;<=;>;>="))
            }
        }
    }
}

fn output(sandbox: &Sandbox, program: impl AsRef<OsStr>, target: &str) -> Value {
    Running::start(sandbox.program(program).arg(target)).wait().ok().json()
}

/// Runs the steps in one workflow, whose last step prints what each of them left.
fn assert_both_agree(seed: u64, step: impl Fn(&mut Generator) -> Value) {
    let mut generator = Generator(Rng::with_seed(seed));
    let data = json!({"a": generator.object(1), "b": "10", "0": generator.value(2), "2": generator.value(0)});
    let mut steps = vec![json!({"id": "data", "stdin": data, "pipeline": "head"})];
    let mut report = Vec::new();
    for number in 0..STEPS {
        steps.push(step(&mut generator));
        steps[number + 1]["id"] = format!("s{number}").into();
        report.push(["skipped", "stdout", "json"].map(|field| format!("$s{number}.{field}")).join(" ~ "));
    }
    steps.push(json!({"id": "report", "stdin": report.join("\u{1}"), "run": "cat"}));
    let sandbox = Sandbox::new().file("w.json", json!({"steps": steps}).to_string());
    let [theirs, ours] = ["lobster".into(), binary()].map(|program| output(&sandbox, program, "w.json"));
    let [theirs, ours] =
        [&theirs, &ours].map(|it| it[0].as_str().unwrap().split('\u{1}').collect::<Vec<_>>());
    for number in 0..STEPS {
        assert_eq!(ours[number], theirs[number], "{}", steps[number + 1]);
    }
}

#[test]
fn pipelines_agree() {
    assert_both_agree(
        1,
        |it| json!({"stdin": it.several(6, |it| it.object(2)), "pipeline": format!("{} | {}", it.stage(), it.stage())}),
    );
}

#[test]
fn templates_agree() {
    assert_both_agree(2, |it| json!({"stdin": [it.object(2), it.object(2)], "pipeline": it.template()}));
}

#[test]
fn conditions_agree() {
    assert_both_agree(3, |it| json!({"when": it.condition(3), "pipeline": "head"}));
}

#[test]
fn each_reads_the_answers_and_state_that_the_other_kept() {
    let adapter = Server::scripted([Reply::json(&json!({"output": {"data": 1}}))]);
    let sandbox = Sandbox::new().env("LOBSTER_LLM_ADAPTER_URL", adapter.url(""));
    let programs = ["lobster".into(), binary()];
    for (writer, reader) in [(0, 1), (1, 0)] {
        let ask = format!("exec echo {writer} | llm.invoke Hi | pick source | diff.last asked");
        output(&sandbox, &programs[writer], &ask);
        let report = &output(&sandbox, &programs[reader], &ask)[0];
        assert_eq!([&report["before"]["source"], &report["after"]["source"]], ["http", "cache"]);
    }
}
