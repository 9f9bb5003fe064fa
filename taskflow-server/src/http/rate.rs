//! How often each caller may ask.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use taskflow_runtime::access::ServerConfig;

use crate::problem::Problem;

pub struct Rates {
    pub requests: Rate,
    pub starts: Rate,
    /// Requests with a wrong secret, from everyone together. It never holds up one with a right secret.
    pub guesses: Rate,
}

/// So many in a period, which may all come at once.
pub struct Rate {
    most: NonZeroU32,
    period: Duration,
    what: &'static str,
    /// When each caller's allowance is whole again.
    restored_at: Mutex<HashMap<String, Instant>>,
}

impl Rates {
    pub fn new(config: &ServerConfig) -> Self {
        let (second, minute) = (Duration::from_secs(1), Duration::from_mins(1));
        Self {
            requests: Rate::new(config.requests_per_second, second, "requests a second"),
            starts: Rate::new(config.starts_per_minute, minute, "starts a minute"),
            guesses: Rate::new(const { NonZeroU32::new(30).unwrap() }, minute, "wrong tokens a minute"),
        }
    }
}

impl Rate {
    fn new(most: NonZeroU32, period: Duration, what: &'static str) -> Self {
        Self { most, period, what, restored_at: Mutex::default() }
    }

    pub fn spend(&self, caller: &str) -> Result<(), Problem> {
        if self.admits(caller, Instant::now()) {
            return Ok(());
        }
        let message = format!("the limit is {} {}; wait, then try again", self.most, self.what);
        Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message))
    }

    fn admits(&self, caller: &str, now: Instant) -> bool {
        let mut callers = self.restored_at.lock().unwrap_or_else(PoisonError::into_inner);
        let restored_at = callers.entry(caller.into()).or_insert(now);
        let later = now.max(*restored_at) + self.period / self.most.get();
        let is_within = later <= now + self.period;
        if is_within {
            *restored_at = later;
        }
        is_within
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_allowance_is_each_callers_own_and_comes_back_evenly() {
        let (rate, start) =
            (Rate::new(NonZeroU32::new(3).unwrap(), Duration::from_secs(3), ""), Instant::now());
        let admitted = |caller, seconds| {
            (0..10).filter(|_| rate.admits(caller, start + Duration::from_secs(seconds))).count()
        };
        assert_eq!([admitted("a", 0), admitted("b", 0), admitted("a", 1), admitted("a", 100)], [3, 3, 1, 3]);
    }
}
