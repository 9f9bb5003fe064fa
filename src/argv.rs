//! Lobster's looser command line, put into the form that clap parses.

use std::ffi::OsString;
use std::path::Path;

use taskflow_lobster::document;

/// Makes an implicit `run` explicit, and keeps a pipeline's own flags from being taken for taskflow's.
pub fn normalise(grammar: &clap::Command, mut words: Vec<OsString>) -> Vec<OsString> {
    match words.get(1).map(|word| word.to_string_lossy().into_owned()).as_deref() {
        None => words.push("--help".into()),
        Some("-v") => words[1] = "--version".into(),
        Some("help" | "-h" | "--help" | "-V" | "--version") => {}
        Some(name) if grammar.find_subcommand(name).is_some() => {}
        Some(_) => words.insert(1, "run".into()),
    }
    if let Some(run) =
        grammar.find_subcommand("run").filter(|_| words.get(1).is_some_and(|word| word == "run"))
    {
        let arguments = words.split_off(2);
        words.extend(set_pipeline_apart(run, arguments));
    }
    words
}

/// `exec --json date --mode tool` becomes `--mode tool -- exec --json date`.
fn set_pipeline_apart(run: &clap::Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let (mut flags, mut pipeline) = (Vec::new(), Vec::new());
    let mut rest = arguments.iter().cloned();
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
        let is_for_stages = matches!(name, Some("json" | "dry-run")) && !pipeline.is_empty();
        match run.get_arguments().find(|flag| name.is_some() && flag.get_long() == name && !is_for_stages) {
            Some(flag) if flag.get_action().takes_values() && !text.contains('=') => {
                flags.push(word);
                flags.extend(rest.next());
            }
            Some(_) => flags.push(word),
            None if pipeline.is_empty() && (text.starts_with('-') || names_a_file(&text)) => {
                return arguments;
            }
            None => pipeline.push(word),
        }
    }
    [flags, vec!["--".into()], pipeline].concat()
}

/// Whether `word` is meant as a workflow's path, and not as a pipeline that ends in one.
pub fn names_a_file(word: &str) -> bool {
    let path = Path::new(word);
    document::has_workflow_extension(path) && (path.is_file() || !word.contains(char::is_whitespace))
}

/// Whether the caller is a program that expects even a usage error as an envelope.
pub fn wants_envelope(words: &[OsString]) -> bool {
    words.get(1).is_some_and(|command| command == "resume")
        || words.iter().any(|word| word == "--mode=tool")
        || words.windows(2).any(|pair| pair == ["--mode", "tool"])
}
