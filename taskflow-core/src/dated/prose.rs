//! Dates written in words or with slashes: RFC 2822, the many near misses that feeds publish, and
//! what `date`, git and spreadsheets print. Their parts come in any order, so each word is read alone.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

use super::DateError::{self, AmbiguousOrder, AmbiguousZone, Unreadable};
use super::Dated;

const LONGEST: usize = 100;
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

pub(super) fn parse(text: &str) -> Result<Dated, DateError> {
    if text.len() > LONGEST {
        return Err(Unreadable);
    }
    let text = text.to_lowercase();
    let text = text.split_once('(').map_or(text.as_str(), |(date, _comment)| date);
    // A weekday in any language says nothing that the date does not.
    let weekday =
        text.split_once(',').filter(|(first, _)| first.chars().all(|c| c.is_alphabetic() || c == '.'));
    let mut parts = Parts::default();
    for word in weekday.map_or(text, |(_, date)| date).split(|c: char| c == ',' || c.is_whitespace()) {
        parts.read(word.trim_end_matches('.'))?;
    }
    parts.finish()
}

#[derive(Default)]
struct Parts<'a> {
    numbers: Vec<&'a str>,
    month: Option<i8>,
    time: Option<Time>,
    zone: Option<Offset>,
}

impl<'a> Parts<'a> {
    fn read(&mut self, word: &'a str) -> Result<(), DateError> {
        match (word, self.time) {
            ("" | "at" | "of" | "-", _) => {}
            ("am" | "a.m" | "pm" | "p.m", Some(time)) => {
                let hour = time.hour() % 12 + if word.starts_with('p') { 12 } else { 0 };
                self.time = Some(time.with().hour(hour).build().map_err(|_| Unreadable)?);
            }
            (_, None) if word.contains(':') => return self.read_clock(word),
            (_, Some(_))
                if !word.starts_with(|c: char| c.is_ascii_digit()) && named(MONTHS, word).is_none() =>
            {
                self.zone = Some(zone(word)?);
            }
            _ => word.split(['/', '-', '.']).try_for_each(|piece| self.read_date_piece(piece))?,
        }
        Ok(())
    }

    fn read_clock(&mut self, word: &'a str) -> Result<(), DateError> {
        let end = word.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(word.len());
        let (clock, suffix) = word.split_at(end);
        let padding = if clock.find(':') == Some(1) { "0" } else { "" };
        self.time = Some(format!("{padding}{clock}").parse().map_err(|_| Unreadable)?);
        self.read(suffix)
    }

    fn read_date_piece(&mut self, piece: &'a str) -> Result<(), DateError> {
        let number = ["st", "nd", "rd", "th"].iter().find_map(|end| piece.strip_suffix(end)).unwrap_or(piece);
        if number.parse::<u16>().is_ok() {
            self.numbers.push(number);
        } else if let (None, Some(month)) = (self.month, named(MONTHS, piece)) {
            self.month = Some(month);
        } else if named(WEEKDAYS, piece).is_none() {
            return Err(Unreadable);
        }
        Ok(())
    }

    fn finish(self) -> Result<Dated, DateError> {
        let date = self.date()?;
        Ok(match (self.time.map(|time| date.to_datetime(time)), self.zone) {
            (None, _) => Dated::Day(date),
            (Some(civil), None) => Dated::Unzoned(civil),
            (Some(civil), Some(zone)) => Dated::Instant(zone.to_timestamp(civil).map_err(|_| Unreadable)?),
        })
    }

    fn date(&self) -> Result<Date, DateError> {
        let small = |number: &str| number.parse().unwrap_or(0);
        let date = |year: &str, month, day| Date::new(year.parse().ok()?, month, small(day)).ok();
        let found = match (self.month, self.numbers.as_slice()) {
            (Some(month), &([year, day] | [day, year])) if year.len() == 4 => date(year, month, day),
            (Some(month), &[day, year]) if year.len() == 2 => {
                date(&format!("{}{year}", if year < "50" { 20 } else { 19 }), month, day)
            }
            (None, &[year, month, day]) if year.len() == 4 => date(year, small(month), day),
            (None, &[first, second, year]) if year.len() == 4 => {
                match (date(year, small(first), second), date(year, small(second), first)) {
                    (Some(one), Some(other)) if one != other => return Err(AmbiguousOrder),
                    (one, other) => one.or(other),
                }
            }
            (None, &[_, _, year]) if year.len() == 2 => return Err(AmbiguousOrder),
            _ => None,
        };
        found.ok_or(Unreadable)
    }
}

/// The position, from 1, of the name that `word` spells or shortens.
fn named(names: &str, word: &str) -> Option<i8> {
    names.split(' ').zip(1..).find(|(name, _)| word.len() >= 3 && name.starts_with(word)).map(|(_, nth)| nth)
}

fn zone(word: &str) -> Result<Offset, DateError> {
    let hours = match word {
        "z" | "ut" | "utc" | "gmt" => 0,
        "edt" => -4,
        "est" | "cdt" => -5,
        "cst" | "mdt" => -6,
        "mst" | "pdt" => -7,
        "pst" => -8,
        "cet" | "bst" => 1,
        "cest" | "eet" => 2,
        "eest" | "msk" => 3,
        "hkt" | "sgt" => 8,
        "jst" | "kst" => 9,
        "aest" => 10,
        "aedt" => 11,
        _ if word.len() <= 4 && word.ends_with('t') => return Err(AmbiguousZone),
        _ => return offset(word.trim_start_matches("gmt").trim_start_matches("utc")).ok_or(Unreadable),
    };
    Ok(Offset::constant(hours))
}

/// `+1`, `+01`, `+0100` or `+01:00`.
fn offset(word: &str) -> Option<Offset> {
    let number: i16 = word.starts_with(['+', '-']).then(|| word.replace(':', "").parse().ok())??;
    let minutes = if word.len() <= "+01".len() { number * 60 } else { number / 100 * 60 + number % 100 };
    Offset::from_seconds(i32::from(minutes) * 60).ok()
}
