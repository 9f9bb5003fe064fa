//! `cron add` and `cron edit`.

use anyhow::Result;
use serde_json::json;
use taskflow_runtime::Backend;
use taskflow_runtime::jobs::{Changed, JobChange};

use super::flags::JobFlags;
use super::{lookup, show};
use crate::terminal;

/// Add a job
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow cron add --name 'Market brief' --cron '0 7 * * 1-5' --tz America/New_York \\
      --session session:market-intel --workflow market-brief.lobster --message 'Lead with rates.' \\
      --announce --channel slack --to channel:C1234567890
  taskflow cron add --every 10m --command ./probe.sh --on-failure slack:C0OPS
  taskflow cron add --at 20m --system-event 'Review the brief' --to slack:C0EDITORS")]
pub struct Add {
    /// The schedule, or the job's name if a flag gives the schedule
    #[arg(value_name = "SCHEDULE|NAME")]
    first: Option<String>,
    /// The same as --message
    #[arg(value_name = "MESSAGE", conflicts_with = "message")]
    second: Option<String>,
    /// Update the job that was added with this key, if there is one
    #[arg(long, value_name = "KEY")]
    declaration_key: Option<String>,
    /// Add it without letting it fire
    #[arg(long)]
    disabled: bool,
    #[command(flatten)]
    flags: JobFlags,
}

/// Change a job. What is not named stays as it is
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow cron edit 'Market brief' --cron '30 6 * * 1-5'")]
pub struct Edit {
    /// The job's id or name
    job: String,
    /// Let it fire again
    #[arg(long, conflicts_with = "disable")]
    enable: bool,
    /// Stop it from firing
    #[arg(long)]
    disable: bool,
    #[command(flatten)]
    flags: JobFlags,
}

pub async fn add(backend: &dyn Backend, args: Add, json: bool) -> Result<()> {
    let Add { first, second, declaration_key, disabled, flags } = args;
    let is_declared = declaration_key.is_some();
    let mut spec = flags.with_words(first, second)?.into_spec(None, backend.engine().clock.now())?;
    spec.declaration_key = declaration_key;
    let declare = JobChange::Declare { spec: Box::new(spec), enabled: !disabled };
    let Changed { job, created } = backend.change_job(declare).await?;
    if json && is_declared {
        show::warn(backend.engine(), &job);
        let job = show::view(backend, job).await?.to_json();
        return Ok(terminal::print_json(&json!({"created": created, "job": job}))?);
    }
    show::print_changed(backend, job, json).await
}

pub async fn edit(
    backend: &dyn Backend,
    Edit { job, enable, disable, flags }: Edit,
    json: bool,
) -> Result<()> {
    let mut job = lookup(backend, job).await?;
    let spec = flags.into_spec(Some(&job.spec), backend.engine().clock.now())?;
    if spec != job.spec {
        job = backend.change_job(JobChange::Update { id: job.id, spec: Box::new(spec) }).await?.job;
    }
    if enable || disable {
        job = backend.change_job(JobChange::Enable { id: job.id, enabled: enable }).await?.job;
    }
    show::print_changed(backend, job, json).await
}
