//! The processes that a pipeline would start.

use super::commands::shell_line;
use super::stage::Stage;
use super::syntax;
use crate::expr::Piece;
use crate::shell::ShellCommand;

/// A shell command for each stage of `text` that starts a process. Stages that do not parse are left out.
pub fn processes(text: &str) -> Vec<ShellCommand> {
    let stages = syntax::split(vec![Piece::Code(text.into())]).unwrap_or_default();
    let stages = stages.into_iter().filter_map(|words| Stage::new(words).ok());
    stages.filter_map(|stage| line(&stage)).map(|line| ShellCommand::parse(&line)).collect()
}

fn line(stage: &Stage) -> Option<String> {
    match (stage.command.name, shell_line(stage), stage.words.as_slice()) {
        ("exec", Some(line), _) => Some(line.text().into_owned()),
        ("exec", None, words) => {
            Some(words.iter().map(|word| ["'", &word.text().replace('\'', r"'\''"), "' "].concat()).collect())
        }
        ("gog.gmail.search" | "gog.gmail.send", ..) => Some("gog".into()),
        ("openclaw.agent", ..) => Some("openclaw".into()),
        ("workflows.run", ..) => Some("gh".into()),
        _ => None,
    }
}
