//! The `schedule:` key, as written and as checked.

use std::num::NonZeroU64;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use strum::{Display, EnumString, VariantNames};
use taskflow_core::Period;

use crate::{Calendar, Timing};

const SHORTEST_INTERVAL: Period = Period(Duration::from_millis(100));

/// When the workflow runs by itself. Give one of `cron`, `every` and `at`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScheduleSpec {
    /// Five fields, or six with seconds first, such as `0 7 * * 1-5`.
    pub cron: Option<String>,
    /// A fixed interval, counted from when the job is first loaded.
    pub every: Option<Period>,
    /// One time, such as `2030-02-01T16:00:00Z`.
    pub at: Option<String>,
    /// The IANA zone of `cron` (default: this machine's) or of `at` (default: UTC).
    pub tz: Option<String>,
    /// Which slots still run after an outage. Default: `latest`.
    pub catch_up: Option<CatchUp>,
    /// How late a slot may still run. Default: 12h.
    pub catch_up_window: Option<Period>,
    /// What a slot does while an earlier run is going. Default: `skip`.
    pub overlap: Option<Overlap>,
    /// Delays every slot by one fixed amount below this, to spread jobs out.
    pub stagger: Option<Period>,
    /// How long a run may take, not counting time parked. Default: 1h.
    pub timeout: Option<Period>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CatchUp {
    /// Run the newest slot, and record the others as missed.
    Latest,
    /// Run them all, in order.
    All,
    /// Record them all as missed.
    None,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Overlap {
    /// Record the slot as skipped.
    Skip,
    /// Start when the earlier run ends.
    Queue,
    /// Cancel the earlier run, even if it is parked at a gate.
    Replace,
    /// Run beside it.
    Allow,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schedule {
    pub timing: Timing,
    pub policy: Policy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    pub catch_up: CatchUp,
    pub catch_up_window: Period,
    pub overlap: Overlap,
    pub stagger: Period,
    pub timeout: Period,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("a schedule needs exactly one of `cron`, `every` and `at`")]
    NotOneKind,
    #[error(
        "`{expression}` is not a cron expression: {cause}; \
         write minute, hour, day, month and weekday, such as `0 7 * * 1-5`"
    )]
    Cron { expression: String, cause: String },
    #[error("a cron expression has at most {0} characters")]
    LongCron(usize),
    #[error("`{0}` names a day that never comes")]
    Never(String),
    #[error("`{0}` is not a time zone; use an IANA name, such as America/New_York or UTC")]
    Zone(String),
    #[error("this machine's time zone has no name; give `tz`, such as America/New_York")]
    UnnamedZone,
    #[error("`every` is a fixed interval and takes no `tz`; for a time of day use `cron`")]
    ZoneWithInterval,
    #[error("`every` must be at least {SHORTEST_INTERVAL}")]
    ShortInterval,
    #[error("`{0}` is not a time; write it like 2030-02-01T16:00:00Z or `2030-02-01 16:00`")]
    Time(String),
    #[error("`timeout` must be more than zero")]
    NoTime,
}

impl ScheduleSpec {
    /// Checks the schedule and fills in its defaults. An interval is anchored at `now`.
    pub fn resolve(&self, now: Timestamp) -> Result<Schedule, ScheduleError> {
        Ok(Schedule { timing: self.timing(now)?, policy: self.policy(Policy::default())? })
    }

    /// `earlier`, with whatever this names changed.
    pub fn amend(&self, earlier: &Schedule, now: Timestamp) -> Result<Schedule, ScheduleError> {
        let mut changes = self.clone();
        if let (Timing::Cron(calendar), None, None) = (&earlier.timing, self.every, &self.at) {
            changes.cron.get_or_insert_with(|| calendar.expression().to_owned());
            changes.tz.get_or_insert_with(|| calendar.zone_name().to_owned());
        }
        let timing = match changes {
            Self { cron: None, every: None, at: None, tz: None, .. } => earlier.timing.clone(),
            _ => changes.timing(now)?,
        };
        Ok(Schedule { timing, policy: self.policy(earlier.policy)? })
    }

    fn timing(&self, now: Timestamp) -> Result<Timing, ScheduleError> {
        let tz = self.tz.as_deref();
        match (&self.cron, self.every, &self.at) {
            (Some(expression), None, None) => {
                let timing = Timing::Cron(Calendar::new(expression, tz)?);
                timing.next_after(now).map(|_| timing).ok_or_else(|| ScheduleError::Never(expression.clone()))
            }
            (None, Some(_), None) if tz.is_some() => Err(ScheduleError::ZoneWithInterval),
            (None, Some(every), None) => {
                let millis = NonZeroU64::new(u64::try_from(every.0.as_millis()).unwrap_or(u64::MAX));
                let every_ms =
                    millis.filter(|_| every >= SHORTEST_INTERVAL).ok_or(ScheduleError::ShortInterval)?;
                Ok(Timing::Every { every_ms, anchor_ms: now.as_millisecond() })
            }
            (None, None, Some(at)) => Ok(Timing::At { at: parse_time(at, &zone(tz.or(Some("UTC")))?)? }),
            _ => Err(ScheduleError::NotOneKind),
        }
    }

    fn policy(&self, base: Policy) -> Result<Policy, ScheduleError> {
        if self.timeout.is_some_and(|timeout| timeout.0.is_zero()) {
            return Err(ScheduleError::NoTime);
        }
        Ok(Policy {
            catch_up: self.catch_up.unwrap_or(base.catch_up),
            catch_up_window: self.catch_up_window.unwrap_or(base.catch_up_window),
            overlap: self.overlap.unwrap_or(base.overlap),
            stagger: self.stagger.unwrap_or(base.stagger),
            timeout: self.timeout.unwrap_or(base.timeout),
        })
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            catch_up: CatchUp::Latest,
            catch_up_window: Period::hours(12),
            overlap: Overlap::Skip,
            stagger: Period::default(),
            timeout: Period::hours(1),
        }
    }
}

impl Policy {
    /// OpenClaw's `timeoutSeconds`, where zero lifts the limit. A year stands for that here.
    pub fn timeout_of_seconds(seconds: u64) -> Period {
        let year = Period::days(365);
        if seconds == 0 { year } else { Period::seconds(seconds).min(year) }
    }

    /// How long after each slot a job starts. OpenClaw's formula, so that an imported job keeps its minute.
    pub fn delay(&self, job_id: &str) -> Period {
        let hash = Sha256::digest(job_id).iter().take(4).fold(0, |hash, &byte| hash << 8 | u64::from(byte));
        let window = u64::try_from(self.stagger.0.as_millis()).unwrap_or(u64::MAX);
        Period(Duration::from_millis(hash.checked_rem(window).unwrap_or(0)))
    }
}

/// The zone of that name, or else this machine's.
pub fn zone(name: Option<&str>) -> Result<TimeZone, ScheduleError> {
    if let Some(name) = name {
        return TimeZone::get(name.trim()).map_err(|_| ScheduleError::Zone(name.to_owned()));
    }
    match TimeZone::system() {
        named if named.iana_name().is_some() => Ok(named),
        // A container often has no zone at all, or a nameless copy of UTC.
        plain
            if plain.to_offset(Timestamp::UNIX_EPOCH) == Offset::UTC
                && plain.following(Timestamp::UNIX_EPOCH).next().is_none() =>
        {
            Ok(TimeZone::UTC)
        }
        _ => Err(ScheduleError::UnnamedZone),
    }
}

/// Reads an ISO 8601 time or date, to the millisecond. One with no offset is in `zone`.
pub fn parse_time(text: &str, zone: &TimeZone) -> Result<Timestamp, ScheduleError> {
    let text = text.trim();
    let time = text.parse().or_else(|_| zone.to_timestamp(text.parse::<DateTime>()?));
    time.and_then(|time: Timestamp| Timestamp::from_millisecond(time.as_millisecond()))
        .map_err(|_| ScheduleError::Time(text.to_owned()))
}
