//! The flags that say when a job runs.

use anyhow::{Result, bail};
use jiff::Timestamp;
use taskflow_core::Period;
use taskflow_cron::{CatchUp, Overlap, Policy, Schedule, ScheduleSpec, Timing};

use crate::terminal::listing::one_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Schedule")]
pub struct TimingFlags {
    /// Five fields, or six with seconds first
    #[arg(long, value_name = "EXPRESSION", group = "kind")]
    cron: Option<String>,
    /// A fixed interval, counted from now
    #[arg(long, value_name = "DURATION", group = "kind")]
    every: Option<Period>,
    /// Once: a time, or a duration from now
    #[arg(long, value_name = "TIME|DURATION", group = "kind")]
    at: Option<String>,
    /// The IANA zone of --cron [default: this machine's] or of --at [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Which slots still run after an outage [default: latest]
    #[arg(long, value_name = "WHICH", ignore_case = true, value_parser = one_of::<CatchUp>())]
    catch_up: Option<CatchUp>,
    /// How late a slot may still run [default: 12h]
    #[arg(long, value_name = "DURATION")]
    catch_up_window: Option<Period>,
    /// What a slot does while an earlier run is going [default: skip]
    #[arg(long, value_name = "RULE", ignore_case = true, value_parser = one_of::<Overlap>())]
    overlap: Option<Overlap>,
    /// Delay every slot by one fixed amount below this
    #[arg(long, value_name = "DURATION")]
    stagger: Option<Period>,
    /// No stagger [the default]
    #[arg(long, conflicts_with = "stagger")]
    exact: bool,
    /// How long a run may take, not counting time parked; 0 for a year [default: 3600]
    #[arg(long, value_name = "N")]
    timeout_seconds: Option<u64>,
}

impl TimingFlags {
    pub fn is_given(&self) -> bool {
        self.cron.is_some() || self.every.is_some() || self.at.is_some()
    }

    /// Reads a schedule that has no flag: `every 1h`, a cron expression, a time or a duration.
    pub fn read(&mut self, schedule: String) {
        match schedule.strip_prefix("every ").map(str::parse) {
            Some(Ok(every)) => self.every = Some(every),
            _ if schedule.starts_with('@') || schedule.split_whitespace().count() > 2 => {
                self.cron = Some(schedule);
            }
            _ => self.at = Some(schedule),
        }
    }

    pub fn into_schedule(self, earlier: Option<&Schedule>, now: Timestamp) -> Result<Schedule> {
        if earlier.is_none() && !self.is_given() {
            bail!("say when the job runs, with --cron, --every or --at");
        }
        let from_now = |at: String| at.parse().map_or(at, |delay: Period| delay.after(now).to_string());
        let changes = ScheduleSpec {
            cron: self.cron,
            every: self.every,
            at: self.at.map(from_now),
            tz: self.tz,
            catch_up: self.catch_up,
            catch_up_window: self.catch_up_window,
            overlap: self.overlap,
            stagger: self.stagger.or(self.exact.then(Period::default)),
            timeout: self.timeout_seconds.map(Policy::timeout_of_seconds),
        };
        let schedule = earlier.map_or_else(|| changes.resolve(now), |earlier| changes.amend(earlier, now))?;
        match schedule.timing {
            Timing::At { at } if at <= now && changes.at.is_some() => {
                bail!("{at:.0} has passed; a time with no offset is in UTC, unless --tz names a zone")
            }
            _ => Ok(schedule),
        }
    }
}
