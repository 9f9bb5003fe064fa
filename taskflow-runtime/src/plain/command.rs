//! A command, which the supervisor runs so that it outlives its runner. Its ticket is the task's id.

use std::io::{self, Read};

use taskflow_core::{Blobs, Failure, Period, Text};

use super::Command;
use super::attempt::{Attempt, LARGEST_OUTPUT, Outcome, explained, timed_out};
use crate::supervisor::{Ending, Finished, Process};

pub(super) async fn run(attempt: &Attempt, command: &Command) -> Outcome {
    let Attempt { engine, task, masker, stop, timeout } = attempt;
    let mut env = engine.env.clone();
    env.extend(command.env.overrides().clone());
    let process = Process {
        stdin: command.input.as_deref().unwrap_or_default().into(),
        timeout: timeout.map(|limit| limit.0),
        longest_silence: command.longest_silence.map(|limit| limit.0),
        masker: masker.clone(),
        log: Some(attempt.log()),
        ..Process::new(command.argv.clone(), env, &command.cwd, attempt.blobs())
    };
    outcome(attempt, engine.supervisor.run(&task.task_id, process, stop).await)
}

/// Waits for the command that a dead runner began. `None` proves that it never started.
pub(super) async fn adopt(attempt: &Attempt) -> Option<Outcome> {
    let Attempt { engine, task, stop, .. } = attempt;
    let boot = task.detail.as_ref().and_then(|detail| detail["boot"].as_str()).unwrap_or_default();
    let finished = engine.supervisor.adopt(&task.task_id, boot, stop).await.transpose()?;
    Some(outcome(attempt, finished))
}

fn outcome(attempt: &Attempt, finished: io::Result<Finished>) -> Outcome {
    let Finished { ending, stdout, stderr } = match finished {
        Ok(finished) => finished,
        Err(cause) => {
            return Outcome::of(Err(Failure::permanent(format_args!("cannot run the command: {cause}"))));
        }
    };
    let result = match ending {
        Ending::Exited(0) => output(&attempt.blobs(), &stdout)
            .map_err(|cause| Failure::permanent(format_args!("cannot read the command's output: {cause}"))),
        Ending::Interrupted => return Outcome::lost(),
        Ending::TimedOut(limit) => Err(timed_out(Period(limit))),
        _ => Err(Failure::permanent(explained(format_args!("the command {ending}"), &stderr))),
    };
    match ending {
        Ending::Exited(code) => Outcome::of(result).with("exitCode", code.into()),
        _ => Outcome::of(result),
    }
}

fn output(blobs: &Blobs, stdout: &Text) -> io::Result<String> {
    let mut bytes = Vec::new();
    blobs.open(stdout)?.take(LARGEST_OUTPUT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > LARGEST_OUTPUT {
        // At the end of a line, since half a secret would not be masked.
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        bytes.extend(b"\n[cut off at 1 MiB]\n");
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
