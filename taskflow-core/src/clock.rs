//! Time, injected so that tests can move it.

use std::fmt::Debug;
use std::pin::Pin;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

pub type Sleep = Pin<Box<dyn Future<Output = ()> + Send>>;

pub trait Clock: Debug + Send + Sync {
    fn now(&self) -> Timestamp;

    /// Ends once [`Clock::now`] has reached `deadline`.
    fn sleep_until(&self, deadline: Timestamp) -> Sleep;

    fn sleep(&self, duration: Duration) -> Sleep {
        self.sleep_until(self.now().checked_add(duration).unwrap_or(Timestamp::MAX))
    }
}

/// The wall clock.
#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

impl SystemClock {
    /// Timers stand still in suspend and ignore a clock being set, so long sleeps look up this often.
    const LONGEST_NAP: Duration = Duration::from_secs(5);
}

impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Sleep {
        Box::pin(async move {
            while let Ok(left) = Duration::try_from(Timestamp::now().duration_until(deadline)) {
                tokio::time::sleep(left.min(Self::LONGEST_NAP)).await;
            }
        })
    }
}

/// A clock that moves only when told to. Clones share one time.
#[derive(Debug, Clone)]
pub struct ManualClock(watch::Sender<Timestamp>);

impl ManualClock {
    pub fn new(start: Timestamp) -> Self {
        Self(watch::Sender::new(start))
    }

    pub fn set(&self, time: Timestamp) {
        self.0.send_replace(time);
    }

    pub fn advance(&self, duration: Duration) {
        self.set(self.now().checked_add(duration).unwrap_or(Timestamp::MAX));
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        *self.0.borrow()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Sleep {
        let clock = self.clone();
        Box::pin(async move {
            // `clock` keeps the channel open, so the wait cannot fail.
            let _ = clock.0.subscribe().wait_for(|now| *now >= deadline).await;
        })
    }
}
