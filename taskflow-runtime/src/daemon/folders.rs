//! The service that reloads served folders when they change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use taskflow_lobster::document;
use tokio::sync::{Mutex, Notify};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::jobs::folder::locate;
use crate::jobs::served::{Change, FileChange, Served};
use crate::{Backend, Engine, Error};

/// An editor or `git` has finished once a folder has been still for this long.
const QUIET: Duration = Duration::from_millis(150);
/// A folder that is never still is read after this long all the same.
const LONGEST_SETTLING: Duration = Duration::from_secs(3);
/// Between looks for what raises no event: a network disk, the target of a link, a folder that is back.
const PATROL: Duration = Duration::from_mins(2);
/// Files that change together take effect together, up to this many. It bounds the memory that a reload takes.
const FILES_PER_COMMIT: usize = 250;

pub(super) struct Folders {
    engine: Engine,
    backend: Arc<dyn Backend>,
    pub paths: Vec<PathBuf>,
    /// Shared with the thread that reads the files.
    lookout: Arc<Mutex<(Served, RecommendedWatcher)>>,
    changed: Arc<Notify>,
}

impl Folders {
    /// Loads the folders' jobs. `None` if there is no folder to watch.
    pub async fn load(backend: Arc<dyn Backend>, folders: &[PathBuf]) -> Result<Option<Self>, Error> {
        let engine = backend.engine().clone();
        let folders: Vec<_> = folders.iter().map(|folder| locate(folder)).collect::<Result<_, _>>()?;
        let named = folders.clone();
        let mut served = backend.records().await?.read(|tx| Served::new(tx, folders)).await?;
        if engine.is_remote() {
            served.confine_to(named);
        }
        let paths = served.folders.clone();
        if paths.is_empty() {
            return Ok(None);
        }
        let changed = Arc::new(Notify::new());
        let bell = Arc::clone(&changed);
        let hear = move |event: notify::Result<Event>| {
            if event.as_ref().map_or(true, may_matter) {
                bell.notify_one();
            }
        };
        let watcher = RecommendedWatcher::new(hear, Config::default().with_event_kinds(EventKindMask::CORE))
            .map_err(|cause| Error::refused(format_args!("cannot watch folders for changes: {cause}")))?;
        let folders =
            Self { engine, backend, paths, lookout: Arc::new(Mutex::new((served, watcher))), changed };
        folders.reload().await.map(|()| Some(folders))
    }

    pub async fn serve(self) {
        while self.engine.closing.run_until_cancelled(settled_change(&self.changed)).await.is_some() {
            if let Err(error) = self.reload().await {
                tracing::error!("cannot reload the served folders: {error}");
            }
        }
    }

    async fn reload(&self) -> Result<(), Error> {
        let mut lookout = Arc::clone(&self.lookout).lock_owned().await;
        let look = move || {
            let (served, watcher) = &mut *lookout;
            served.look(&mut |folder| watch(watcher, folder))
        };
        let changes = spawn_blocking(look).await.map_err(Error::refused)?;
        let stored = self.store(&changes).await;
        if stored.is_err() {
            self.lookout.lock().await.0.distrust(changes);
        }
        stored
    }

    async fn store(&self, changes: &[Change]) -> Result<(), Error> {
        for batch in changes.chunks(FILES_PER_COMMIT) {
            let (engine, batch) = (self.engine.clone(), batch.to_vec());
            let read = move || batch.iter().map(|change| FileChange::of(&engine, change)).collect();
            self.backend.change_files(spawn_blocking(read).await.map_err(Error::refused)?).await?;
            self.engine.bells.ring("");
        }
        Ok(())
    }
}

/// A folder that is missing is reported when it is read.
fn watch(watcher: &mut RecommendedWatcher, folder: &Path) {
    if let Err(cause) = watcher.watch(folder, RecursiveMode::NonRecursive)
        && folder.exists()
    {
        tracing::warn!("cannot watch {}, so its changes take minutes to be seen: {cause}", folder.display());
    }
}

/// Steps often write beside their workflow, and that is no reason to look.
fn may_matter(event: &Event) -> bool {
    event.need_rescan() || event.paths.iter().any(|path| document::is_workflow_file(path) || !path.is_file())
}

async fn settled_change(changed: &Notify) {
    tokio::select! {
        () = changed.notified() => {}
        () = sleep(PATROL) => {}
    }
    let _ =
        timeout(LONGEST_SETTLING, async { while timeout(QUIET, changed.notified()).await.is_ok() {} }).await;
}
