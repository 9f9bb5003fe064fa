//! Runs processes so that they outlive the driver that asked for them.
//!
//! The supervisor is a second copy of this program, started once per driving process. It starts each
//! step in a process group of its own, collects the output and enforces the limits. Both sides note
//! what they do in a [`ledger`], from which whoever recovers a flow learns the fate of its steps.
//!
//! ```text
//! driver                          supervisor               ledger
//! commits that the work began
//! Supervisor::run(ticket) ─────▶                           asked
//!                                 spawns                   starting, started
//!                         ◀─────  sees the end             ended
//! commits the result
//! Supervisor::settle(ticket)                               settled
//! ```

mod child;
mod ledger;
mod link;
mod process;
mod recovery;
mod server;
mod system;
#[cfg(test)]
mod tests;
mod transcript;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use taskflow_core::id;
use tokio_util::sync::CancellationToken;

use self::ledger::{Ledger, Record, Segment};
use self::link::Link;
pub(crate) use self::process::byte_limit;
pub use self::process::{Ending, Finished, Process};
use self::server::Order;
pub(crate) use self::server::entry_point;
pub use self::server::main;
pub use self::system::boot_id;
pub(crate) use self::system::kill_group;
pub(crate) use self::transcript::{Stream, Transcript};

/// The driver's handle on its supervisor. Cheap to clone.
#[derive(Clone)]
pub struct Supervisor(Arc<Shared>);

struct Shared {
    folder: PathBuf,
    programs: PathBuf,
    link: Mutex<Option<Arc<Link>>>,
    /// Where each ticket that is not yet settled is written down.
    unsettled: Mutex<HashMap<String, Arc<Segment>>>,
}

impl Supervisor {
    /// `folder` holds the ledgers, and `programs` this program's [other names](crate::links). Nothing is
    /// created or started until it is needed.
    pub fn new(folder: PathBuf, programs: PathBuf) -> Self {
        Self(Arc::new(Shared { folder, programs, link: Mutex::default(), unsettled: Mutex::default() }))
    }

    /// Starts the supervisor ahead of the first step, so that it loads while the caller does other
    /// work. Needs no async runtime. If it fails, the first step tries again and reports why.
    pub fn warm_up(&self) {
        let _ = self.link();
    }

    /// Runs a process that carries on if this future is dropped or this program dies.
    ///
    /// `ticket` names this one attempt. Call [`settle`](Self::settle) once the result is committed.
    pub async fn run(
        &self,
        ticket: &str,
        process: Process,
        stop: &CancellationToken,
    ) -> io::Result<Finished> {
        self.dispatch(Order { ticket: ticket.into(), adoptable: true, process }, stop).await
    }

    /// Runs a process that is killed if this future is dropped or this program dies.
    pub async fn run_attached(&self, process: Process, stop: &CancellationToken) -> io::Result<Finished> {
        let ticket = id::new();
        let _settle = OnDrop(|| self.settle(&ticket));
        self.dispatch(Order { ticket: ticket.clone(), adoptable: false, process }, stop).await
    }

    /// Waits for what an earlier driver began under `ticket`. `None` proves that it never started.
    ///
    /// `boot` is the [`boot_id`] that was committed when the work began. Ledgers are not synced, so
    /// after a restart of the machine a missing line proves nothing.
    pub async fn adopt(
        &self,
        ticket: &str,
        boot: &str,
        stop: &CancellationToken,
    ) -> io::Result<Option<Finished>> {
        let same_boot = boot == boot_id();
        for ledger in Ledger::all(&self.0.folder)? {
            for segment in ledger.segments_with(ticket)? {
                if let Some(finished) = recovery::follow(&segment, ticket, same_boot, stop).await? {
                    lock(&self.0.unsettled).entry(ticket.into()).or_insert_with(|| Arc::new(segment));
                    return Ok(Some(finished));
                }
                segment.append(ticket, &Record::Settled)?;
                segment.ledger().remove_if_spent();
            }
        }
        Ok((!same_boot).then(|| Ending::Interrupted.into()))
    }

    /// Lets go of a result that is now committed. Does nothing for a ticket that ran no process.
    pub fn settle(&self, ticket: &str) {
        let Some(segment) = lock(&self.0.unsettled).remove(ticket) else { return };
        // Without the line the ledger only lasts longer: `sweep` removes it.
        let _ = segment.append(ticket, &Record::Settled);
        Segment::release(segment);
    }

    /// Removes the ledgers that crashes left behind, except those with a ticket that `is_awaited`.
    pub fn sweep(&self, mut is_awaited: impl FnMut(&str) -> bool) -> io::Result<()> {
        for ledger in Ledger::all(&self.0.folder)? {
            if ledger.is_abandoned() && !ledger.unsettled()?.iter().any(|ticket| is_awaited(ticket)) {
                ledger.remove();
            }
        }
        Ok(())
    }

    async fn dispatch(&self, order: Order, stop: &CancellationToken) -> io::Result<Finished> {
        let ticket = order.ticket.as_str();
        // The second round is for a supervisor that died before it had read the order.
        for _ in 0..2 {
            if stop.is_cancelled() {
                return Ok(Ending::Stopped.into());
            }
            let link = self.link()?;
            let segment = link.segment()?;
            segment.append(ticket, &Record::Asked)?;
            lock(&self.0.unsettled).insert(ticket.into(), Arc::clone(&segment));

            if let Some(finished) = link.ask(&order, &segment, stop).await? {
                return Ok(finished);
            }
            if let Some(finished) = recovery::follow(&segment, ticket, true, stop).await? {
                return Ok(finished);
            }
            self.settle(ticket);
        }
        Err(io::Error::other("the process that supervises steps exits as soon as it is started"))
    }

    fn link(&self) -> io::Result<Arc<Link>> {
        let mut link = lock(&self.0.link);
        match &*link {
            Some(open) if !open.is_broken() => Ok(Arc::clone(open)),
            _ => Ok(Arc::clone(link.insert(Arc::new(Link::open(&self.0.folder, &self.0.programs)?)))),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cleans up after a future that may be dropped at any `await`.
struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
