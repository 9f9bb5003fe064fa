use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use taskflow_core::Env;
use taskflow_runtime::Error;
use taskflow_runtime::service::{Manager, Service};

use crate::terminal;
use crate::terminal::listing::one_of;

/// Have the system keep the daemon running
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow service install ~/briefings")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Write a systemd user unit or a launchd agent for `taskflow serve`, and say how to start it
    #[command(after_help = "Example:\n  taskflow service install ~/briefings")]
    Install {
        /// The folders to serve
        #[arg(value_name = "DIR")]
        folders: Vec<PathBuf>,
        /// Which to write for
        #[arg(long, value_parser = one_of::<Manager>(), default_value_t = Manager::OF_THIS_SYSTEM)]
        manager: Manager,
        /// Print the file, and write nothing
        #[arg(long)]
        print: bool,
    },
}

pub fn run(Args { verb: Verb::Install { folders, manager, print } }: Args) -> Result<ExitCode> {
    let env = Env::default();
    let service = Service::new(manager, &env, &folders)?;
    if print {
        terminal::print(service.text().trim_end())?;
        return Ok(ExitCode::SUCCESS);
    }
    let path = service.path(&env).context("there is no home folder to install into; use --print")?;
    let left_behind = service.left_behind(&env)?.join(", ");
    service.home.create()?;
    let written =
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, service.text()));
    written.map_err(Error::io("write", &path))?;
    terminal::print(format_args!("Wrote {}", path.display()))?;
    if !left_behind.is_empty() {
        terminal::note(format_args!(
            "These are set here, and the service will not have them: {left_behind}."
        ));
    }
    terminal::note(service.next_steps(&path));
    Ok(ExitCode::SUCCESS)
}
