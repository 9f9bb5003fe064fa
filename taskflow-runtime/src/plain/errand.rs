//! `tasks spawn`: handing a task to a process of its own, which outlives the one that asked.

use std::io::{self, Write};
use std::process::Stdio;

use serde_json::json;
use taskflow_connectors::channels::Destination;
use taskflow_core::Tx;
use taskflow_core::flows::NotifyPolicy;
use taskflow_core::tasks::{self, Ending, NewTask, Runtime, Task, TaskStatus};
use taskflow_delivery::updates::Origin;
use taskflow_session::Session;
use tokio::io::AsyncReadExt;

use super::runner::Runner;
use super::{Assignment, Work};
use crate::{Engine, Error, launch};

/// Detached work, and who is to hear of it.
#[derive(Debug, Clone)]
pub struct Errand {
    pub assignment: Assignment,
    pub label: Option<String>,
    /// Its owner. Without a named one, that is this account.
    pub session: Session,
    pub to: Option<Destination>,
    pub notify: NotifyPolicy,
}

impl Errand {
    /// Returns once a second copy of this program has taken the task over.
    pub async fn spawn(self, engine: &Engine) -> Result<Task, Error> {
        let (new, me) = (self.describe(engine)?, engine.process_name().await?);
        let task = engine.store.write(move |tx| super::record(tx, new, &self.assignment, &me)).await?;
        let last_words = start_runner(&task.task_id).await.unwrap_or_else(|cause| cause.to_string());
        let here = engine.clone();
        engine
            .store
            .write(move |tx: &Tx| match tasks::get(tx, &task.task_id)? {
                task if task.status == TaskStatus::Queued => {
                    let error = format!("no process could be started for it: {}", last_words.trim());
                    super::end(tx, &here, &task.task_id, Ending::with_error(TaskStatus::Failed, error), "")
                }
                task => Ok(task),
            })
            .await
    }

    fn describe(&self, engine: &Engine) -> Result<NewTask, Error> {
        let (runtime, text) = match &self.assignment.work {
            Work::Command(command) => {
                let line = shlex::try_join(command.argv.iter().map(String::as_str));
                (Runtime::Subagent, line.map_err(Error::refused)?)
            }
            Work::Turn(turn) => (Runtime::Subagent, turn.message.clone()),
            Work::Prompt(prompt) => (Runtime::Acp, prompt.message.clone()),
        };
        if self.to == Some(Destination::Stdout) {
            return Err(Error::refused(
                "a detached task has no stdout; use --wait, or `taskflow tasks logs`",
            ));
        }
        let folder = std::env::current_dir().map_err(Error::io("find", ".".as_ref()))?;
        if let Some(to) = &self.to {
            engine.channels(&engine.env, &folder).open(to).map_err(Error::refused)?;
        }
        let origin =
            self.to.as_ref().map(|to| json!(Origin { channel: None, to: to.clone().into(), folder }));
        let owner_key = match self.session {
            Session::Isolated => format!("user:{}", launch::user(&engine.env)),
            Session::Named(_) => self.session.to_string(),
        };
        Ok(NewTask {
            label: self.label.clone(),
            owner_key,
            requester_origin: origin,
            notify_policy: self.notify,
            ..NewTask::new(runtime, engine.masker(&[], &engine.env).mask(&text))
        })
    }
}

/// Waits until the runner writes to its stdout or exits. If it exits, this gives what it said on stderr.
async fn start_runner(task_id: &str) -> io::Result<String> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    command
        .args(["tasks", "work", task_id])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut runner = command.spawn()?;
    if let Some(mut stdout) = runner.stdout.take()
        && stdout.read_u8().await.is_ok()
    {
        return Ok(String::new());
    }
    Ok(String::from_utf8_lossy(&runner.wait_with_output().await?.stderr).into_owned())
}

/// The other end of [`Errand::spawn`]: leaves the terminal's session, claims the task, says so, and runs it.
pub async fn take_over(engine: &Engine, task_id: String) -> Result<Task, Error> {
    rustix::process::setsid().map_err(|cause| Error::refused(format_args!("cannot detach: {cause}")))?;
    let runner = Runner::start(engine.clone(), task_id).await?;
    // Whoever asked may be gone already.
    let _ = writeln!(io::stdout());
    runner.finish().await
}
