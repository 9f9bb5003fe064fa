//! `exec`, and starting the programs that other commands rely on.

use std::path::Path;

use taskflow_core::Failure;

use super::Yield;
use crate::pipeline::Host;
use crate::pipeline::item::Item;
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;
use crate::pipeline::word::Word;
use crate::shell::Invocation;

pub(super) async fn exec<H: Host>(run: &Run<'_, H>, stage: &Stage, items: Vec<Item>) -> Yield {
    let program = match shell_line(stage) {
        Some(line) => Invocation::of_line(line.pieces())?.with_shell(run.env.get("LOBSTER_SHELL").as_deref()),
        None if stage.words.is_empty() => return Err(stage.needs("a program or --shell")),
        None => {
            Invocation::of_words(&stage.words.iter().map(|word| word.pieces().to_vec()).collect::<Vec<_>>())?
        }
    };
    let stdin = stdin(stage, &items)?;
    drop(items);
    let stdout = run.host.run(program, stdin).await?;
    if stage.is_on("json") {
        let json = if stdout.trim().is_empty() { "null".into() } else { stdout };
        let problem = |error| Failure::permanent(format_args!("the command did not give JSON: {error}"));
        return Item::parse_all(json).map_err(problem);
    }
    Ok(stdout.lines().filter(|line| !line.is_empty()).map(Item::from).collect())
}

/// The line that an `exec` stage gives to the shell. Only space that the author wrote makes a lone word one.
pub(in crate::pipeline) fn shell_line(stage: &Stage) -> Option<&Word> {
    let is_line = |word: &&Word| {
        stage.is_on("shell") || (stage.words.len() == 1 && word.code().contains(char::is_whitespace))
    };
    stage.word("shell").filter(|_| stage.is_on("shell")).or_else(|| stage.words.first().filter(is_line))
}

fn stdin(stage: &Stage, items: &[Item]) -> Result<String, Failure> {
    Ok(match stage.text("stdin").map(|format| format.to_lowercase()).as_deref() {
        None => String::new(),
        Some("raw") => {
            let lines = items.iter().map(|item| if item.is_absent() { "".into() } else { item.line() });
            lines.collect::<Vec<_>>().join("\n")
        }
        Some("json") => Item::array(items).compact(),
        Some("jsonl") => items.iter().map(|item| item.compact() + "\n").collect(),
        Some(other) => {
            return Err(Failure::permanent(format_args!("--stdin takes raw, json or jsonl, not `{other}`")));
        }
    })
}

/// Runs `program` with no shell and no input. One that is a JavaScript file is run by Node.
pub(super) async fn call<H: Host>(
    run: &Run<'_, H>,
    program: &str,
    arguments: &[&str],
) -> Result<String, Failure> {
    let extension = Path::new(program).extension().unwrap_or_default();
    let is_script = ["js", "mjs", "cjs", "ts"].iter().any(|script| extension.eq_ignore_ascii_case(script));
    let words = is_script.then_some("node").into_iter().chain([program]).chain(arguments.iter().copied());
    let invocation = Invocation { argv: words.map(String::from).collect(), env: Vec::new(), direct: None };
    run.host.run(invocation, String::new()).await
}
