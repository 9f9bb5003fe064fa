//! When a job's slots fall.

use std::fmt;
use std::num::NonZeroU64;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use taskflow_core::Period;

use crate::Calendar;

/// Its JSON is that of an OpenClaw schedule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Timing {
    At {
        at: Timestamp,
    },
    /// Whole multiples of the interval from the anchor, so that late runs cause no drift.
    Every {
        every_ms: NonZeroU64,
        #[serde(default)]
        anchor_ms: i64,
    },
    Cron(Calendar),
}

/// Consecutive slots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Slots {
    pub first: Timestamp,
    pub last: Timestamp,
    pub count: u64,
}

impl Slots {
    pub fn one(slot: Timestamp) -> Self {
        Self { first: slot, last: slot, count: 1 }
    }
}

impl Timing {
    /// The first slot later than `after`.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::At { at } => (*at > after).then_some(*at),
            Self::Cron(calendar) => calendar.next_after(after),
            Self::Every { every_ms, anchor_ms } => {
                let (every, after) = (i64::try_from(every_ms.get()).ok()?, after.as_millisecond());
                let into_interval = after.checked_sub(*anchor_ms)?.rem_euclid(every);
                Timestamp::from_millisecond(after.checked_add(every - into_interval)?).ok()
            }
        }
    }

    pub fn slots_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(self.next_after(after), |&slot| self.next_after(slot))
    }

    /// The slots later than `after`, up to and including `through`, without visiting each.
    pub fn between(&self, after: Timestamp, through: Timestamp) -> Option<Slots> {
        let next = |after| self.next_after(after).filter(|&slot| slot <= through);
        let mut slots = Slots::one(next(after)?);
        loop {
            if let Some((last, passed)) = self.leap(slots.last, through) {
                slots = Slots { last, count: slots.count + passed, ..slots };
            }
            let Some(last) = next(slots.last) else { return Some(slots) };
            slots = Slots { last, count: slots.count + 1, ..slots };
        }
    }

    /// A later slot that arithmetic can reach from `slot`, and how many slots further on it is.
    fn leap(&self, slot: Timestamp, through: Timestamp) -> Option<(Timestamp, u64)> {
        match self {
            Self::Every { every_ms, .. } => {
                let passed = through.as_millisecond().abs_diff(slot.as_millisecond()) / *every_ms;
                Some((slot.checked_add(Duration::from_millis(passed * every_ms.get())).ok()?, passed))
            }
            Self::Cron(calendar) if Period::days(1).after(slot) <= through => calendar.rest_of_day(slot),
            Self::Cron(_) | Self::At { .. } => None,
        }
    }

    /// The zone in which to show its times.
    pub fn zone(&self) -> TimeZone {
        match self {
            Self::Cron(calendar) => calendar.zone().clone(),
            Self::At { .. } | Self::Every { .. } => TimeZone::system(),
        }
    }

    /// What is legal about it but probably not meant.
    pub fn warning(&self) -> Option<String> {
        match self {
            Self::Cron(calendar) => calendar.uneven_step(),
            Self::At { .. } | Self::Every { .. } => None,
        }
    }

    /// Keeps the anchor of `earlier` if the interval is the same, so that an edit moves no slot.
    pub(crate) fn keep_anchor(&mut self, earlier: &Self) {
        if let (Self::Every { every_ms, .. }, Self::Every { every_ms: before, .. }) = (&*self, earlier)
            && every_ms == before
        {
            self.clone_from(earlier);
        }
    }
}

/// In words for people.
impl fmt::Display for Timing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::At { at } => write!(out, "Once, at {}", at.strftime("%Y-%m-%d %H:%M:%S UTC")),
            Self::Every { every_ms, .. } => {
                write!(out, "Every {}", Period(Duration::from_millis(every_ms.get())))
            }
            Self::Cron(calendar) => out.write_str(&calendar.in_words()),
        }
    }
}
