//! The signals that ask this process to stop.

use std::future::poll_fn;
use std::io;
use std::process::ExitCode;
use std::task::Poll;

use tokio::signal::unix::{self, SignalKind};

pub struct Signals(Vec<(Signal, unix::Signal)>);

#[derive(Clone, Copy)]
pub struct Signal(SignalKind);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        let kinds =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()];
        kinds
            .into_iter()
            .map(|kind| Ok((Signal(kind), unix::signal(kind)?)))
            .collect::<io::Result<_>>()
            .map(Self)
    }

    pub async fn next(&mut self) -> Signal {
        poll_fn(|context| {
            let mut arrived = self
                .0
                .iter_mut()
                .filter_map(|(signal, stream)| stream.poll_recv(context).is_ready().then_some(*signal));
            arrived.next().map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }
}

impl Signal {
    /// As a shell reports a program that the signal ended.
    pub fn exit_code(self) -> ExitCode {
        u8::try_from(128 + self.0.as_raw_value()).map_or(ExitCode::FAILURE, ExitCode::from)
    }
}
