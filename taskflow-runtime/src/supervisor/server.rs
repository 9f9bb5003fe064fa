//! The supervisor itself. It takes orders until its driver is gone, then sees the last processes out.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, thread};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::child::Child;
use super::ledger::{Ledger, Record, Segment};
use super::{Ending, Finished, Process, link, recovery, system};
use crate::links;
use crate::perform::pipeline::jq;

/// The first argument that makes this program a supervisor.
const ROLE: &str = "__supervise";

/// Whether this program calls [`main`], and so can be started again as a supervisor.
static HAS_ENTRY_POINT: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub ticket: String,
    /// Whether the process carries on without its driver.
    pub adoptable: bool,
    pub process: Process,
}

/// Generic so that the sender can lend its order.
#[derive(Serialize, Deserialize)]
pub(super) enum Request<O> {
    /// With the segment that holds the ticket.
    Start(O, PathBuf),
    Stop(String),
    /// The driver no longer waits for this ticket.
    Detach(String),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub ticket: String,
    pub finished: Finished,
}

/// Call this first in `main`, and exit with the code if there is one: this process was a supervisor,
/// or ran a `jq` stage.
///
/// In a program that never calls it, the supervisor is a thread and dies with the program.
pub fn main() -> Option<ExitCode> {
    HAS_ENTRY_POINT.store(true, Ordering::Relaxed);
    if let Some(code) = jq::main() {
        return Some(code);
    }
    let mut args = env::args_os().skip(1);
    let folder = args.next().filter(|role| role == ROLE).and_then(|_| args.next())?;
    let supervise = || {
        // Out of reach of the terminal, and of signals to the driver's group.
        rustix::process::setsid()?;
        system::allow_many_files();
        let socket = io::stdin().as_fd().try_clone_to_owned()?;
        let lock = io::stdout().as_fd().try_clone_to_owned()?;
        serve(socket.into(), &Ledger::at(folder.into()), lock.into())
    };
    Some(if supervise().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// This program, if it calls [`main`].
pub(crate) fn entry_point() -> Option<PathBuf> {
    system::this_program().ok().filter(|_| HAS_ENTRY_POINT.load(Ordering::Relaxed))
}

/// The lock is taken before the supervisor starts and handed over, so that it never seems dead too soon.
pub(super) fn launch(socket: UnixStream, ledger: &Ledger, lock: File, programs: &Path) -> io::Result<()> {
    let thread = thread::Builder::new().name("supervisor".into());
    if let Some(program) = entry_point() {
        // Steps inherit this. A `PATH` set for each of them would cost `posix_spawn`.
        let path = links::offer(programs)
            .inspect_err(|error| tracing::warn!("steps will not find openclaw.invoke: {error}"));
        let mut supervisor = Command::new(program)
            .envs(path.map(|path| ("PATH", path)))
            .arg0("taskflow")
            .arg(ROLE)
            .arg(ledger.folder())
            .stdin(OwnedFd::from(socket))
            .stdout(lock)
            .stderr(Stdio::null())
            .spawn()?;
        thread.spawn(move || supervisor.wait().map(drop))?;
    } else {
        let ledger = ledger.clone();
        thread.spawn(move || serve(socket, &ledger, lock))?;
    }
    Ok(())
}

pub(super) fn line(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub(super) fn halves(socket: UnixStream) -> io::Result<(OwnedReadHalf, OwnedWriteHalf)> {
    socket.set_nonblocking(true)?;
    Ok(tokio::net::UnixStream::from_std(socket)?.into_split())
}

fn serve(socket: UnixStream, ledger: &Ledger, mut lock: File) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (reader, writer) = halves(socket)?;
        let (replies, outgoing) = mpsc::unbounded_channel();
        tokio::spawn(link::write_all(writer, outgoing));
        let mut server = Server::default();
        server.take_orders(reader, &replies).await;

        // If the disk is full, those who wait for this learn as much when the lock is released.
        let _ = lock.write_all(b"closed\n");
        server.controls.values().for_each(|control| control.detach.cancel());
        while server.running.join_next().await.is_some() {}
        ledger.remove_if_spent();
        Ok(())
    })
}

#[derive(Default)]
struct Server {
    running: JoinSet<Reply>,
    controls: HashMap<String, Control>,
    /// The segment of the last order, which the next is likely to share.
    segment: Option<Arc<Segment>>,
}

#[derive(Clone, Default)]
struct Control {
    stop: CancellationToken,
    detach: CancellationToken,
}

impl Server {
    async fn take_orders(&mut self, socket: OwnedReadHalf, replies: &mpsc::UnboundedSender<Vec<u8>>) {
        let mut requests = BufReader::new(socket).lines();
        loop {
            tokio::select! {
                Some(Ok(reply)) = self.running.join_next() => {
                    self.controls.remove(&reply.ticket);
                    let _ = line(&reply).map(|line| replies.send(line));
                }
                line = requests.next_line() => {
                    // A driver that is killed may leave half a line.
                    match line.ok().flatten().and_then(|line| serde_json::from_str(&line).ok()) {
                        Some(request) => self.obey(request),
                        None => return,
                    }
                }
            }
        }
    }

    fn obey(&mut self, request: Request<Order>) {
        match request {
            Request::Start(order, segment) => self.start(order, segment),
            Request::Stop(ticket) => self.controls.get(&ticket).iter().for_each(|it| it.stop.cancel()),
            Request::Detach(ticket) => self.controls.get(&ticket).iter().for_each(|it| it.detach.cancel()),
        }
    }

    /// Announces the start before it returns, so that a closed ledger lists all that was started.
    fn start(&mut self, order: Order, segment: PathBuf) {
        let ticket = order.ticket.clone();
        match self.announce(&ticket, segment) {
            Ok(segment) => {
                let child = Child::spawn(&order.process).inspect(|child| {
                    // Without this line the process is still found, by its session and its age.
                    let _ =
                        segment.append(&ticket, &Record::Started { group: child.group(), at: system::now() });
                });
                let control = self.controls.entry(ticket).or_default().clone();
                self.running.spawn(see_out(order, child, segment, control));
            }
            Err(error) => {
                let finished =
                    Ending::NotStarted(format!("cannot write to the state folder: {error}")).into();
                self.running.spawn(async { Reply { ticket, finished } });
            }
        }
    }

    fn announce(&mut self, ticket: &str, path: PathBuf) -> io::Result<Arc<Segment>> {
        let segment = match self.segment.take() {
            Some(segment) if segment.path() == path => segment,
            _ => Arc::new(Segment::open(path)?),
        };
        segment.append(ticket, &Record::Starting { session: system::session(), at: system::now() })?;
        Ok(Arc::clone(self.segment.insert(segment)))
    }
}

async fn see_out(order: Order, child: io::Result<Child>, segment: Arc<Segment>, control: Control) -> Reply {
    let Order { ticket, adoptable, process } = order;
    let unwanted = || async {
        control.detach.cancelled().await;
        while adoptable && !segment.ledger().stop_request(&ticket).exists() {
            tokio::time::sleep(recovery::POLL).await;
        }
    };
    let finished = match child {
        Ok(child) => child.finish(&process, control.stop.run_until_cancelled(unwanted())).await,
        Err(error) => Ending::NotStarted(process.masker.mask(&error.to_string())).into(),
    };
    let is_wanted = adoptable || !control.detach.is_cancelled();
    let record = if is_wanted { Record::Ended(finished.clone()) } else { Record::Settled };
    // A living driver gets the reply all the same. For a dead one the step counts as interrupted.
    let _ = segment.append(&ticket, &record);
    Reply { ticket, finished }
}
