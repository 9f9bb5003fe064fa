use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use taskflow_core::Tx;
use taskflow_core::id::short;
use taskflow_core::tasks::{self, Task};
use taskflow_runtime::{Backend, Error, logs, plain};

use crate::{backend, terminal};

const POLL: Duration = Duration::from_millis(100);

/// Print what a task wrote, with secrets masked
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks logs 8f8e5853 --follow")]
pub struct Args {
    /// A task's id, the start of one, a run id or a session key
    task: String,
    /// Keep printing until the task ends
    #[arg(long, short)]
    follow: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let mut tail = Tail { task: super::lookup(&**backend, args.task).await?, printed: 0 };
    if args.follow {
        tail.follow(&**backend, true).await?;
    } else {
        print(&tail.advance(&**backend).await?)?;
    }
    if tail.printed == 0 {
        terminal::note(format_args!("Task {} ({}) has no log.", short(&tail.task.task_id), tail.task.status));
    }
    Ok(ExitCode::SUCCESS)
}

/// A task, and how many bytes of its log have been taken.
pub struct Tail {
    pub task: Task,
    pub printed: usize,
}

impl Tail {
    /// Returns once the task has ended.
    pub async fn follow(&mut self, backend: &dyn Backend, aloud: bool) -> Result<()> {
        loop {
            let text = self.advance(backend).await?;
            if aloud {
                print(&text)?;
            }
            if self.task.status.is_final() {
                return Ok(());
            }
            // With no daemon, nothing else would ever end a task whose runner has died.
            plain::adopt_if_orphaned(backend.engine(), &self.task);
            tokio::time::sleep(POLL).await;
        }
    }

    /// What is new. The task is read first, so that the log of one that has ended is whole.
    async fn advance(&mut self, backend: &dyn Backend) -> Result<String> {
        let (task_id, home) = (self.task.task_id.clone(), backend.engine().home.clone());
        let read = move |tx: &Tx| {
            let task = tasks::get(tx, &task_id)?;
            Ok::<_, Error>((logs::read(tx, &home, &task)?, task))
        };
        let (log, task) = backend.records().await?.read(read).await?;
        let new = log.get(self.printed..).unwrap_or_default().to_owned();
        (self.task, self.printed) = (task, self.printed + new.len());
        Ok(new)
    }
}

fn print(text: &str) -> io::Result<()> {
    let mut out = io::stdout();
    let text = if out.is_terminal() { &terminal::inert(&console::strip_ansi_codes(text)) } else { text };
    out.write_all(text.as_bytes()).and_then(|()| out.flush())
}
