//! A cron expression in a time zone.

use croner::parser::{CronParser, FixedTimeRule, Year};
use croner::{Cron, CronComponent};
use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use taskflow_core::Period;

use crate::{ScheduleError, zone};

const LONGEST_EXPRESSION: usize = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Calendar {
    expression: String,
    zone: TimeZone,
    cron: Box<Cron>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    expr: String,
    tz: Option<String>,
}

impl Calendar {
    /// With no `tz`, takes the zone that this machine is in now.
    pub fn new(expression: &str, tz: Option<&str>) -> Result<Self, ScheduleError> {
        if expression.len() > LONGEST_EXPRESSION {
            return Err(ScheduleError::LongCron(LONGEST_EXPRESSION));
        }
        let expression = taskflow_core::one_line(expression);
        // Under the default rule, `30 2,14 * * *` loses a run at a clock change and `30 1,13 * * *` doubles one.
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard);
        match parser.year(Year::Disallowed).sloppy_ranges(true).build().parse(&expression) {
            Ok(cron) => Ok(Self { expression, zone: zone(tz)?, cron: Box::new(cron) }),
            Err(cause) => Err(ScheduleError::Cron { expression, cause: explain(&cause) }),
        }
    }

    pub fn expression(&self) -> &str {
        &self.expression
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    pub(crate) fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let from = Timestamp::from_second(after.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        let found = self.cron.find_next_occurrence(&from, false).ok()?.timestamp();
        Some(self.gap_with_a_slot(after, found).unwrap_or(found))
    }

    /// The end of a spring gap that swallows a named hour's slot. Croner drops such a slot if the gap ends
    /// on the next day, as in Greenland, or if the minute is a wildcard.
    fn gap_with_a_slot(&self, after: Timestamp, before: Timestamp) -> Option<Timestamp> {
        let hours = &self.cron.pattern.hours;
        if hours.from_wildcard || hours.step != 1 {
            return None;
        }
        let changes = self.zone.following(after).map(|change| change.timestamp());
        changes.take_while(|&change| change < before).find(|&change| {
            let last_second = self.zone.to_datetime(Period::seconds(1).before(change));
            let next = self.cron.find_next_occurrence(&last_second, false);
            next.is_ok_and(|next| next < self.zone.to_datetime(change))
        })
    }

    /// If `slot` opens a day with no clock change near it: that day's last slot, and how many follow `slot`.
    pub(crate) fn rest_of_day(&self, slot: Timestamp) -> Option<(Timestamp, u64)> {
        let local = self.zone.to_datetime(slot);
        let (first, last, count) = self.times_of_day()?;
        let change = self.zone.following(Period::days(1).before(slot)).next();
        let steady = change.is_none_or(|change| change.timestamp() > Period::days(2).after(slot));
        let end = self.zone.to_timestamp(local.date().to_datetime(last)).ok()?;
        (steady && local.time() == first).then_some((end, count - 1))
    }

    fn times_of_day(&self) -> Option<(Time, Time, u64)> {
        let pattern = &self.cron.pattern;
        let fields = [&pattern.hours, &pattern.minutes, &pattern.seconds].map(CronComponent::values);
        let time = |pick: fn(&[u16]) -> Option<&u16>| {
            let [hour, minute, second] = fields.each_ref().map(|values| i8::try_from(*pick(values)?).ok());
            Time::new(hour?, minute?, second?, 0).ok()
        };
        let count = fields.iter().map(|values| values.len() as u64).product();
        Some((time(<[u16]>::first)?, time(<[u16]>::last)?, count))
    }

    pub(crate) fn in_words(&self) -> String {
        let words = self.cron.describe().replace("At every", "Every");
        let words = words.replace("on Monday, Tuesday, Wednesday, Thursday, and Friday", "on weekdays");
        format!("{} ({})", words.trim_end_matches('.'), self.zone_name())
    }

    /// A step that does not divide its field, so that the intervals are not what they seem.
    pub(crate) fn uneven_step(&self) -> Option<String> {
        let fields = [(31, "d", "month"), (24, "h", "day"), (60, "m", "hour"), (60, "s", "minute")];
        self.expression.rsplit(' ').skip(2).zip(fields).find_map(|(field, (size, unit, cycle))| {
            let step: u32 = field.strip_prefix("*/")?.parse().ok()?;
            (!u32::is_multiple_of(size, step)).then(|| {
                format!(
                    "`{field}` starts again each {cycle}, so its intervals are uneven; \
                     for a true interval use `every: {step}{unit}`"
                )
            })
        })
    }
}

fn explain(error: &croner::CronError) -> String {
    use croner::CronError::{ComponentError, IllegalCharacters, InvalidPattern};
    match error {
        InvalidPattern(cause) if cause.contains("fields") => "it has the wrong number of fields".into(),
        InvalidPattern(cause) | IllegalCharacters(cause) | ComponentError(cause) => {
            cause.trim_start_matches("CronPattern ").trim_end_matches('.').into()
        }
        _ => "it is empty".into(),
    }
}

impl TryFrom<Written> for Calendar {
    type Error = ScheduleError;

    fn try_from(written: Written) -> Result<Self, ScheduleError> {
        Self::new(&written.expr, written.tz.as_deref())
    }
}

impl From<Calendar> for Written {
    fn from(calendar: Calendar) -> Self {
        Self { tz: Some(calendar.zone_name().to_owned()), expr: calendar.expression }
    }
}
