//! Times for people.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
pub use taskflow_core::relative;

/// In this machine's zone.
pub fn zoned(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::system())
}

/// Like `2027-01-04 07:00:00 CET`.
pub fn local(time: Timestamp) -> String {
    zoned(time).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}
