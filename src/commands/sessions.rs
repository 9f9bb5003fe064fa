//! `sessions`: what recurring runs remember.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::Tx;
use taskflow_runtime::memory::{self, SessionChange};
use taskflow_runtime::{Backend, Error};
use taskflow_session::{Memory, Overview, Session, SessionId, notes, sessions};

use crate::backend;
use crate::terminal::{self, Mode, table, time};

/// See and change what recurring runs remember
#[derive(clap::Args)]
#[command(after_help = "A session is named with or without its `session:` prefix.

Example:
  taskflow sessions note market-intel 'Readers already follow the Fed closely.'")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the sessions
    #[command(after_help = "Example:\n  taskflow sessions list")]
    List,
    /// Show a session's notes, its latest summaries and the titles last delivered
    #[command(after_help = "Example:\n  taskflow sessions show market-intel")]
    Show {
        /// The session's name
        session: SessionId,
    },
    /// Add a standing note, which every later run is told, or remove one
    #[command(after_help = "Examples:
  taskflow sessions note market-intel 'Readers already follow the Fed closely.'
  taskflow sessions note market-intel --remove 2")]
    Note {
        /// The session's name
        session: SessionId,
        /// The note
        #[arg(required_unless_present = "remove")]
        text: Vec<String>,
        /// Remove the note with this number
        #[arg(long, value_name = "N", conflicts_with = "text")]
        remove: Option<u32>,
    },
    /// Forget a session's notes, summaries and delivered stories
    #[command(after_help = "Example:\n  taskflow sessions reset market-intel")]
    Reset {
        /// The session's name
        session: SessionId,
    },
}

impl Args {
    pub fn mode(&self) -> Mode {
        Mode::for_json(self.json)
    }
}

pub async fn run(Args { verb, json }: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    match verb {
        Verb::List => list(&**backend, json).await?,
        Verb::Show { session } => show(&**backend, session, json).await?,
        Verb::Note { session, text, remove } => {
            let change =
                remove.map_or_else(|| SessionChange::AddNote(text.join(" ")), SessionChange::RemoveNote);
            backend.change_session(session.clone(), change).await?;
            show(&**backend, session, json).await?;
        }
        Verb::Reset { session } => {
            backend.change_session(session.clone(), SessionChange::Reset).await?;
            if json {
                terminal::print_json(&json!({"ok": true, "reset": session}))?;
            } else {
                terminal::print(format_args!("Session {session} is empty again."))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(backend: &dyn Backend, json: bool) -> Result<()> {
    let sessions = backend.records().await?.read(sessions::list).await?;
    if json {
        return Ok(terminal::print_json(&json!({"count": sessions.len(), "sessions": sessions}))?);
    }
    if sessions.is_empty() {
        terminal::note("No sessions. One begins when a run with `session: session:NAME` succeeds.");
        return Ok(());
    }
    let now = backend.engine().clock.now();
    let row = |Overview { id, runs, notes, stories, updated_at }| {
        [id, runs.to_string(), notes.to_string(), stories.to_string(), time::relative(updated_at, now)]
    };
    Ok(table::print(&["SESSION", "RUNS", "NOTES", "STORIES", "UPDATED"], sessions.into_iter().map(row))?)
}

async fn show(backend: &dyn Backend, id: SessionId, json: bool) -> Result<()> {
    let read = move |tx: &Tx| {
        let overview = sessions::get(tx, &id)?.ok_or_else(|| memory::unknown(&id))?;
        Ok::<_, Error>((overview, notes::list(tx, &id)?, Memory::load(tx, &Session::Named(id), &[])?))
    };
    let (overview, notes, memory) = backend.records().await?.read(read).await?;
    if json {
        let mut session = json!(overview);
        (session["notes"], session["earlierRuns"]) = (json!(notes), json!(memory.earlier_runs));
        session["alreadyDelivered"] = json!(memory.already_delivered);
        return Ok(terminal::print_json(&session)?);
    }
    let notes: Vec<_> = notes.iter().map(|note| format!("{}. {}", note.id, note.text)).collect();
    let runs = memory.earlier_runs.iter().map(|run| format!("{}\n{}", time::local(run.at), run.summary));
    Ok(table::fields([
        ("Session", Some(overview.id)),
        ("Runs", Some(overview.runs.to_string())),
        ("Stories", Some(overview.stories.to_string())),
        ("Notes", Some(notes.join("\n"))),
        ("Latest runs", Some(runs.collect::<Vec<_>>().join("\n\n"))),
        ("Delivered", Some(memory.already_delivered.join("\n"))),
    ])?)
}
