//! Tests that the examples in the manual and in `--help` are ones that the program accepts.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use taskflow_lobster::document;
use taskflow_lobster::workflow::Source;
use taskflow_runtime::definition::DIALECT;
use taskflow_runtime::{Config, Definition, rehearsal};

use crate::argv;
use crate::cli::Command;

fn pages() -> impl Iterator<Item = PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|file| file.extension().is_some_and(|end| end == "md")).chain([root.join("README.md")])
}

/// Runs `check` on each fenced block in one of `languages`, and fails with every complaint.
fn check_blocks(languages: &[&str], check: impl Fn(&str) -> Result<(), String>) {
    let (mut checked, mut complaints) = (0, Vec::new());
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let mut events = Parser::new(&text).into_offset_iter();
        while let Some((event, span)) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
                && languages.contains(&&*language)
            {
                let piece = |(event, _)| {
                    if let Event::Text(piece) = event { Some(piece.into_string()) } else { None }
                };
                let block: String = events.by_ref().map_while(piece).collect();
                let line = text[..span.start].lines().count() + 1;
                complaints.extend(check(&block).err().map(|why| format!("{}:{line}: {why}", page.display())));
                checked += 1;
            }
        }
    }
    assert!(checked > 0 && complaints.is_empty(), "of {checked} blocks:\n{}", complaints.join("\n"));
}

/// The words of each `taskflow` command in a shell script.
fn invocations(script: &str) -> Vec<Vec<String>> {
    let ends_command = |word: &String| {
        ["|", "&&", "||", ";", "&", "<", "$"].contains(&word.as_str())
            || word.trim_start_matches('2').starts_with('>')
    };
    let (mut found, mut pending) = (Vec::new(), String::new());
    for line in script.replace("\\\n", " ").lines() {
        if pending.is_empty() && !line.contains("taskflow ") {
            continue;
        }
        // A quoted word may go on over several lines.
        pending.extend([line, "\n"]);
        let Some(words) = shlex::split(&pending) else { continue };
        pending.clear();
        let substituted = words.iter().filter_map(|word| word.split_once("$(")?.1.split_once(')'));
        found.extend(substituted.flat_map(|(inner, _)| invocations(inner)));
        for command in words.split(ends_command) {
            let command: Vec<_> = command.iter().skip_while(|word| word.contains('=')).cloned().collect();
            if command.first().is_some_and(|program| Path::new(program).ends_with("taskflow")) {
                found.push(command);
            }
        }
    }
    found
}

fn check_commands(script: &str) -> Result<(), String> {
    invocations(script).into_iter().try_for_each(|words| {
        parse(&words).map_err(|why| format!("`{}`: {}", words.join(" "), why.split("\n\n").next().unwrap()))
    })
}

fn parse(words: &[String]) -> Result<(), String> {
    let grammar = Command::command();
    let normal = argv::normalise(&grammar, words.iter().map(OsString::from).collect());
    // A misspelt command would pass for a pipeline.
    if normal[1] == "run" && words[1] != "run" && !words[1].starts_with('-') && !argv::names_a_file(&words[1])
    {
        Definition::of_pipeline(&words[1..].join(" ")).map_err(|error| error.to_string())?;
    }
    match grammar.try_get_matches_from(normal) {
        Err(error) if error.use_stderr() => Err(error.to_string()),
        _ => Ok(()),
    }
}

#[test]
fn yaml_blocks_are_test_files_or_workflows_with_no_warning() {
    let schema = jsonschema::validator_for(&document::schema(&DIALECT)).unwrap();
    check_blocks(&["yaml", "yml"], |text| {
        if text.lines().any(|line| line == "cases:") {
            return rehearsal::parse(text).map(drop);
        }
        let parsed = document::review(&Source { path: "block.yaml".into(), text: text.into() }, &DIALECT);
        parsed.located().next().map_or(Ok(()), |problem| Err(problem.one_line()))?;
        let workflow = serde_saphyr::from_str(text).unwrap();
        schema.validate(&workflow).map_err(|error| format!("an editor would mark {}", error.instance_path()))
    });
}

#[test]
fn links_between_pages_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages() {
        for event in Parser::new(&fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. }) = event
                && !dest_url.contains(':')
                && !page.parent().unwrap().join(dest_url.split('#').next().unwrap()).exists()
            {
                broken.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn toml_blocks_are_configurations() {
    check_blocks(&["toml"], |text| Config::parse(text).map(drop));
}

#[test]
fn commands_in_shell_blocks_parse() {
    check_blocks(&["sh", "bash", "shell", "console"], check_commands);
}

#[test]
fn a_wrong_command_is_noticed() {
    for script in [
        "taskflow valdate a.lobster",
        "$ A=1 taskflow graph \\\n a.lobster --colour",
        "date | taskflow validate",
    ] {
        assert!(check_commands(script).is_err(), "{script}");
    }
}

#[test]
fn the_help_of_every_command_has_an_example_that_parses() {
    let (mut unvisited, mut complaints) = (vec![("taskflow".to_owned(), Command::command())], Vec::new());
    while let Some((name, command)) = unvisited.pop() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        if invocations(&examples).is_empty() {
            complaints.push(format!("`{name} --help` has no example"));
        }
        complaints.extend(check_commands(&examples).err());
        let shown = command.get_subcommands().filter(|inner| !inner.is_hide_set());
        unvisited.extend(shown.map(|inner| (format!("{name} {}", inner.get_name()), inner.clone())));
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
