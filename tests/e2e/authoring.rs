//! `validate`, `schema`, `graph`, `run --dry-run` and `completions`.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const SOUND: &str = "\
args: {city: {required: true}}
steps:
  - {id: fetch, run: 'echo ${city} > ran.log'}
  - {id: gate, stdin: $fetch.stdout, approval: Go on?}
";
const FAULTY: &str = "\
steps:
  - id: fetch
    run: exec --json date
    aproval: required
  - id: show
    when: $fecth.json
    run: date
";

/// Each problem as `LINE:COLUMN SEVERITY`.
fn places(file: &Value) -> Vec<String> {
    let place = |problem: &Value| {
        format!("{}:{} {}", problem["line"], problem["column"], problem["severity"].as_str().unwrap())
    };
    file["problems"].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_sound_file_passes_and_no_state_is_made() {
    let sandbox = Sandbox::new().file("w.lobster", SOUND);
    let ran = sandbox.run("validate --strict w.lobster").ok();
    assert_eq!((&*ran.stdout, &*ran.stderr), ("No problems in 1 file.\n", ""));
    assert!(!sandbox.home().exists());
}

#[test]
fn every_problem_is_shown_with_its_line_and_fix() {
    let sandbox = Sandbox::new().file("w.lobster", FAULTY);
    sandbox
        .run("validate w.lobster absent.lobster")
        .exits(1)
        .says("warning: `exec` is a pipeline stage")
        .says("error: unknown key `aproval`\n   ╭─[w.lobster:4:5]")
        .says(" 4 │     aproval: required\n   ·     ───────\n")
        .says("help: did you mean `approval`?")
        .says("did you mean `fetch`?")
        .says("absent.lobster: No such file")
        .prints("3 errors and 1 warning in 2 files.");
}

#[test]
fn a_byte_order_mark_and_crlf_move_no_problem() {
    let windows = format!("\u{feff}{}", FAULTY.replace('\n', "\r\n"));
    let sandbox = Sandbox::new().file("unix.lobster", FAULTY).file("WINDOWS.YML", windows);
    let report = sandbox.run("validate --json unix.lobster WINDOWS.YML").exits(1).json();
    assert_eq!(places(&report["files"][0]), ["3:10 warning", "4:5 error", "6:11 error"]);
    assert_eq!(places(&report["files"][1]), places(&report["files"][0]));
}

#[test]
fn damage_from_copying_and_pasting_is_named() {
    let sandbox = Sandbox::new()
        .file("fenced.yaml", format!("```yaml\n{SOUND}```\n"))
        .file("spaced.yaml", format!("name:\u{a0}brief\n{SOUND}"))
        .file("quoted.yaml", "steps: [{id: a, collect: {git: ., limit: '5'}}]");
    let ran = sandbox.run("validate fenced.yaml spaced.yaml quoted.yaml").exits(1).says("Markdown fence");
    ran.says("no-break space").says("[spaced.yaml:1:6]").says("expected a whole number above 0");
}

#[test]
fn warnings_fail_only_a_strict_check_and_a_run_repeats_them() {
    let sandbox = Sandbox::new().file("w.lobster", "steps: [{id: a, run: echo 1, on_success: x}]");
    sandbox.run("validate w.lobster").ok().prints("0 errors and 1 warning");
    sandbox.run("validate --strict w.lobster").exits(1);
    assert_eq!(sandbox.run("run w.lobster").ok().says("`on_success`").json(), json!([1]));
}

#[test]
fn children_and_the_calls_to_them_are_checked() {
    let parent = "\
steps:
  - {id: a, workflow: parts/faulty.lobster}
  - {id: b, workflow: parts/absent.lobster}
  - {id: c, workflow: parts/sound.lobster}
  - {id: d, workflow: parts/sound.lobster, workflow_args: {city: Graz}}
  - {id: e, workflow: parts/back.lobster}
";
    let sandbox = Sandbox::new()
        .file("w.lobster", parent)
        .file("parts/faulty.lobster", FAULTY)
        .file("parts/sound.lobster", SOUND)
        .file("parts/back.lobster", "steps: [{id: a, workflow: ../w.lobster}]");
    sandbox
        .run("validate w.lobster")
        .exits(1)
        .says("[parts/faulty.lobster:4:5]")
        .says("absent.lobster: No such file")
        .says("the child requires the arg `city`")
        .says("leads back to this file")
        .prints("2 errors and 5 warnings in 4 files.");
}

#[test]
fn a_step_that_lacks_its_input_or_its_session_is_warned_of() {
    let steps = "steps:
  - {id: a, deliver: stdout}
  - {id: b, stdin: $a.json, provenance: {new_only: true}}
";
    let sandbox = Sandbox::new().file("w.lobster", steps).file("s.lobster", format!("{steps}session: main"));
    sandbox
        .run("validate w.lobster")
        .ok()
        .says("`deliver` works on the step's `stdin`")
        .says("`new_only` has no session");
    sandbox.run("validate s.lobster").ok().prints("0 errors and 1 warning in");
}

#[test]
fn a_quoted_line_neither_floods_nor_drives_the_terminal() {
    let long = json!({"x-notes": "z".repeat(100_000), "steps": [{"id": "a", "rnu": "date"}]}).to_string();
    let escapes = r#"steps: [{id: a, run: date, when: "$a\e[2J.json"}]"#;
    let sandbox = Sandbox::new().file("long.json", long).file("escapes.lobster", escapes);
    let ran = sandbox.run("validate long.json escapes.lobster").exits(1).says("error: long.json:1:100");
    assert!(ran.stderr.len() < 2000 && !ran.stderr.contains('\u{1b}'), "{}", ran.stderr);
}

#[test]
fn a_run_shows_why_a_file_does_not_load() {
    let sandbox = Sandbox::new().file("w.lobster", FAULTY);
    sandbox.run("run w.lobster").exits(1).says("╭─[w.lobster:4:5]").says("did you mean `fetch`?");
    let envelope = sandbox.run("run w.lobster --mode tool").exits(1).json();
    assert!(envelope["error"]["message"].as_str().unwrap().contains("w.lobster:4:5: unknown key `aproval`"));
}

#[test]
fn a_dry_run_prints_the_plan_and_does_nothing() {
    let sandbox = Sandbox::new().file("w.lobster", SOUND);
    let ran = sandbox.run("run w.lobster --dry-run --arg city=Bern").ok().says("run: echo Bern > ran.log");
    assert_eq!(ran.stdout, "");
    assert_eq!(sandbox.json("run --mode tool --dry-run 'exec touch ran.log'")["output"], json!([]));
    sandbox.run("run w.lobster --dry-run").exits(2).says("--arg city=VALUE");
    assert!(!sandbox.path("ran.log").exists() && !sandbox.home().exists());
}

#[test]
fn a_graph_needs_no_args_but_shows_those_that_it_has() {
    let sandbox = Sandbox::new().file("w.lobster", SOUND);
    sandbox.run("graph w.lobster").ok().prints("echo ${city}").prints("fetch -->|stdin| gate");
    sandbox.run("graph --file w.lobster --format ascii --arg city=Bern").ok().prints("(run: echo Bern");
    sandbox.run("graph w.lobster --format png").exits(2).says("mermaid, dot or ascii");
    sandbox.run("graph absent.lobster").exits(1);
}

#[test]
fn a_graph_and_a_plan_show_only_the_steps_in_the_file() {
    let sandbox = Sandbox::new().file("w.lobster", "preflight: [{bin: git}]\nsteps: [{id: a, run: git log}]");
    assert_eq!(sandbox.run("graph w.lobster").ok().stdout.trim(), "flowchart TD\n  a[\"a\\nrun: git log\"]");
    sandbox.run("run w.lobster --dry-run").ok().says("Would execute 1 step:");
}

#[test]
fn the_schema_describes_every_top_level_key() {
    let schema = Sandbox::new().json("schema");
    let keys = schema["properties"].as_object().unwrap();
    assert!(keys.contains_key("steps") && keys.contains_key("secrets"));
    for (name, key) in keys.iter().filter(|(name, _)| *name != "$schema") {
        assert!(key["description"].is_string(), "`{name}` has no description");
    }
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::new().run(&format!("completions {shell}")).ok().prints("validate").prints("dry-run");
    }
}

#[test]
fn a_folder_is_validated_without_its_data_files() {
    let sandbox = Sandbox::new()
        .file("briefs/good.lobster", "steps: [{id: a, run: 'true'}]")
        .file("briefs/team/bad.yaml", "steps: [{id: a, run: 'true', aproval: true}]")
        .file("briefs/prices.json", "[1, 2]");
    sandbox.run("validate briefs").exits(1).says("bad.yaml").prints("1 error and 0 warnings in 2 files");
}

#[test]
fn a_mistyped_command_is_told_what_was_likely_meant() {
    let sandbox = Sandbox::new().file("brief.lobster", "steps: [{id: a, run: 'true'}]");
    sandbox.run("rnu brief.lobster").exits(2).says("did you mean `taskflow run`?");
    sandbox.run("run brief").exits(2).says("did you mean `taskflow run brief.lobster`?");
    sandbox.run("haed").says("did you mean `head`?");
}
