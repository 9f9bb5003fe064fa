//! The dates and figures of one item, and the claims that they do not bear out.

use jiff::ZonedDateTime;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde_json::Value;
use taskflow_core::{Dated, Item};

use super::Problem;
use super::dates::{self, Day, Mention};
use super::figures::{self, Figure};

#[derive(Debug)]
pub(super) struct Facts {
    days: Vec<Day>,
    figures: Vec<Figure>,
}

pub(super) fn day_of(item: &Item, zone: &TimeZone) -> Option<Date> {
    Some(item.as_of.as_deref()?.parse::<Dated>().ok()?.day_in(zone))
}

impl Facts {
    pub fn of(item: &Item, now: &ZonedDateTime) -> Self {
        let published = day_of(item, now.time_zone());
        let mut parts =
            vec![item.title.clone(), item.content.clone(), item.source.clone().unwrap_or_default()];
        item.rest.iter().for_each(|field| flatten_field(field, &mut parts));
        // The mark keeps a number at the end of one part from taking the next word as its unit.
        let text = taskflow_core::one_line(&parts.join(" ; ").replace("\n\n", " ; "));
        let (mentions, rest) = dates::extract(&text, published.unwrap_or(now.date()));
        // A vague word says nothing of any one day.
        let definite = mentions.into_iter().filter(|mention| mention.readings.len() <= 2);
        let named = definite.flat_map(|mention| mention.readings);
        let complete = |day: Day| published.map_or(day, |published| day.completed(published));
        let days: Vec<_> = named.map(complete).chain(published.map(Day::from)).collect();
        let mut figures = figures::extract(&rest);
        figures.extend(
            days.iter().filter_map(|day| day.year).flat_map(|year| figures::extract(&year.to_string())),
        );
        Self { days, figures }
    }
}

fn flatten_field((name, value): (&String, &Value), parts: &mut Vec<String>) {
    parts.push(name.clone());
    flatten(value, parts);
}

fn flatten(value: &Value, parts: &mut Vec<String>) {
    match value {
        Value::String(text) => parts.push(text.clone()),
        Value::Array(inner) => inner.iter().for_each(|value| flatten(value, parts)),
        Value::Object(inner) => inner.iter().for_each(|field| flatten_field(field, parts)),
        scalar => parts.push(scalar.to_string()),
    }
}

pub(super) fn unsupported(text: &str, today: Date, cited: &[&Facts]) -> Vec<Problem> {
    let (mentions, rest) = dates::extract(text, today);
    let is_known_day = |mention: &Mention| {
        let mut known = cited.iter().flat_map(|facts| &facts.days);
        known.any(|known| mention.readings.iter().any(|said| said.follows_from(*known)))
    };
    let is_known_figure =
        |said: &Figure| cited.iter().flat_map(|facts| &facts.figures).any(|known| said.follows_from(known));
    let days = mentions.into_iter().filter(|mention| !is_known_day(mention));
    let figures = figures::extract(&rest).into_iter().filter(|said| said.is_claim && !is_known_figure(said));
    days.map(|mention| Problem::Date(mention.written))
        .chain(figures.map(|said| Problem::Figure(said.written)))
        .collect()
}
