//! Runs rendered commands with the real shell.

mod code;
mod data;
mod direct;
mod fuzz;

use std::fs;
use std::process::{Command, Output as Finished};

use serde_json::Value;
use tempfile::TempDir;

use super::{Invocation, ShellCommand};
use crate::expr::{Arg, EvalError, Origin, Output, Scope};

/// A scope in which `${v}` is a passed arg and `$s.stdout` a step's output, both holding `value`.
fn scope(value: &str) -> Scope {
    let mut scope =
        Scope::new([("v".into(), Arg { value: Value::from(value), origin: Origin::Argument })].into());
    scope.record("s", Output::Text(value.into()).into());
    scope
}

fn render(source: &str, value: &str) -> Result<Invocation, EvalError> {
    ShellCommand::parse(source).render(&scope(value))
}

/// Runs `argv` in a directory that holds one file, for globs to find, and checks that it still does.
fn start(argv: &[String], env: &[(String, String)]) -> Finished {
    let directory = TempDir::new().unwrap();
    fs::write(directory.path().join("bait"), "").unwrap();
    let mut command = Command::new(&argv[0]);
    let finished = command.args(&argv[1..]).envs(env.to_vec()).current_dir(&directory).output().unwrap();
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1, "{argv:?} made a file");
    finished
}

/// What `source` prints in `shell`. It must succeed and print no error.
fn printed_by(shell: &str, source: &str, value: &str) -> String {
    let invocation = render(source, value).unwrap_or_else(|error| panic!("{source}: {error}"));
    let Invocation { argv, env, .. } = invocation.with_shell(Some(shell));
    let Finished { status, stdout, stderr } = start(&argv, &env);
    assert!(status.success() && stderr.is_empty(), "{argv:?}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

fn printed(source: &str, value: &str) -> String {
    printed_by("/bin/sh", source, value)
}

fn scale() -> usize {
    std::env::var("FUZZ_SCALE").map_or(1, |scale| scale.parse().unwrap())
}

fn shell() -> String {
    std::env::var("FUZZ_SHELL").unwrap_or_else(|_| "/bin/sh".into())
}

/// Up to `most` of the `fragments`, joined.
fn jumble(random: &mut fastrand::Rng, fragments: &[&str], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| *random.choice(fragments).unwrap()).collect()
}
