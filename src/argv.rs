//! Lobster's looser command line, put into the form that clap parses.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use taskflow_lobster::{document, pipeline};
use taskflow_runtime::links;

use crate::terminal;

/// Under the name `lobster`, any other first word starts a pipeline, even `approve`.
const LOBSTER_COMMANDS: [&str; 6] = ["run", "resume", "graph", "doctor", "version", "help"];

/// Makes an implicit `run` explicit, and keeps a pipeline's own flags from being taken for taskflow's.
pub fn normalise(grammar: &clap::Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let program = texts.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
    if links::STAGES.contains(&program) {
        return as_stage(program, &texts[1..]);
    }
    let is_lobster = program == "lobster";
    let is_command = |name| {
        if is_lobster { LOBSTER_COMMANDS.contains(&name) } else { grammar.find_subcommand(name).is_some() }
    };
    match texts.get(1).map(String::as_str) {
        None => words.push("--help".into()),
        Some("-v" | "--version") if is_lobster => words[1] = "version".into(),
        Some("-v") => words[1] = "--version".into(),
        Some("-h" | "--help" | "-V" | "--version") => {}
        Some(name) if is_command(name) => {}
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

/// The command line of the program `stage`, which is a link to this one.
fn as_stage(stage: &str, arguments: &[String]) -> Vec<OsString> {
    if arguments.iter().any(|word| word == "-h" || word == "--help") {
        return [stage, "help", stage].map(OsString::from).into();
    }
    let mut arguments = arguments.to_vec();
    if let Some(token) = take_token(&mut arguments) {
        // A run's text is stored and its environment is not, so start again with the token there.
        let mut again = Command::new(std::env::current_exe().unwrap_or_else(|_| stage.into()));
        let cause = again.arg0(stage).args(arguments).env(pipeline::TOKEN_FLAG_VARIABLE, token).exec();
        terminal::complain(&format!("cannot start {stage}: {cause}"));
        std::process::exit(1);
    }
    [stage, "run", "--", &pipeline::spell(stage, &arguments)].map(OsString::from).into()
}

/// Removes the first `--token` that has a value.
fn take_token(arguments: &mut Vec<String>) -> Option<String> {
    let index = arguments.iter().position(|word| word == "--token" || word.starts_with("--token="))?;
    let (token, words) = match arguments[index].strip_prefix("--token=") {
        Some(token) => (token.to_owned(), 1),
        None => (arguments.get(index + 1)?.clone(), 2),
    };
    arguments.drain(index..index + words);
    Some(token)
}

/// Whether the last stage of the pipeline so far has a flag of this name.
fn last_stage_takes(words: &[OsString], flag: &str) -> bool {
    let text = words.join(OsStr::new(" ")).to_string_lossy().into_owned();
    let name = text.rsplit('|').next().and_then(|stage| stage.split_whitespace().next());
    name.and_then(|name| pipeline::Command::named(name).ok()).is_some_and(|command| command.takes(flag))
}

/// `exec --json date --mode tool` becomes `--mode tool -- exec --json date`.
fn set_pipeline_apart(run: &clap::Command, arguments: Vec<OsString>) -> Vec<OsString> {
    let (mut flags, mut pipeline) = (Vec::new(), Vec::new());
    let mut rest = arguments.iter().cloned();
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let name = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
        let is_for_stages = name.is_some_and(|name| last_stage_takes(&pipeline, name));
        match run.get_arguments().find(|flag| name.is_some() && flag.get_long() == name && !is_for_stages) {
            Some(flag) if flag.get_action().takes_values() && !text.contains('=') => {
                flags.push(word);
                flags.extend(rest.next());
            }
            Some(_) => flags.push(word),
            None if pipeline.is_empty() && (text.starts_with('-') || names_a_file(&text)) => {
                return arguments;
            }
            None if text == "--help" => return vec![word],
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
