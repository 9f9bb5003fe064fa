//! Learns from a ledger what became of a ticket whose driver or supervisor is gone.

use std::time::Duration;
use std::{fs, io};

use rustix::process::Signal;
use tokio_util::sync::CancellationToken;

use super::ledger::{Record, Segment, Standing};
use super::system::{self, Sighting};
use super::{Ending, Finished};

/// Only processes without a driver are polled for, and they are rare.
pub(super) const POLL: Duration = Duration::from_millis(20);

/// How many polls to wait for killed processes to disappear.
const KILL_POLLS: usize = 100;

/// How far a process's start, as the system reports it, may lie from the ledger's time.
const SLACK_SECONDS: i64 = 2;

/// Waits for the end of `ticket`. `None` means that it never started, and never will.
pub(super) async fn follow(
    segment: &Segment,
    ticket: &str,
    same_boot: bool,
    stop: &CancellationToken,
) -> io::Result<Option<Finished>> {
    let ledger = segment.ledger();
    let mut seen = None;
    loop {
        // The standing is read first, so that the history has all that was written before it changed.
        let standing = ledger.standing()?;
        let now = Some((standing, segment.bytes()?));
        if std::mem::replace(&mut seen, now) != now {
            let mut history = segment.history(ticket)?;
            if let Some(Record::Ended(finished)) = history.pop_if(|last| matches!(last, Record::Ended(_))) {
                return Ok(Some(unobserved(finished, stop)));
            }
            match (standing, Trace::of(&history)) {
                (Standing::TakingOrders, _) | (Standing::Finishing, Some(_)) => {}
                (_, None) => return Ok(None),
                (Standing::Gone, Some(trace)) => {
                    if same_boot {
                        trace.kill().await?;
                    }
                    return Ok(Some(Ending::Interrupted.into()));
                }
            }
        }
        if stop.is_cancelled() {
            fs::write(ledger.stop_request(ticket), "")?;
        }
        tokio::time::sleep(POLL).await;
    }
}

/// A process that was killed along with its driver, as at a shutdown, did not fail by itself.
/// The same goes for one that an earlier driver stopped without recording why.
fn unobserved(mut finished: Finished, stop: &CancellationToken) -> Finished {
    let from_outside = [Signal::KILL, Signal::TERM, Signal::HUP, Signal::INT].map(Signal::as_raw);
    match finished.ending {
        Ending::Signalled(signal) if from_outside.contains(&signal) => finished.ending = Ending::Interrupted,
        Ending::Stopped if !stop.is_cancelled() => finished.ending = Ending::Interrupted,
        _ => {}
    }
    finished
}

/// What a dead supervisor wrote down about a process.
#[derive(Clone, Copy)]
struct Trace {
    /// The supervisor's pid, and so the session of all that it started.
    session: i32,
    /// Unknown if the supervisor died while it spawned.
    group: Option<i32>,
    at: i64,
}

impl Trace {
    fn of(history: &[Record]) -> Option<Self> {
        history.iter().fold(None, |trace, record| match *record {
            Record::Starting { session, at } => Some(Self { session, group: None, at }),
            Record::Started { group, at } => trace.map(|trace| Self { group: Some(group), at, ..trace }),
            _ => trace,
        })
    }

    async fn kill(self) -> io::Result<()> {
        for _ in 0..KILL_POLLS {
            let groups = self.groups(&system::processes()?);
            if groups.is_empty() {
                break;
            }
            groups.into_iter().for_each(system::kill_group);
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// The step's process groups among `living`.
    ///
    /// A pid is not reused while a session or group of that number has members. So a stranger that
    /// has the supervisor's or the leader's pid proves that nothing of the step is left.
    fn groups(self, living: &[Sighting]) -> Vec<i32> {
        let is_stranger = |process: &Sighting| {
            (process.pid == self.session || Some(process.pid) == self.group)
                && process.started > self.at + SLACK_SECONDS
        };
        if living.iter().any(is_stranger) {
            return Vec::new();
        }
        let belongs = |process: &&Sighting| match self.group {
            Some(group) => process.group == group,
            None => process.pid == process.group && (process.started - self.at).abs() <= SLACK_SECONDS,
        };
        let session = living.iter().filter(|process| process.session == self.session);
        session.filter(belongs).map(|process| process.group).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: Trace = Trace { session: 10, group: Some(20), at: 1000 };

    fn process(pid: i32, group: i32, session: i32, started: i64) -> Sighting {
        Sighting { pid, group, session, started }
    }

    #[test]
    fn finds_the_step_with_or_without_its_leader() {
        assert_eq!(TRACE.groups(&[process(20, 20, 10, 1000), process(30, 30, 10, 1000)]), [20]);
        assert_eq!(TRACE.groups(&[process(21, 20, 10, 5000)]), [20]);
    }

    #[test]
    fn a_reused_pid_is_not_the_step() {
        assert!(TRACE.groups(&[process(20, 20, 77, 1000)]).is_empty());
        assert!(TRACE.groups(&[process(20, 20, 10, 5000)]).is_empty());
        assert!(TRACE.groups(&[process(10, 10, 10, 5000), process(21, 20, 10, 5000)]).is_empty());
    }

    #[test]
    fn a_step_whose_pid_was_never_written_is_found_by_its_age() {
        let living = [process(15, 15, 10, 400), process(20, 20, 10, 1001), process(30, 30, 77, 1001)];
        assert_eq!(Trace { group: None, ..TRACE }.groups(&living), [20]);
    }
}
