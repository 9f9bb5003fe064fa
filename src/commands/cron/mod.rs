//! `cron`: scheduled jobs, with OpenClaw's flags.

mod add;
mod backfill;
mod flags;
mod foreign;
mod list;
mod next;
mod payload;
mod run;
mod runs;
mod show;
mod timing;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::Tx;
use taskflow_cron::Job;
use taskflow_runtime::jobs::{self, JobChange};
use taskflow_runtime::{Backend, Error};

use crate::backend;
use crate::terminal::{self, Mode};

/// Manage scheduled jobs
#[derive(clap::Args)]
#[command(after_help = "A job is named by its id, the start of its id, or its name.

Examples:
  taskflow cron add --name 'Market brief' --cron '0 7 * * 1-5' --tz America/New_York \\
      --workflow market-brief.lobster
  taskflow cron runs 'Market brief'")]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    /// Print JSON
    #[arg(long, global = true, display_order = usize::MAX)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Verb {
    #[command(alias = "create")]
    Add(Box<add::Add>),
    Edit(Box<add::Edit>),
    List(list::Args),
    /// Show a job, and its next times
    #[command(alias = "get", after_help = "Example:\n  taskflow cron show 'Market brief'")]
    Show(Named),
    Run(run::Args),
    Runs(runs::Args),
    /// Let a job fire again, from its next slot
    #[command(after_help = "Example:\n  taskflow cron enable 'Market brief'")]
    Enable(Named),
    /// Stop a job from firing. Its started runs go on
    #[command(after_help = "Example:\n  taskflow cron disable 'Market brief'")]
    Disable(Named),
    /// Remove a job. Its started runs go on
    #[command(aliases = ["remove", "delete"], after_help = "Example:\n  taskflow cron rm 'Market brief'")]
    Rm(Named),
    Backfill(backfill::Args),
    /// Say whether the scheduler is running, and when it next fires
    #[command(after_help = "Example:\n  taskflow cron status --json")]
    Status,
    Next(next::Args),
}

#[derive(clap::Args)]
struct Named {
    /// The job's id or name
    job: String,
}

impl Args {
    pub fn mode(&self) -> Mode {
        Mode::for_json(self.json)
    }
}

pub async fn run(Args { verb, json }: Args) -> Result<ExitCode> {
    let open = backend::open;
    match verb {
        Verb::Add(args) => add::add(&**open().await?, *args, json).await?,
        Verb::Edit(args) => add::edit(&**open().await?, *args, json).await?,
        Verb::List(args) => list::list(&**open().await?, args, json).await?,
        Verb::Show(Named { job }) => {
            let backend = open().await?;
            show::print(&**backend, lookup(&**backend, job).await?, json).await?;
        }
        Verb::Run(args) => return run::run(&**open().await?, args, json).await,
        Verb::Runs(args) => runs::run(&**open().await?, args, json).await?,
        Verb::Enable(Named { job }) => switch(&**open().await?, job, true, json).await?,
        Verb::Disable(Named { job }) => switch(&**open().await?, job, false, json).await?,
        Verb::Rm(Named { job }) => remove(&**open().await?, job, json).await?,
        Verb::Backfill(args) => return backfill::run(&**open().await?, args, json).await,
        Verb::Status => list::status(&**open().await?, json).await?,
        Verb::Next(args) => next::run(args, json)?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn lookup(backend: &dyn Backend, name: String) -> Result<Job, Error> {
    backend.records().await?.read(move |tx: &Tx| jobs::lookup(tx, &name)).await
}

async fn switch(backend: &dyn Backend, name: String, enabled: bool, json: bool) -> Result<()> {
    let id = lookup(backend, name).await?.id;
    let job = backend.change_job(JobChange::Enable { id, enabled }).await?.job;
    show::print_changed(backend, job, json).await
}

async fn remove(backend: &dyn Backend, name: String, json: bool) -> Result<()> {
    let id = lookup(backend, name).await?.id;
    let job = backend.change_job(JobChange::Remove { id }).await?.job;
    if json {
        return Ok(terminal::print_json(&json!({"ok": true, "removed": true, "id": job.id}))?);
    }
    Ok(terminal::print(terminal::inert(&format!("Removed {}.", job.spec.name)))?)
}
