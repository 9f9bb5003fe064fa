use std::process::ExitCode;

use anyhow::{Context, Result};
use taskflow_runtime::Engine;
use taskflow_runtime::access::{self, Keyring, Pass};

use crate::terminal;

/// Print a link that opens the dashboard, signed in
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  taskflow dashboard\n  taskflow dashboard --as editor")]
pub struct Args {
    /// Sign in with this named token, and not as the owner
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let engine = Engine::open()?;
    let url =
        access::dashboard_url(&engine).context("no daemon is running; start one with `taskflow serve`")?;
    let pass = Keyring::open(&engine)?.invite(args.name.as_deref())?;
    terminal::print(access::sign_in_link(&url, &pass))?;
    terminal::note(format_args!("It works once, within {}.", Pass::Link.lifetime()));
    Ok(ExitCode::SUCCESS)
}
