//! `tasks notify`, `tasks retry` and `tasks dismiss`.

use std::process::ExitCode;

use anyhow::Result;
use taskflow_core::flows::NotifyPolicy;
use taskflow_core::id::short;
use taskflow_core::tasks;
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_runtime::backend::Caller;
use taskflow_runtime::messaging::{self, Remedied, Remedy};

use crate::backend::{self, Opened};
use crate::follow::Follower;
use crate::terminal::listing::one_of;
use crate::terminal::{self, Mode, table};

/// Change what a task's requester is told
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks notify 8f8e5853 silent")]
pub struct Notify {
    /// A task's id, the start of one, a run id or a session key
    task: String,
    /// Its end, every change of its status, or nothing
    #[arg(ignore_case = true, value_parser = one_of::<NotifyPolicy>())]
    policy: NotifyPolicy,
}

/// Send a result again that did not arrive. The work itself does not run again
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks retry 8f8e5853")]
pub struct Retry {
    /// Tasks or flows
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    /// Send it even if it may have arrived, or has grown old
    #[arg(long)]
    force: bool,
}

/// Give up on a result that did not arrive
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow tasks dismiss 8f8e5853")]
pub struct Dismiss {
    /// Tasks or flows
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
}

pub async fn notify(Notify { task, policy }: Notify) -> Result<ExitCode> {
    let backend = backend::open_own("tasks notify")?;
    let task_id = super::lookup(&**backend, task).await?.task_id;
    let task = backend.engine().store.write(move |tx| tasks::set_notify_policy(tx, &task_id, policy)).await?;
    terminal::note(format_args!("The policy of task {} is now {policy}.", short(&task.task_id)));
    Ok(ExitCode::SUCCESS)
}

pub async fn retry(Retry { ids, force }: Retry) -> Result<ExitCode> {
    remedy_each(&ids, Remedy::Retry { force }).await
}

pub async fn dismiss(Dismiss { ids }: Dismiss) -> Result<ExitCode> {
    remedy_each(&ids, Remedy::Dismiss).await
}

/// One that fails does not keep the others from being tried.
async fn remedy_each(ids: &[String], remedy: Remedy) -> Result<ExitCode> {
    let backend = backend::open().await?;
    let mut overall = ExitCode::SUCCESS;
    for id in ids {
        let code = remedy_one(&backend, id, remedy).await;
        let code = code.unwrap_or_else(|error| terminal::report(Mode::Human, &error));
        if code != ExitCode::SUCCESS {
            overall = code;
        }
    }
    Ok(overall)
}

async fn remedy_one(backend: &Opened, id: &str, remedy: Remedy) -> Result<ExitCode> {
    let Remedied { work_id, onward } = messaging::remedy(&***backend, id, remedy, Caller::Stays).await?;
    let code = match onward {
        Some(onward) => Follower::new(backend, Mode::Human).follow(onward).await?,
        None => ExitCode::SUCCESS,
    };
    let receipts = backend.records().await?.read(move |tx| outbox::of_work(tx, &work_id)).await?;
    let row = |Receipt { destination, purpose, status, error, .. }: &Receipt| {
        [destination.clone(), purpose.to_string(), status.to_string(), error.clone().unwrap_or_default()]
    };
    table::print(&["DESTINATION", "MESSAGE", "STATUS", "DETAIL"], receipts.iter().map(row))?;
    Ok(if receipts.iter().any(|receipt| receipt.status.is_trouble()) { ExitCode::FAILURE } else { code })
}
