//! The `taskflow` program: arguments and terminal output. Everything else is in the workspace's crates.
#![cfg_attr(feature = "temporal", recursion_limit = "256")]

mod argv;
mod backend;
mod cli;
mod commands;
mod follow;
#[cfg(test)]
mod manual;
mod packages;
mod terminal;

use std::process::ExitCode;

use taskflow_runtime::supervisor;
use tokio::runtime::Builder;

use crate::cli::Command;

fn main() -> ExitCode {
    if let Some(code) = supervisor::main() {
        return code;
    }
    let command = match cli::parse(std::env::args_os()) {
        Ok(command) => command,
        Err(code) => return code,
    };
    terminal::start_logging(command.is_daemon());
    let mode = command.mode();
    execute(command).unwrap_or_else(|error| terminal::report(mode, &error))
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    let mut builder =
        if command.is_daemon() { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = builder.enable_all().build()?;
    let outcome = runtime.block_on(command.run());
    // A read of the terminal cannot be interrupted, and must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
