//! What people and programs see. Results go to stdout; progress, hints and errors go to stderr.

pub mod listing;
pub mod outcome;
pub mod problems;
pub mod progress;
pub mod prompt;
pub mod signals;
pub mod table;
pub mod time;

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use console::style;
use serde::Serialize;
use taskflow_runtime::Error;
use taskflow_runtime::envelope::{Envelope, Fault};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Human,
    /// One JSON envelope on stdout, whatever happens.
    Tool,
}

impl Mode {
    /// For a command whose `--json` also puts its errors in an envelope.
    pub fn for_json(json: bool) -> Self {
        if json { Self::Tool } else { Self::Human }
    }
}

/// The flags that choose a [`Mode`].
#[derive(clap::Args)]
pub struct Audience {
    /// `tool` prints one JSON envelope and never prompts
    #[arg(long, value_name = "human|tool")]
    mode: Option<String>,
    /// The same as `--mode tool`
    #[arg(long)]
    json: bool,
}

impl Audience {
    pub fn mode(&self) -> Mode {
        Mode::for_json(self.json || self.mode.as_deref() == Some("tool"))
    }
}

/// `TASKFLOW_LOG` takes a level, or a list such as `taskflow_runtime=debug,warn`.
pub fn start_logging(daemon: bool) {
    let usual = if daemon { "taskflow=info,warn" } else { "warn" };
    let filter: Targets =
        std::env::var("TASKFLOW_LOG").as_deref().unwrap_or(usual).parse().unwrap_or_default();
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .with_ansi(false)
        .with_writer(io::stderr)
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// Writes a line to stdout.
pub fn print(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{text}")
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Writes a line to stderr, if it is open.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// `text` without the control characters that would let it drive the terminal.
pub fn inert(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && !matches!(letter, '\n' | '\t'), "")
}

/// Prints an error for whoever is reading, and gives the exit code.
pub fn report(mode: Mode, error: &anyhow::Error) -> ExitCode {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::FAILURE;
    }
    let typed =
        error.downcast_ref::<Fault>().cloned().or_else(|| error.downcast_ref::<Error>().map(Fault::from));
    let fault = typed.unwrap_or_else(|| Fault::runtime(format_args!("{error:#}")));
    let code = fault.exit_code();
    match mode {
        Mode::Tool => drop(print_json(&Envelope::of_fault(fault))),
        Mode::Human if let Some(Error::Invalid(file)) = error.downcast_ref() => {
            file.errors.iter().for_each(problems::show);
        }
        Mode::Human => complain(&fault.message),
    }
    code.into()
}

pub fn complain(message: &str) {
    note(format_args!("{} {}", style("error:").for_stderr().red().bold(), inert(message)));
}
