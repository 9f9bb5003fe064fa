use std::os::unix::fs::symlink;

use super::{Desk, HELLO, assert_has, running};
use crate::Pack;
use crate::manifest::Manifest;
use crate::package::Package;

const BRIEF: &str = r#"
name: Market Brief
description: "What moved: markets"
version: 1.2.0
args:
  desk: {required: true, description: Whose brief it is}
  query: {default: queries/top.sql}
secrets: [QUOTES_KEY]
preflight: [{env: REGION}, {env: PROXY, optional: true}]
steps:
  - {id: fetch, run: './bin/fetch.sh ${query} "${LIMIT:-5}" | jq . > result.json', env: {MODE: quick}}
  - {id: score, pipeline: exec --json python3 score.py}
  - {id: child, workflow: parts/child.lobster}
  - {id: ask, llm: {prompt: Rank them, schema: rank.schema.json, model: openai/gpt-5-mini}, approval: Send it?}
  - {id: send, deliver: {to: "slack:C0MARKETS", template: brief.md.j2}}
"#;

fn brief() -> Desk {
    Desk::new(BRIEF)
        .file("src/main.test.yaml", "cases: []")
        .file(
            "src/bin/fetch.sh",
            "#!/bin/bash\n. \"$(dirname \"$0\")/lib.sh\"\nOWN=1\ncurl \"$QUOTES_URL\" $OWN $MODE",
        )
        .file("src/bin/lib.sh", "true")
        .file(
            "src/score.py",
            "import os, weights\nfrom lib import rank\nprint(os.environ['SCALE'], os.getenv('DEBUG'))",
        )
        .file("src/weights.py", "")
        .file("src/lib/rank.py", "")
        .file("src/queries/top.sql", "select 1")
        .file("src/parts/child.lobster", "steps: [{id: inner, workflow: leaf.yaml}]")
        .file("src/parts/leaf.yaml", running("gh api user"))
        .file("src/rank.schema.json", "{}")
        .file("src/brief.md.j2", "{{ title }}")
        .file("src/result.json", "from an earlier run")
        .file("src/diary.txt", "private")
}

#[test]
fn takes_what_the_workflow_is_made_of_and_no_more() {
    let packed = brief().pack();
    let files = "SKILL.md bin/fetch.sh bin/lib.sh brief.md.j2 lib/rank.py main.lobster main.test.yaml parts/child.lobster \
        parts/leaf.yaml queries/top.sql rank.schema.json score.py weights.py";
    assert_eq!(packed.files.join(" "), files);
    assert_eq!((&*packed.slug, packed.version.as_deref()), ("market-brief", Some("1.2.0")));
    assert_eq!(packed.warnings, []);
}

#[test]
fn requirements_follow_from_the_workflow() {
    let needs = brief().pack().needs;
    assert_eq!(Vec::from_iter(&needs.programs), ["bash", "curl", "gh", "jq", "python3"]);
    assert_eq!(needs.required_variables().collect::<Vec<_>>(), ["QUOTES_URL", "REGION", "SCALE"]);
    let optional = needs.variables.iter().filter(|(_, need)| !need.required).map(|(name, _)| name);
    let expected = ["DEBUG", "LIMIT", "OPENAI_API_KEY", "PROXY", "QUOTES_KEY", "SLACK_BOT_TOKEN"];
    assert_eq!(optional.collect::<Vec<_>>(), expected);
}

#[test]
fn the_skill_tells_an_agent_what_to_do() {
    let desk = brief();
    desk.pack();
    let manifest = Manifest::parse(&desk.read("out/SKILL.md")).unwrap();
    assert_eq!(manifest.description.as_deref(), Some("What moved: markets"));
    for part in
        ["cargo install", "run --mode tool market-brief --arg desk=VALUE", "needs_approval", "`REGION`"]
    {
        assert_has(&manifest.body, part);
    }
    let plain = Desk::new(HELLO);
    plain.pack();
    assert!(!plain.read("out/SKILL.md").contains("needs_approval"));
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let (here, there) = (brief(), brief());
    let first = here.pack().fingerprint;
    assert_eq!([there.pack().fingerprint, here.pack().fingerprint], [first.clone(), first.clone()]);
    assert_eq!(Package::read(&here.path("out")).unwrap().fingerprint(), first);
}

#[test]
fn packing_again_keeps_the_authors_notes_and_drops_stale_files() {
    let desk =
        Desk::new(&running("cat old.txt")).file("src/old.txt", "").file("src/SETUP.md", "Ask for a key.");
    desk.pack();
    desk.write("out/SKILL.md", desk.read("out/SKILL.md") + "\nMind the quota.\n");
    desk.write("out/LICENSE", "MIT-0");
    desk.write("src/main.lobster", HELLO);
    desk.pack();
    assert_eq!(desk.pack().files, ["LICENSE", "SKILL.md", "main.lobster"]);
    assert!(!desk.path("out/old.txt").exists());
    let skill = desk.read("out/SKILL.md");
    assert_eq!(["Ask for a key.", "Mind the quota."].map(|note| skill.matches(note).count()), [1, 1]);
}

#[test]
fn never_writes_over_a_folder_that_it_did_not_make() {
    let desk = Desk::new(HELLO).file("out/thesis.txt", "years of work");
    assert_has(desk.order().write(&desk.context).unwrap_err(), "holds files that `pack` did not write");
    let over_itself = Pack { out: desk.path("src"), ..desk.order() };
    assert_has(over_itself.write(&desk.context).unwrap_err(), "holds the workflow itself");
}

#[test]
fn a_folder_can_be_included_even_if_the_package_is_in_it() {
    let desk = Desk::new(HELLO).file("src/data/a.csv", "1").file("src/data/.DS_Store", "");
    let order = Pack { include: vec![".".into()], out: desk.path("src/dist"), ..desk.order() };
    for _ in 0..2 {
        assert_eq!(order.write(&desk.context).unwrap().files, ["SKILL.md", "data/a.csv", "main.lobster"]);
    }
}

#[test]
fn refuses_what_reaches_outside_the_folder() {
    let child = "name: hello\nsteps: [{id: a, workflow: ../other.lobster}]";
    let cwd = "name: hello\ncwd: ..\nsteps: [{id: a, run: ls}]";
    let commands = ["sh ../tool.sh", "cat /home/me/feeds.txt", "~/bin/tool"].map(running);
    for workflow in commands.iter().map(String::as_str).chain([child, cwd]) {
        assert_has(
            Desk::new(workflow).file("other.lobster", HELLO).refusal(),
            "is outside the workflow's folder",
        );
    }
    let linked = Desk::new(&running("cat feeds.txt")).file("private.txt", "");
    symlink(linked.path("private.txt"), linked.path("src/feeds.txt")).unwrap();
    assert_has(linked.refusal(), "`feeds.txt` links to a file outside");
}

#[test]
fn refuses_a_file_that_is_missing_or_would_vanish() {
    assert_has(
        Desk::new("name: hello\nsteps: [{id: a, workflow: gone.lobster}]").refusal(),
        "no file `gone.lobster`",
    );
    assert_has(Desk::new(&running(". ./.env")).file("src/.env", "").refusal(), "`.env` would be left out");
    assert_has(&Desk::new(&running("./gone.sh")).pack().warnings[0], "`./gone.sh` was not found");
}
