use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::cli::Command;
use crate::terminal;

/// Print a script that completes taskflow's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow completions bash > ~/.local/share/bash-completion/completions/taskflow
  taskflow completions zsh > ~/.zfunc/_taskflow
  taskflow completions fish > ~/.config/fish/completions/taskflow.fish")]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    // The generator panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "taskflow", &mut script);
    terminal::print(String::from_utf8_lossy(&script).trim_end())?;
    Ok(ExitCode::SUCCESS)
}
