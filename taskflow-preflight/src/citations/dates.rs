//! Finds the dates that a text names, outright or relative to the day it was written.

use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use regex::{Captures, Regex};

use super::text::pattern;

/// English first, then its short forms, then German, French, Spanish, Italian, Portuguese and Dutch.
const MONTHS: [&str; 12] = [
    "january jan januar janvier enero gennaio janeiro januari",
    "february feb februar février febrero febbraio fevereiro februari",
    "march mar märz mars marzo março maart",
    "april apr avril abril aprile",
    "may mai mayo maggio maio mei",
    "june jun juni juin junio giugno junho",
    "july jul juli juillet julio luglio julho",
    "august aug août agosto augustus",
    "september sept sep septembre septiembre settembre setembro",
    "october oct oktober octobre octubre ottobre outubro",
    "november nov novembre noviembre novembro",
    "december dec dezember décembre diciembre dicembre dezembro",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// As much of a date as was given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Day {
    pub year: Option<i16>,
    month: Option<i16>,
    of_month: Option<i16>,
    weekday: Option<i16>,
}

#[derive(Debug)]
pub(super) struct Mention {
    pub written: String,
    /// `3/4/2026` has two, and "this week" seven.
    pub readings: Vec<Day>,
}

impl From<Date> for Day {
    fn from(date: Date) -> Self {
        Self {
            year: Some(date.year()),
            month: Some(date.month().into()),
            of_month: Some(date.day().into()),
            weekday: Some(date.weekday().to_monday_zero_offset().into()),
        }
    }
}

impl Day {
    /// Whether `known` says everything that this does.
    pub fn follows_from(self, known: Self) -> bool {
        let parts = |day: Self| [day.year, day.month, day.of_month, day.weekday];
        parts(self).into_iter().zip(parts(known)).all(|(said, known)| said.is_none() || said == known)
    }

    /// With what a reader would fill in, who knows that it was written on `written`.
    pub fn completed(self, written: Date) -> Self {
        let nearest_year = |month: i16| written.year() + (i16::from(written.month()) - month) / 7;
        let year = self.year.or(self.month.map(nearest_year));
        let date = || Date::new(year?, self.month?.try_into().ok()?, self.of_month?.try_into().ok()?).ok();
        date().map_or(Self { year, ..self }, Self::from)
    }
}

/// The dates in `text`, and the text without them, so that their digits are not taken for figures.
pub(super) fn extract(text: &str, written_on: Date) -> (Vec<Mention>, String) {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        let (months, weekdays) = (MONTHS.join(" ").replace(' ', "|"), WEEKDAYS.join("|"));
        let day = r"(?: [12][0-9] | 3[01] | 0?[1-9] )";
        pattern(&format!(
            r"(?xi) (?-u:\b) (?:
              (?P<y1> [0-9]{{4}} ) [-/] (?P<m1> [0-9]{{1,2}} ) [-/] (?P<d1> [0-9]{{1,2}} )
            | (?P<a> {day} ) [-/.] (?P<b> {day} ) [-/.] (?P<y2> [0-9]{{4}} ) (?-u:\b)
            | (?: (?: (?P<first> {day} ) \ ?[-–]\ ? )? (?P<before> {day} ) (?: st|nd|rd|th|er|\. )? [\ -] (?: (?:of|de) \  )? )?
              (?P<month> {months} ) (?-u:\b)
              (?P<tail> \.? \  (?P<after> {day} ) (?: st|nd|rd|th )? (?: \ ?[-–]\ ? (?P<last> {day} ) )? (?-u:\b) )?
              (?: \.? ,? [\ -] (?: (?:of|de) \  )? (?P<y3> (?:19|20)[0-9]{{2}} ) (?-u:\b) )?
            | (?P<word> {weekdays} | today | tonight | yesterday | tomorrow | this \ (?: morning|afternoon|evening|week ) ) (?-u:\b)
            )"
        ))
    });
    let mut mentions = Vec::new();
    let rest = DATE.replace_all(text, |found: &Captures<'_>| {
        let (written, following) = (&found[0], text.get(found.get_match().end()..).unwrap_or_default());
        let (days, left) = match found.name("word") {
            Some(word) => (vec![relative(&word.as_str().to_lowercase(), written_on)], ""),
            None if found.name("month").is_some() => spelled(found, following),
            None => (vec![numeric(found)], ""),
        };
        if days.is_empty() {
            return written.to_owned();
        }
        let written = written.strip_suffix(left).unwrap_or(written);
        mentions.extend(days.into_iter().map(|readings| Mention { written: written.to_owned(), readings }));
        format!(" ; {left}")
    });
    let rest = rest.into_owned();
    (mentions, rest)
}

fn number(found: &Captures<'_>, name: &str) -> Option<i16> {
    found.name(name)?.as_str().parse().ok()
}

fn numeric(found: &Captures<'_>) -> Vec<Day> {
    let day = |[year, month, of_month]: [&str; 3]| {
        let [year, month, of_month] = [year, month, of_month].map(|name| number(found, name));
        year.map(|_| Day { year, month, of_month, weekday: None })
    };
    [["y1", "m1", "d1"], ["y2", "a", "b"], ["y2", "b", "a"]].into_iter().filter_map(day).collect()
}

/// The dates around a month's name (two for a range), and any matched text that is not part of them.
fn spelled<'t>(found: &Captures<'t>, following: &str) -> (Vec<Vec<Day>>, &'t str) {
    let name = &found["month"];
    let lower = name.to_lowercase();
    let month = (1..).zip(MONTHS).find(|(_, names)| names.split(' ').any(|known| known == lower));
    let Some((month, names)) = month.filter(|_| !matches!(name, "may" | "march" | "mar")) else {
        return (Vec::new(), "");
    };
    let year = number(found, "y3");
    // In "in March 5.2% of firms", the number is no day.
    let runs_on =
        following.strip_prefix(['.', ',', ':']).is_some_and(|rest| rest.starts_with(char::is_numeric))
            || ["%", " percent", " per cent", " million", " billion"]
                .iter()
                .any(|unit| following.starts_with(unit));
    let tail = found.name("tail").filter(|_| year.is_none() && (runs_on || found.name("before").is_some()));
    let groups: &[&str] =
        if tail.is_some() { &["first", "before"] } else { &["first", "before", "after", "last"] };
    let on = |of_month| vec![Day { year, month: Some(month), of_month, weekday: None }];
    let mut days: Vec<_> = groups.iter().filter_map(|group| number(found, group)).map(Some).map(on).collect();
    let is_english_name = names.split(' ').next() == Some(&lower);
    if days.is_empty() && (year.is_some() || is_english_name) {
        days.push(on(None));
    }
    (days, tail.map_or("", |tail| tail.as_str()))
}

fn relative(word: &str, written_on: Date) -> Vec<Day> {
    if let Some((weekday, _)) = (0..).zip(WEEKDAYS).find(|(_, name)| *name == word) {
        return vec![Day { weekday: Some(weekday), ..Day::default() }];
    }
    let offsets = match word {
        "yesterday" => -1..=-1,
        "tomorrow" => 1..=1,
        "this week" => -6..=0,
        _ => 0..=0,
    };
    offsets.filter_map(|days: i32| written_on.checked_add(days.days()).ok()).map(Day::from).collect()
}
