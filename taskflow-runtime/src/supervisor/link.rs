//! The driver's end of the socket to its supervisor.

use std::collections::HashMap;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::ledger::{Ledger, SEGMENT_BYTES, Segment};
use super::server::{self, Order, Reply, Request};
use super::{Finished, OnDrop, lock};

/// Who waits for which ticket. `None` once the supervisor is gone.
type Waiters = Mutex<Option<HashMap<String, oneshot::Sender<Finished>>>>;

pub(super) struct Link {
    ledger: Ledger,
    segment: Mutex<Arc<Segment>>,
    requests: mpsc::UnboundedSender<Vec<u8>>,
    waiters: Arc<Waiters>,
    /// Kept until the first order, when there is sure to be an async runtime.
    unconnected: Mutex<Option<(UnixStream, mpsc::UnboundedReceiver<Vec<u8>>)>>,
}

impl Link {
    pub(super) fn open(folder: &Path, programs: &Path) -> io::Result<Self> {
        let (ledger, ledger_lock) = Ledger::create(folder)?;
        let (ours, theirs) = UnixStream::pair()?;
        server::launch(theirs, &ledger, ledger_lock, programs)?;
        let (requests, outgoing) = mpsc::unbounded_channel();
        Ok(Self {
            segment: Mutex::new(Arc::new(ledger.new_segment()?)),
            ledger,
            requests,
            waiters: Arc::new(Mutex::new(Some(HashMap::new()))),
            unconnected: Mutex::new(Some((ours, outgoing))),
        })
    }

    pub(super) fn is_broken(&self) -> bool {
        lock(&self.waiters).is_none()
    }

    /// The segment for the next ticket.
    pub(super) fn segment(&self) -> io::Result<Arc<Segment>> {
        let mut current = lock(&self.segment);
        if current.bytes()? >= SEGMENT_BYTES {
            Segment::retire(std::mem::replace(&mut current, Arc::new(self.ledger.new_segment()?)));
        }
        Ok(Arc::clone(&current))
    }

    /// Has the supervisor carry out `order`. `None` means that it died first.
    pub(super) async fn ask(
        &self,
        order: &Order,
        segment: &Segment,
        stop: &CancellationToken,
    ) -> io::Result<Option<Finished>> {
        self.connect()?;
        let ticket = &order.ticket;
        let (sender, mut reply) = oneshot::channel();
        if let Some(waiters) = &mut *lock(&self.waiters) {
            waiters.insert(ticket.clone(), sender);
        } else {
            return Ok(None);
        }
        let _detach_if_dropped = OnDrop(|| {
            if take_waiter(&self.waiters, ticket).is_some() {
                let _ = self.send(&Request::Detach(ticket.clone()));
            }
        });

        self.send(&Request::Start(order, segment.path().into()))?;
        if let Some(finished) = stop.run_until_cancelled(&mut reply).await {
            return Ok(finished.ok());
        }
        self.send(&Request::Stop(ticket.clone()))?;
        Ok(reply.await.ok())
    }

    fn send(&self, request: &Request<&Order>) -> io::Result<()> {
        // If the supervisor is gone, the reading side notices and tells the waiters.
        let _ = self.requests.send(server::line(request)?);
        Ok(())
    }

    fn connect(&self) -> io::Result<()> {
        let Some((socket, outgoing)) = lock(&self.unconnected).take() else { return Ok(()) };
        let waiters = Arc::clone(&self.waiters);
        let mark_broken = OnDrop(move || *lock(&waiters) = None);
        let (reader, writer) = server::halves(socket)?;
        let waiters = Arc::clone(&self.waiters);
        tokio::spawn(write_all(writer, outgoing));
        tokio::spawn(async move {
            let _mark_broken = mark_broken;
            hand_out_replies(reader, &waiters).await;
        });
        Ok(())
    }
}

/// Writes each line whole, which a future that may be dropped could not promise.
pub(super) async fn write_all(mut socket: OwnedWriteHalf, mut lines: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(line) = lines.recv().await
        && socket.write_all(&line).await.is_ok()
    {}
}

async fn hand_out_replies(socket: OwnedReadHalf, waiters: &Waiters) {
    let mut lines = BufReader::new(socket).lines();
    while let Ok(Some(line)) = lines.next_line().await
        && let Ok(Reply { ticket, finished }) = serde_json::from_str(&line)
    {
        if let Some(waiter) = take_waiter(waiters, &ticket) {
            let _ = waiter.send(finished);
        }
    }
}

fn take_waiter(waiters: &Waiters, ticket: &str) -> Option<oneshot::Sender<Finished>> {
    lock(waiters).as_mut()?.remove(ticket)
}
