use super::{assert_one_problem_each, problems_in};
use crate::Dialect;
use crate::document::{DEEPEST_NESTING, LARGEST_FILE, parse};
use crate::workflow::Source;

fn only_problem(text: &str) -> String {
    let mut problems = problems_in(text, &Dialect::default());
    assert_eq!(problems.len(), 1, "{problems:?}");
    problems.remove(0)
}

#[test]
fn a_fault_is_reported_once_and_at_its_place() {
    let cases = [
        (
            "{id: a, run: x, aproval: true}",
            "Error at «aproval»: unknown key `aproval`; did you mean `approval`?",
        ),
        ("{id: a, pipline: json}", "Error at «pipline»: unknown key"),
        ("{id: a, run: x, retry: {maxx: 2}}", "Error at «maxx»"),
        ("{run: x}", "Error at «{run: x}»: this step has no `id`"),
        ("{id: a}", "Error at «{id: a}»: this step does nothing"),
        ("{id: first, run: x}", "Error at «{id: first, run: x}»: two steps have the id `first`"),
        ("{id: a, run: x, pipeline: json}", "Error at «pipeline»: a step has one action"),
        ("{id: a, run: x, run: y}", "Error at «run»: `run` is here twice"),
        ("{id: a, run: [ls]}", "Error at «[ls]»: `run` must be text, but it is a list"),
        ("{id: a, run: x, timeout_ms: 0}", "Error at «0»: `timeout_ms` must be"),
        (
            "{id: a, pipeline: json | wher x}",
            "Error at «wher»: unknown command `wher`; did you mean `where`?",
        ),
        (
            "{id: a, run: x, stdin: $frist.json}",
            "Error at «$frist.json»: no earlier step has the id `frist`; did",
        ),
        ("{id: a, run: x, when: $a.json}", "Error at «$a.json»: step `a` has not run at this point"),
        ("{id: a, run: x, when: $first.json = 1}", "Error at «= 1»: invalid condition"),
        ("{id: a, for_each: first, steps: [{id: b, run: x}]}", "Error at «first»: `for_each` must be"),
        ("{id: a, for_each: $first.json}", "Error at «$first.json»: the loop has no `steps`"),
        ("{id: a, for_each: $first.json, steps: [{id: b, approval: true}]}", "Error at «approval»"),
        ("{id: a, for_each: $first.json, steps: [{id: item, run: x}]}", "Error at «{id: item, run: x}»"),
        ("{id: a, parallel: {branches: [{id: b, run: x, approval: Go?}]}}", "Error at «approval»"),
        ("{id: a, parallel: {branches: [{id: a, run: x}]}}", "Error at «{id: a, run: x}»: two steps"),
        (
            "{id: a, parallel: {branches: [{id: b, run: x}, {id: c, run: x, stdin: $b.json}]}}",
            "Error at «$b.json»",
        ),
        ("{id: a, input: {prompt: x, responseSchema: {type: 5}}}", "Error at «{type: 5}»: `responseSchema`"),
        ("{id: a, wait: {for: 30}}", "Error at «30»: `30` is not a duration"),
        ("{id: a, wait: {until: tomorrow}}", "Error at «tomorrow»: `tomorrow` is not a time"),
        ("{id: a, wait: {for: 1s, event: go}}", "Error at «{for: 1s, event: go}»: `wait` needs one"),
        ("{id: a, run: x, output: y}", "Warning at «output»: `output` does nothing"),
        ("{id: a, run: x, on_success: y}", "Warning at «on_success»"),
        (
            "{id: a, run: x, batch_size: 2}",
            "Warning at «batch_size»: `batch_size` does nothing without `for_each`",
        ),
    ];
    assert_one_problem_each(&Dialect::default(), &cases);
}

#[test]
fn one_pass_finds_every_error() {
    let text = "steps:\r\n  - {id: é, run: x, aproval: true}\r\n  - {id: b}\r\n  - {id: c, run: x, on_error: no}\r\n";
    let source = Source { path: "w.yaml".into(), text: format!("\u{feff}{text}").into() };
    let places: Vec<_> =
        parse(&source, &Dialect::default()).located().map(|at| (at.line, at.column)).collect();
    assert_eq!(places, [(2, 21), (3, 5), (4, 31)]);
}

#[test]
fn a_loops_names_end_with_it() {
    let each = "{id: a, for_each: $first.json, steps: [{id: first, run: x, stdin: $item.json}]}";
    let steps = format!("{each}\n  - {{id: b, run: x, stdin: $first.json, when: $item.json}}");
    assert_one_problem_each(&Dialect::default(), &[(&steps, "Error at «$item.json»")]);
}

#[test]
fn limits_are_refused_by_name() {
    assert!(only_problem(&"#".repeat(LARGEST_FILE + 1)).contains("larger than 4 MiB"));

    let nested =
        |depth| format!("steps: [{{id: a, run: x}}]\nx-deep: {}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(problems_in(&nested(DEEPEST_NESTING - 1), &Dialect::default()).is_empty());
    assert!(only_problem(&nested(DEEPEST_NESTING)).contains("more than 64 deep"));
    assert!(only_problem(&nested(100_000)).contains("more than 64 deep"));

    let doublings: Vec<_> = (1..40).map(|n| format!("x-{n}: &a{n} [*a{0}, *a{0}]", n - 1)).collect();
    assert!(only_problem(&format!("x-0: &a0 lol\n{}", doublings.join("\n"))).contains("more than 8 MiB"));
    assert!(only_problem("x-loop: &a [*a]").starts_with("Error"));
}

#[test]
fn broken_syntax_names_its_cause() {
    assert!(only_problem("").contains("this file is empty"));
    assert!(only_problem("steps:\n\t- id: a").contains("not tabs"));
    assert!(only_problem("steps:\n  - id: a\n    run: echo a: b").contains("in quotes"));
    assert!(only_problem("s\0t\0e\0p\0").contains("UTF-16"));
    assert!(only_problem("steps: []\n---\nsteps: []").contains("second YAML document"));
}
