//! The long-running process: a few services over one engine.

mod flows;
mod folders;
mod outbox;
mod scheduler;
mod upkeep;

use std::fs::{File, TryLockError};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::task::JoinSet;

use crate::presence::DAEMON;
use crate::{Backend, Engine, Error};

/// How long work that would die with the process gets to finish, at shutdown.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DaemonConfig {
    /// The most flows that run at once. Parked ones do not count.
    pub max_flows: NonZeroU32,
}

impl Default for DaemonConfig {
    fn default() -> Self {
        Self { max_flows: NonZeroU32::MIN.saturating_add(127) }
    }
}

pub struct Daemon {
    engine: Engine,
    /// Those that it was given, or else those whose jobs are on record.
    pub folders: Vec<PathBuf>,
    services: JoinSet<()>,
    _lock: File,
}

impl Daemon {
    /// Becomes the state folder's one daemon, and starts on its flows and on the workflows in `folders`.
    /// On Temporal, the workers see to flows, slots and letters.
    pub async fn start(backend: &Arc<dyn Backend>, folders: Vec<PathBuf>) -> Result<Self, Error> {
        let engine = backend.engine();
        let lock = lock(engine)?;
        taskflow_core::maintenance::allow_long_log(&engine.store).await?;
        engine.presence().await?.answer_to(&engine.home, DAEMON)?;
        let mut services = JoinSet::new();
        // Before the scheduler starts, so that slots are caught up with the files as they are now.
        let watched = folders::Folders::load(Arc::clone(backend), &folders).await?;
        let folders = watched.as_ref().map(|watched| watched.paths.clone()).unwrap_or_default();
        if let Some(watched) = watched {
            services.spawn(watched.serve());
        }
        if !engine.is_remote() {
            engine.warm_up();
            services.spawn(scheduler::serve(engine.clone()));
            services.spawn(flows::serve(engine.clone()));
            services.spawn(outbox::serve(engine.clone()));
        }
        services.spawn(upkeep::serve(engine.clone()));
        Ok(Self { engine: engine.clone(), folders, services, _lock: lock })
    }

    /// Each service returns once `engine.closing` is cancelled. Running shell steps carry on.
    pub async fn stop(mut self) {
        self.engine.closing.cancel();
        let _ =
            tokio::time::timeout(GRACE, async { while self.services.join_next().await.is_some() {} }).await;
        upkeep::fold_log(&self.engine).await;
    }
}

fn lock(engine: &Engine) -> Result<File, Error> {
    let path = engine.home.run().join("daemon.lock");
    let file = File::create(&path).map_err(Error::io("create", &path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path)(cause)),
        Err(TryLockError::WouldBlock) => Err(Error::refused(format_args!(
            "a daemon already serves {}; stop it first, or give this one a TASKFLOW_HOME of its own",
            engine.home.path().display()
        ))),
    }
}
