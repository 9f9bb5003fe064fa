//! When something was published or fetched, in whichever spelling its source uses.

mod prose;
#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

/// A date that is no more exact than its source made it.
///
/// ```
/// # use taskflow_core::Dated;
/// let dated: Dated = "Mon, 02 Mar 2026 09:30:00 -0500".parse()?;
/// assert_eq!(dated.to_string(), "2026-03-02T14:30:00Z");
/// assert!("03/02/2026".parse::<Dated>().is_err());
/// # Ok::<(), taskflow_core::DateError>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dated {
    Instant(Timestamp),
    /// A time of day with no zone. Its age is counted as if in UTC.
    Unzoned(DateTime),
    /// A whole day.
    Day(Date),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum DateError {
    #[error("is not a date; write it like 2026-03-02 or 2026-03-02T09:30:00Z")]
    Unreadable,
    #[error("is ambiguous, as day, month and year could be in another order; write it as YYYY-MM-DD")]
    AmbiguousOrder,
    #[error("is ambiguous, as its zone could be one of several; write an offset such as +05:30")]
    AmbiguousZone,
}

impl Dated {
    /// How far another machine's clock may run ahead of ours.
    const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
    /// The zone in which a day begins first.
    const EARLIEST_ZONE: Offset = Offset::constant(14);

    /// The first moment that it covers, in UTC.
    pub fn start(self) -> Timestamp {
        self.at(Time::MIN, Offset::UTC)
    }

    /// The last moment that it covers, in UTC.
    pub fn end(self) -> Timestamp {
        self.at(Time::MAX, Offset::UTC)
    }

    /// Whether it has yet to come, everywhere on Earth.
    pub fn is_future(self, now: Timestamp) -> bool {
        now.duration_until(self.at(Time::MIN, Self::EARLIEST_ZONE)) > Self::CLOCK_SKEW
    }

    /// The day in the readers' zone. Feeds write a bare day as midnight UTC, which must not become the day before.
    pub fn day_in(self, zone: &TimeZone) -> Date {
        match self {
            Self::Instant(at) => {
                let utc = Offset::UTC.to_datetime(at);
                if utc.time() == Time::MIN { utc.date() } else { zone.to_datetime(at).date() }
            }
            Self::Unzoned(civil) => civil.date(),
            Self::Day(day) => day,
        }
    }

    fn at(self, default_time: Time, default_zone: Offset) -> Timestamp {
        let civil = match self {
            Self::Instant(instant) => return instant,
            Self::Unzoned(civil) => civil,
            Self::Day(day) => day.to_datetime(default_time),
        };
        default_zone.to_timestamp(civil).unwrap_or(if civil.year() < 0 {
            Timestamp::MIN
        } else {
            Timestamp::MAX
        })
    }
}

impl FromStr for Dated {
    type Err = DateError;

    fn from_str(text: &str) -> Result<Self, DateError> {
        let text = text.trim();
        iso_8601(text).or_else(|| epoch(text)).map_or_else(|| prose::parse(text), Ok)
    }
}

fn iso_8601(text: &str) -> Option<Dated> {
    if text.len() <= "YYYY-MM-DD".len() {
        return text.parse().map(Dated::Day).ok();
    }
    text.parse().map(Dated::Instant).or_else(|_| text.parse().map(Dated::Unzoned)).ok()
}

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their length.
fn epoch(text: &str) -> Option<Dated> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let per_second = match whole.len() {
        9 | 10 => 1,
        12 | 13 => 1_000,
        16 => 1_000_000,
        19 => 1_000_000_000,
        _ => return None,
    };
    let count = whole.parse::<i64>().ok().filter(|count| *count > 0)?;
    let instant = Timestamp::from_second(count / per_second).ok()?;
    fraction.bytes().all(|byte| byte.is_ascii_digit()).then_some(Dated::Instant(instant))
}

impl fmt::Display for Dated {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(instant) => instant.fmt(out),
            Self::Unzoned(civil) => civil.fmt(out),
            Self::Day(day) => day.fmt(out),
        }
    }
}
