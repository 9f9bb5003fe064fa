//! What to run, and how it ended.

use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use taskflow_core::{Blobs, Env, Failure, Masker, Text};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Process {
    /// The program and its arguments.
    pub argv: Vec<String>,
    /// A quicker way to do the same, tried first. If it cannot be started, `argv` is.
    pub direct: Option<Vec<String>>,
    pub env: Env,
    pub cwd: PathBuf,
    pub stdin: Text,
    /// Holds a large `stdin`, and receives a large output.
    pub blobs: Blobs,
    pub timeout: Option<Duration>,
    /// How long it may go without writing to either stream.
    pub longest_silence: Option<Duration>,
    /// The most that the process may write to each of its two streams.
    pub max_output_bytes: u64,
    /// Applied to the log and to [`Finished::stderr`], not to the output.
    pub masker: Masker,
    /// Receives both streams as they are written. A process that is done within a tenth of a second
    /// and leaves only a small output gets no file, since its result says it all.
    pub log: Option<PathBuf>,
}

impl Process {
    pub const LIMIT_VARIABLE: &str = "LOBSTER_MAX_OUTPUT_BYTES";
    /// The limit on each stream, unless that variable sets another.
    pub const MAX_OUTPUT_BYTES: u64 = 256 * 1024 * 1024;

    /// A process with no input, time limit or log.
    pub fn new(argv: Vec<String>, env: Env, cwd: impl Into<PathBuf>, blobs: Blobs) -> Self {
        let limit = byte_limit(&env, Self::LIMIT_VARIABLE).unwrap_or_default();
        Self {
            argv,
            direct: None,
            env,
            cwd: cwd.into(),
            stdin: Text::default(),
            blobs,
            timeout: None,
            max_output_bytes: limit.unwrap_or(Self::MAX_OUTPUT_BYTES),
            longest_silence: None,
            masker: Masker::default(),
            log: None,
        }
    }
}

/// The limit that `variable` sets, if it is not blank.
pub(crate) fn byte_limit(env: &Env, variable: &str) -> Result<Option<u64>, Failure> {
    let Some(limit) = env.get(variable).filter(|limit| !limit.trim().is_empty()) else { return Ok(None) };
    let limit = limit.trim().parse().map(NonZeroU64::get);
    limit
        .map(Some)
        .map_err(|_| Failure::permanent(format_args!("{variable} must be a number of bytes, 1 or more")))
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    pub ending: Ending,
    /// Empty unless the process [exited](Ending::Exited).
    pub stdout: Text,
    /// The last few kilobytes, masked.
    pub stderr: String,
}

/// Unless it exited, the process's whole group has been killed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    #[error("exited with status {0}")]
    Exited(i32),
    #[error("was killed by signal {0}")]
    Signalled(i32),
    #[error("timed out after {}ms", .0.as_millis())]
    TimedOut(Duration),
    #[error("was stopped: it printed nothing for {}s", .0.as_secs())]
    Silent(Duration),
    #[error("was stopped")]
    Stopped,
    #[error("was stopped: its output exceeded {0} bytes; write less, or raise LOBSTER_MAX_OUTPUT_BYTES")]
    TooMuchOutput(u64),
    #[error("could not be started: {0}")]
    NotStarted(String),
    /// It ran, but its output could not be stored.
    #[error("lost its output: {0}")]
    OutputLost(String),
    /// It may have started, and nobody saw how far it got.
    #[error("was interrupted")]
    Interrupted,
}

impl From<Ending> for Finished {
    fn from(ending: Ending) -> Self {
        Self { ending, stdout: Text::default(), stderr: String::new() }
    }
}
