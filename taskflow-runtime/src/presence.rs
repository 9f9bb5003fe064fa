//! How processes that share a state folder know of each other.
//!
//! A process that drives flows holds a named pipe open. The pipe has a reader exactly as long as the
//! process lives, whatever becomes of its pid, and a line written to it wakes the process at once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::fs::{CWD, Mode, OFlags};
use taskflow_core::id;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::{Notify, watch};

use crate::{Error, Home};

/// The name that the daemon answers to, beside its own.
pub const DAEMON: &str = "daemon";

/// This process, as others see it.
#[derive(Debug)]
pub(crate) struct Presence {
    pub name: String,
    pipe: PathBuf,
}

impl Presence {
    pub fn announce(home: &Home, bells: Arc<Bells>) -> Result<Self, Error> {
        let name = format!("{}-{}", std::process::id(), id::short(&id::new()));
        let pipe = pipe_of(home, &name);
        let mut lines = BufReader::new(listen(&pipe).map_err(Error::io("create", &pipe))?).lines();
        tokio::spawn(async move {
            while let Ok(Some(subject)) = lines.next_line().await {
                bells.ring(&subject);
            }
        });
        Ok(Self { name, pipe })
    }

    pub fn answer_to(&self, home: &Home, alias: &str) -> Result<(), Error> {
        let link = pipe_of(home, alias);
        let _ = fs::remove_file(&link);
        std::os::unix::fs::symlink(&self.pipe, &link).map_err(Error::io("create", &link))
    }

    pub fn withdraw(&self) {
        let _ = fs::remove_file(&self.pipe);
    }
}

fn pipe_of(home: &Home, name: &str) -> PathBuf {
    home.run().join(format!("{name}.pipe"))
}

fn listen(path: &Path) -> io::Result<pipe::Receiver> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    // Opened for writing too, so that it does not reach its end each time a caller hangs up.
    pipe::Receiver::from_file(open(path, OFlags::RDWR)?)
}

fn open(path: &Path, access: OFlags) -> rustix::io::Result<File> {
    rustix::fs::open(path, access | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).map(File::from)
}

/// Whether the process of that name is alive. If that cannot be told, it is taken to be.
pub fn is_alive(home: &Home, name: &str) -> bool {
    use rustix::io::Errno;
    let pipe = pipe_of(home, name);
    match open(&pipe, OFlags::WRONLY) {
        Err(Errno::NXIO) if name != DAEMON => {
            let _ = fs::remove_file(pipe);
            false
        }
        opened => !matches!(opened, Err(Errno::NXIO | Errno::NOENT)),
    }
}

/// Tells a process, if it is alive, to look at `subject` again: a flow's id, or nothing in particular.
pub fn wake(home: &Home, name: &str, subject: &str) {
    if let Ok(mut pipe) = open(&pipe_of(home, name), OFlags::WRONLY) {
        // A full pipe is a process with wake-ups enough already.
        let _ = pipe.write_all(format!("{subject}\n").as_bytes());
    }
}

/// Whatever in this process waits to be woken.
#[derive(Debug, Default)]
pub(crate) struct Bells {
    by_subject: Mutex<HashMap<String, Arc<Notify>>>,
    vacated: Notify,
    general: watch::Sender<()>,
}

/// The one listener for a subject in this process.
pub(crate) struct Bell {
    bells: Arc<Bells>,
    subject: String,
    rung: Arc<Notify>,
}

impl Bells {
    /// Waits until nothing else in this process listens for `subject`.
    pub async fn hang(self: &Arc<Self>, subject: &str) -> Bell {
        loop {
            let vacated = self.vacated.notified();
            if let Entry::Vacant(hook) = self.hung().entry(subject.to_owned()) {
                let rung = Arc::clone(hook.insert(Arc::default()));
                return Bell { bells: Arc::clone(self), subject: subject.to_owned(), rung };
            }
            vacated.await;
        }
    }

    pub fn general(&self) -> watch::Receiver<()> {
        self.general.subscribe()
    }

    pub fn ring(&self, subject: &str) {
        if let Some(bell) = self.hung().get(subject) {
            bell.notify_one();
        }
        self.general.send_replace(());
    }

    fn hung(&self) -> MutexGuard<'_, HashMap<String, Arc<Notify>>> {
        self.by_subject.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Bell {
    pub async fn rung(&self) {
        self.rung.notified().await;
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        self.bells.hung().remove(&self.subject);
        self.bells.vacated.notify_waiters();
    }
}
