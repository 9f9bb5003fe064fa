//! Maintenance: settling what dead processes left behind, and pruning what is past keeping.

mod files;
mod prune;
mod reconcile;

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};
use taskflow_core::{Period, Store, maintenance};

use crate::plain::Restart;
use crate::{Engine, Error};

/// `[retention]`
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RetentionConfig {
    /// Finished flows and tasks, with their outputs and logs.
    pub flows: Period,
    /// Delivered briefings, approval records and the history of scheduled runs.
    pub records: Period,
}

impl Default for RetentionConfig {
    fn default() -> Self {
        Self { flows: Period::days(7), records: Period::days(90) }
    }
}

/// What maintenance did, or would do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Upkeep {
    pub tasks: Counts,
    pub task_flows: Counts,
    /// Those of [`RetentionConfig::records`].
    pub records: Counts,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// Given the status that they really have.
    pub reconciled: usize,
    /// Taken up from a process that died.
    pub recovered: usize,
    pub pruned: usize,
}

/// Says what [`apply`] would do, and changes nothing.
pub async fn preview(engine: &Engine) -> Result<Upkeep, Error> {
    let mut upkeep = Upkeep::default();
    reconcile::preview(engine, &mut upkeep).await?;
    prune::preview(engine, &mut upkeep).await?;
    Ok(upkeep)
}

pub async fn apply(engine: &Engine) -> Result<Upkeep, Error> {
    let mut upkeep = Upkeep::default();
    reconcile::apply(engine, Restart::Never, &mut upkeep).await?;
    prune::apply(engine, &mut upkeep).await?;
    Ok(upkeep)
}

/// The quick half of [`apply`], for the daemon.
pub(crate) async fn sweep(engine: &Engine) -> Result<(), Error> {
    reconcile::apply(engine, Restart::ScheduledJobs, &mut Upkeep::default()).await
}

/// The quick half of [`apply`], for a command that finds no daemon to have done it.
pub(crate) async fn settle(engine: &Engine) -> Result<(), Error> {
    reconcile::apply(engine, Restart::Never, &mut Upkeep::default()).await
}

/// The slow half of [`apply`], for the daemon.
pub(crate) async fn prune(engine: &Engine) -> Result<(), Error> {
    prune::apply(engine, &mut Upkeep::default()).await
}

/// Copies the live database to a new file, which appears whole or not at all. Returns its size.
pub async fn backup(store: &Store, target: &Path) -> Result<u64, Error> {
    let target = std::path::absolute(target).map_err(Error::io("find", target))?;
    let folder = target.parent().unwrap_or(&target);
    // Private from the start, since the database holds resume tokens.
    let copy = tempfile::NamedTempFile::new_in(folder).map_err(Error::io("write to", folder))?;
    let refused = |cause| Error::refused(format_args!("cannot write {}: {cause}", target.display()));
    maintenance::copy_database(store, copy.path()).await.map_err(|cause| refused(cause.to_string()))?;
    copy.as_file().sync_all().map_err(Error::io("write", &target))?;
    let copy = copy.persist_noclobber(&target).map_err(|failed| match failed.error.kind() {
        ErrorKind::AlreadyExists => {
            refused("it exists, and a backup never overwrites; name a new file".into())
        }
        _ => Error::io("write", &target)(failed.error),
    })?;
    File::open(folder).and_then(|folder| folder.sync_all()).map_err(Error::io("write to", folder))?;
    Ok(copy.metadata().map_err(Error::io("read", &target))?.len())
}
