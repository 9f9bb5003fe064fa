//! The filters of a `{{path | filter}}`.

use jiff::Timestamp;
use jiff::tz::Offset;
use taskflow_core::{Dated, Failure};

use crate::js;
use crate::pipeline::item::Item;
use crate::spelling::closest;

const NAMES: [&str; 15] = [
    "date", "default", "first", "join", "json", "last", "length", "lower", "replace", "round", "split",
    "string", "trim", "truncate", "upper",
];
/// A chain of `replace`s or `json`s can double its text at each link.
const LONGEST_TEXT: usize = 256 << 20;

#[derive(Debug)]
pub(super) struct Filter {
    name: String,
    arguments: Vec<String>,
}

impl Filter {
    pub fn new(words: Vec<String>) -> Self {
        let mut words = words.into_iter();
        Self { name: words.next().unwrap_or_default(), arguments: words.collect() }
    }

    pub fn apply(&self, value: Item) -> Result<Item, Failure> {
        let argument = self.arguments.first().map(String::as_str);
        let text = || value.to_js_text();
        let result: Item = match self.name.as_str() {
            "upper" => text().to_uppercase().into(),
            "lower" => text().to_lowercase().into(),
            "trim" => js::trim(&text()).into(),
            "json" => (!value.is_absent()).then(|| value.pretty()).into(),
            "first" if value.is_array() => value.get("0"),
            "last" if value.is_array() => value.elements().last().into(),
            "length" if value.is_object() => Item::from(0_usize),
            "length" => value.get("length").or(0_usize),
            "truncate" => truncate(&text(), argument.and_then(leading_integer).unwrap_or(80)).into(),
            "replace" => self.replace(&text())?.into(),
            "split" if argument == Some("") => text().chars().map(String::from).collect(),
            "split" => text().split(argument.unwrap_or(",")).collect(),
            "join" if value.is_array() => {
                let parts: Vec<_> = value.elements().map(|part| part.to_js_text().into_owned()).collect();
                parts.join(argument.unwrap_or(", ")).into()
            }
            "join" | "string" => text().as_ref().into(),
            "default" if value.is_nothing() || value.string().is_some_and(|text| text.is_empty()) => {
                argument.into()
            }
            "default" | "first" | "last" => value,
            "round" => round(value, argument.and_then(leading_integer).unwrap_or(0))?,
            "date" => date(&value, argument).into(),
            unknown => return Err(unknown_filter(unknown)),
        };
        self.within_limit(result.json().map_or(0, |json| json.as_str().len()))?;
        Ok(result)
    }

    fn replace(&self, text: &str) -> Result<String, Failure> {
        let [from, to] = [0, 1].map(|at| self.arguments.get(at).map_or("", String::as_str));
        self.within_limit(text.matches(from).count().saturating_mul(to.len()))?;
        Ok(text.replace(from, to))
    }

    fn within_limit(&self, bytes: usize) -> Result<(), Failure> {
        if bytes <= LONGEST_TEXT {
            return Ok(());
        }
        Err(Failure::permanent(format_args!(
            "`{}` makes more than {} MB of text",
            self.name,
            LONGEST_TEXT >> 20
        )))
    }
}

fn unknown_filter(name: &str) -> Failure {
    let hint = match closest(name, NAMES) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the filters are {}", NAMES.join(", ")),
    };
    Failure::permanent(format_args!("unknown filter `{name}`; {hint}"))
}

/// JavaScript's `parseInt`.
fn leading_integer(text: &str) -> Option<isize> {
    let text = js::trim(text);
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    (rest.len() < digits.len()).then(|| text[..text.len() - rest.len()].parse().unwrap_or(isize::MAX))
}

/// A negative length counts from the end.
fn truncate(text: &str, length: isize) -> String {
    let whole = js::length(text);
    match usize::try_from(length) {
        Ok(length) if whole <= length => text.into(),
        Ok(length) => format!("{}...", js::prefix(text, length)),
        Err(_) => format!("{}...", js::prefix(text, whole.saturating_add_signed(length))),
    }
}

fn round(value: Item, places: isize) -> Result<Item, Failure> {
    let number = value.to_js_number();
    if !number.is_finite() {
        return Ok(value);
    }
    let places = u8::try_from(places).ok().filter(|&places| places <= 100);
    let places = places.ok_or_else(|| Failure::permanent("`round` takes from 0 to 100 places"))?;
    Ok(js::to_number(ryu_js::Buffer::new().format_to_fixed(number, places)).into())
}

/// What is not a date is left as it is.
fn date(value: &Item, format: Option<&str>) -> String {
    let text = value.to_js_string();
    let is_epoch = value.number().is_some()
        || value.string().is_some_and(|text| js::trim(&text).bytes().all(|byte| byte.is_ascii_digit()));
    let moment = if is_epoch {
        #[expect(clippy::cast_possible_truncation, reason = "saturates, and is then out of range")]
        js::parse_number(&text).and_then(|millis| Timestamp::from_millisecond(millis as i64).ok())
    } else {
        let month = || format!("{text}-01").parse().ok().map(Dated::Day);
        text.parse().ok().or_else(month).map(Dated::start)
    };
    let Some(moment) = moment else { return text.into() };
    let Some(format) = format.filter(|format| !format.is_empty()) else { return format!("{moment:.3}") };
    let time = Offset::UTC.to_datetime(moment);
    let parts = [
        ("MM", time.month()),
        ("DD", time.day()),
        ("HH", time.hour()),
        ("mm", time.minute()),
        ("ss", time.second()),
    ];
    let with_year = format.replacen("YYYY", &time.year().to_string(), 1);
    parts.iter().fold(with_year, |text, (mark, part)| text.replacen(mark, &format!("{part:02}"), 1))
}
