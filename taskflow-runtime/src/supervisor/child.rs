//! One process group, from its start to its end.

use std::convert::Infallible;
use std::fmt::Display;
use std::fs::{self, File};
use std::future::pending;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use futures_util::future::{FusedFuture, FutureExt};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
use taskflow_core::{Text, TextWriter};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::transcript::{Stream, Transcript};
use super::{Ending, Finished, Process};

/// How long a stopped process has to clean up. One that timed out gets no time.
const GRACE: Duration = Duration::from_millis(500);

/// A process that may not be signalled, such as one under `sudo`, is given up after this long.
const UNKILLABLE: Duration = Duration::from_secs(2);

/// How long to go on reading the last words of a process that crashed.
const LAST_WORDS: Duration = Duration::from_millis(50);

const READ_BYTES: usize = 64 * 1024;

pub(super) struct Child {
    leader: tokio::process::Child,
    group: Pid,
    stdout: ChildStdout,
    stderr: ChildStderr,
}

impl Child {
    pub(super) fn spawn(process: &Process) -> io::Result<Self> {
        let pwd =
            pwd(process).map_err(|error| about(format_args!("cwd {}", process.cwd.display()), &error))?;
        let direct = process.direct.as_ref().and_then(|argv| spawn(argv, process, &pwd).ok());
        let mut leader = direct.map_or_else(|| spawn(&process.argv, process, &pwd), Ok)?;
        let group = leader.id().and_then(|pid| Pid::from_raw(pid.cast_signed()));
        match (group, leader.stdout.take(), leader.stderr.take()) {
            (Some(group), Some(stdout), Some(stderr)) => Ok(Self { leader, group, stdout, stderr }),
            _ => Err(io::Error::other("the process has no id or no pipes")),
        }
    }

    pub(super) fn group(&self) -> i32 {
        self.group.as_raw_pid()
    }

    /// Waits until the leader has exited and its output is closed, or until a limit or `stop` ends it.
    pub(super) async fn finish(mut self, process: &Process, stop: impl Future) -> Finished {
        let transcript = Transcript::new(&process.masker, process.log.as_deref());
        let mut output = process.blobs.writer();
        let stdin = self.leader.stdin.take();
        let ending = tokio::select! {
            ending = self.watch(process, &mut output, &transcript) => ending,
            ending = time_out(process.timeout) => ending,
            _ = stop => Ending::Stopped,
            never = feed(stdin, &process.stdin) => match never {},
            never = transcript.go_live() => match never {},
        };
        if ending == Ending::Stopped {
            self.signal(Signal::TERM);
            let _ = timeout(GRACE, self.leader.wait()).await;
        }
        if !matches!(ending, Ending::Exited(_)) {
            self.signal(Signal::KILL);
            let _ = timeout(UNKILLABLE, self.leader.wait()).await;
        }

        let stderr = transcript.finish(ending == Ending::Exited(0));
        if !matches!(ending, Ending::Exited(_)) {
            output.discard();
            return Finished { stderr, ..ending.into() };
        }
        match keep(output).await {
            Ok(stdout) => Finished { ending, stdout, stderr },
            Err(error) => Finished { stderr, ..lost(&error).into() },
        }
    }

    async fn watch(
        &mut self,
        process: &Process,
        output: &mut TextWriter,
        transcript: &Transcript<'_>,
    ) -> Ending {
        let (limit, heard) = (process.max_output_bytes, Notify::new());
        let stdout = drain(&mut self.stdout, limit, |bytes| {
            heard.notify_one();
            transcript.add(Stream::Stdout, bytes);
            output.write_all(bytes)
        });
        let stderr = drain(&mut self.stderr, limit, |bytes| {
            heard.notify_one();
            transcript.add(Stream::Stderr, bytes);
            Ok(())
        });
        let mut reading = pin!(async { tokio::try_join!(stdout, stderr) }.fuse());
        let status = tokio::select! {
            Err(ending) = &mut reading => return ending,
            ending = fall_silent(process.longest_silence, &heard) => return ending,
            status = self.leader.wait() => status,
        };
        match status.map(|status| (status.code(), status.signal())) {
            Ok((Some(code), _)) if reading.is_terminated() => Ending::Exited(code),
            Ok((Some(code), _)) => reading.await.err().unwrap_or(Ending::Exited(code)),
            Ok((None, signal)) => {
                if !reading.is_terminated() {
                    let _ = timeout(LAST_WORDS, reading).await;
                }
                Ending::Signalled(signal.unwrap_or_default())
            }
            Err(error) => lost(&error),
        }
    }

    fn signal(&self, signal: Signal) {
        // A pid is not reused while its group has members. So if the leader has been reaped and a
        // process has its pid, the group is empty and that process is a stranger.
        let is_reused = self.leader.id().is_none() && test_kill_process(self.group).is_ok();
        if !is_reused {
            let _ = kill_process_group(self.group, signal);
        }
    }
}

fn spawn(argv: &[String], process: &Process, pwd: &Path) -> io::Result<tokio::process::Child> {
    let (program, arguments) = argv.split_first().ok_or_else(|| io::Error::other("the command is empty"))?;
    let stdin = match &process.stdin {
        text if text.is_empty() => Stdio::null(),
        Text::Inline(_) => Stdio::piped(),
        Text::Stored(handle) => {
            File::open(process.blobs.path(handle)).map_err(|error| about("stdin", &error))?.into()
        }
    };
    Command::new(program)
        .args(arguments)
        .envs(process.env.overrides())
        .env("PWD", pwd)
        .current_dir(&process.cwd)
        .process_group(0)
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| about(program, &error))
}

/// `PWD` as a shell sets it: the inherited value if that names the working directory, else its real path.
fn pwd(process: &Process) -> io::Result<PathBuf> {
    let identity = |path: &Path| fs::metadata(path).map(|folder| (folder.dev(), folder.ino()));
    let cwd = identity(&process.cwd.join("."))?;
    let inherited = process.env.get("PWD").map(PathBuf::from);
    match inherited.filter(|pwd| pwd.is_absolute() && identity(pwd).is_ok_and(|it| it == cwd)) {
        Some(pwd) => Ok(pwd),
        None => fs::canonicalize(&process.cwd),
    }
}

async fn feed(pipe: Option<ChildStdin>, text: &Text) -> Infallible {
    if let (Some(mut pipe), Text::Inline(text)) = (pipe, text) {
        // A process need not read its input.
        let _ = pipe.write_all(text.as_bytes()).await;
    }
    pending().await
}

async fn drain(
    mut pipe: impl AsyncRead + Unpin,
    limit: u64,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Ending> {
    let mut buffer = Vec::with_capacity(READ_BYTES);
    let mut total = 0;
    while pipe.read_buf(&mut buffer).await.map_err(|error| lost(&error))? > 0 {
        total += buffer.len() as u64;
        if total > limit {
            return Err(Ending::TooMuchOutput(limit));
        }
        take(&buffer).map_err(|error| lost(&error))?;
        buffer.clear();
    }
    Ok(())
}

async fn time_out(limit: Option<Duration>) -> Ending {
    let Some(limit) = limit else { return pending().await };
    sleep(limit).await;
    Ending::TimedOut(limit)
}

async fn fall_silent(limit: Option<Duration>, heard: &Notify) -> Ending {
    let Some(limit) = limit else { return pending().await };
    while timeout(limit, heard.notified()).await.is_ok() {}
    Ending::Silent(limit)
}

/// A large output is synced to disk, which must not hold up the other processes.
async fn keep(output: TextWriter) -> io::Result<Text> {
    if output.is_stored() { tokio::task::spawn_blocking(|| output.finish()).await? } else { output.finish() }
}

fn lost(error: &io::Error) -> Ending {
    Ending::OutputLost(error.to_string())
}

fn about(subject: impl Display, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{subject}: {error}"))
}
