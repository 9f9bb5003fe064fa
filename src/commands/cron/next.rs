use anyhow::Result;
use jiff::Timestamp;
use taskflow_cron::{ScheduleSpec, parse_time, zone};

use crate::terminal::{self, time};

/// Print the times at which a cron expression fires
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  taskflow cron next --cron '30 2 * * *' --tz Europe/Berlin --after 2027-03-27"
)]
pub struct Args {
    /// Five fields, or six with seconds first
    #[arg(long, value_name = "EXPRESSION")]
    cron: String,
    /// Its IANA zone [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Start after this time, which is in that zone unless it has an offset [default: now]
    #[arg(long, value_name = "TIME")]
    after: Option<String>,
    /// How many times
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    count: u32,
}

pub fn run(Args { cron, tz, after, count }: Args, json: bool) -> Result<()> {
    let zone = zone(tz.as_deref())?;
    let after = after.map_or(Ok(Timestamp::now()), |after| parse_time(&after, &zone))?;
    let timing = ScheduleSpec { cron: Some(cron), tz, ..ScheduleSpec::default() }.resolve(after)?.timing;
    timing.warning().inspect(|warning| terminal::note(format_args!("warning: {warning}")));
    let mut slots = timing.slots_after(after).take(count as usize);
    if json {
        let with_offset = |slot: Timestamp| slot.display_with_offset(zone.to_offset(slot)).to_string();
        return Ok(terminal::print_json(&slots.map(with_offset).collect::<Vec<_>>())?);
    }
    terminal::note(&timing);
    Ok(slots.try_for_each(|slot| terminal::print(time::in_zone(slot, &zone)))?)
}
