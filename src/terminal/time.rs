//! Times for people.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

/// In this machine's zone.
pub fn zoned(time: Timestamp) -> ZonedDateTime {
    time.to_zoned_datetime(TimeZone::system())
}

/// Like `2027-01-04 07:00:00 CET`.
pub fn local(time: Timestamp) -> String {
    zoned(time).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// Like `5m ago` or `in 2h`.
pub fn relative(time: Timestamp, now: Timestamp) -> String {
    let seconds = time.duration_since(now).as_secs();
    let span = match seconds.abs() {
        0 => return "now".into(),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    };
    if seconds < 0 { format!("{span} ago") } else { format!("in {span}") }
}
