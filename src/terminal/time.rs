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

/// Like `Mon 2027-01-04 07:00:00 EST`.
pub fn in_zone(time: Timestamp, zone: &TimeZone) -> String {
    time.to_zoned_datetime(zone.clone()).strftime("%a %Y-%m-%d %H:%M:%S %Z").to_string()
}
