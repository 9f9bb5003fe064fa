//! A `run` step.

use taskflow_core::tasks::Task;
use taskflow_core::{Failure, FailureKind, Text};
use taskflow_lobster::cost;
use taskflow_lobster::expr::Output;
use taskflow_lobster::machine::Outcome;
use taskflow_lobster::shell::ShellCommand;
use tokio_util::sync::CancellationToken;

use super::Job;
use crate::Engine;
use crate::supervisor::{Ending, Finished, Process};

/// The exit statuses by which a shell says that it could not start a program.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;

/// How much of what a command said goes into its error. The rest is in its log.
const LAST_WORDS_BYTES: usize = 1000;

pub(super) async fn perform(job: &Job, command: &ShellCommand) -> Result<Outcome, Failure> {
    let supervisor = &job.engine.supervisor;
    let adopted = match &job.recovering {
        Some(boot) => supervisor.adopt(&job.task_id, boot, &job.stop).await,
        None => Ok(None),
    };
    let finished = match adopted {
        // No other worker could adopt it, and one may run it again.
        Ok(None) if job.engine.is_remote() => {
            supervisor.run_attached(process(job, command)?, &job.stop).await
        }
        Ok(None) => supervisor.run(&job.task_id, process(job, command)?, &job.stop).await,
        Ok(Some(finished)) => Ok(finished),
        Err(error) => Err(error),
    };
    // The command may have run all the same, so only a person may have it run again.
    outcome(
        job,
        finished.map_err(|error| Failure::blocked(format_args!("cannot supervise the command: {error}")))?,
    )
}

pub(super) fn process(job: &Job, command: &ShellCommand) -> Result<Process, Failure> {
    let scope = &job.work.scope;
    let invocation = command.render(scope)?.with_shell(job.env.get("LOBSTER_SHELL").as_deref());
    let mut env = job.env.clone();
    env.extend(invocation.env);
    Ok(Process {
        direct: invocation.direct,
        stdin: job.work.stdin()?.text(scope)?,
        timeout: job.work.timeout,
        masker: job.masker.clone(),
        log: Some(job.engine.home.log(&job.facts.flow_id, &job.task_id)),
        ..Process::new(invocation.argv, env, &job.cwd, job.blobs.clone())
    })
}

fn outcome(job: &Job, Finished { ending, stdout, stderr }: Finished) -> Result<Outcome, Failure> {
    // The supervisor keeps a file of both streams, unless this is all that there is to say.
    let said = match &stdout {
        Text::Inline(stdout) if stderr.trim().is_empty() => job.masker.mask(stdout),
        _ => stderr,
    };
    let outcome = match ending {
        Ending::Exited(0) => done(job, stdout),
        Ending::Interrupted => Ok(Outcome::Interrupted),
        ending => Err(failure(&ending, &said)),
    };
    job.log(said);
    outcome
}

fn done(job: &Job, stdout: Text) -> Result<Outcome, Failure> {
    let output = Output::printed(stdout, &job.blobs)?;
    if let Some(json) = output.json() {
        job.spend(cost::reported(&job.work.scope.read(json)?, &job.env));
    }
    Ok(Outcome::Done(output))
}

fn failure(ending: &Ending, said: &str) -> Failure {
    let kind = match ending {
        Ending::TimedOut(_) => FailureKind::TimedOut,
        Ending::OutputLost(_) => FailureKind::Blocked,
        _ => FailureKind::Permanent,
    };
    let fix = match ending {
        Ending::Exited(NOT_EXECUTABLE) => "; if it is a script, make it runnable with `chmod +x`",
        Ending::Exited(NOT_FOUND) => "; install the program, or check PATH where taskflow runs",
        _ => "",
    };
    let said = said.trim();
    let last_words = match said.ceil_char_boundary(said.len().saturating_sub(LAST_WORDS_BYTES)) {
        _ if said.is_empty() => String::new(),
        0 => format!(": {said}"),
        start => format!(": …{}", &said[start..]),
    };
    Failure::new(kind, format_args!("the command {ending}{last_words}{fix}"))
}

/// Lets go of the tasks whose results have been committed.
pub(crate) fn forget(engine: &Engine, task_ids: &[String]) {
    for task_id in task_ids {
        engine.supervisor.settle(task_id);
    }
}

/// Kills whatever a dead driver left running for `task`.
pub(crate) async fn stop_orphan(engine: &Engine, task: &Task) {
    let stop = CancellationToken::new();
    stop.cancel();
    let boot = task.execution_owner.as_deref().unwrap_or_default();
    if let Err(error) = engine.supervisor.adopt(&task.task_id, boot, &stop).await {
        tracing::warn!(task = task.task_id, "cannot stop its command: {error}");
    }
}
