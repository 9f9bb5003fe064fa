//! Finds the figures in a text, and says whether one is a fair rendering of another.

use std::sync::LazyLock;

use regex::Regex;

use super::number::Number;
use super::text::pattern;
use super::words::{self, Unit};

/// Rounding to one significant digit may move a figure this far, or further if the text says "about".
const DRIFT: f64 = 0.05;
const HEDGED_DRIFT: f64 = 0.2;
const SHORT_HASH: usize = 7;

#[derive(Debug)]
pub(super) struct Figure {
    pub written: String,
    /// The digits as they stand, which is all there is to a version, a time or a hash.
    label: String,
    amount: Option<Amount>,
    /// "One" and "first" back a figure up, but are too often plain words to be claims.
    pub is_claim: bool,
}

#[derive(Debug, Clone, Copy)]
struct Amount {
    value: f64,
    /// `1.200` is 1200 in much of Europe, and the 3 of "3 to 4 billion" is 3 billion.
    other_value: Option<f64>,
    /// The worth of the last digit written.
    precision: f64,
    scale: f64,
    unit: Unit,
    is_negative: Option<bool>,
    is_hedged: bool,
    /// A year or a version, which nobody rounds.
    is_name: bool,
}

impl Figure {
    pub fn follows_from(&self, known: &Self) -> bool {
        if let (Some(said), Some(known)) = (self.amount, known.amount) {
            return said.follows_from(known);
        }
        let is_hash = self.label.len() >= SHORT_HASH && self.label.chars().all(|c| c.is_ascii_hexdigit());
        let is_shortened =
            |rest: &str| is_hash || (rest.starts_with(['.', ':']) && self.label.contains(['.', ':']));
        known.label.strip_prefix(&self.label).is_some_and(|rest| rest.is_empty() || is_shortened(rest))
    }
}

impl Amount {
    fn follows_from(self, known: Self) -> bool {
        let units_agree =
            self.unit == known.unit || self.unit == Unit::Unknown || known.unit == Unit::Unknown;
        let signs_agree = self.is_negative.zip(known.is_negative).is_none_or(|(said, known)| said == known);
        let values = |amount: Self| [amount.value].into_iter().chain(amount.other_value);
        let is_same =
            values(self).any(|said| values(known).any(|known| (said - known).abs() <= known * 1e-12));
        units_agree && signs_agree && (is_same || (!known.is_name && self.rounds(known.value)))
    }

    fn rounds(self, exact: f64) -> bool {
        // The zeros that end a whole number may be rounding, so long as two digits remain or the text says so.
        let is_whole = self.precision >= self.scale;
        let fewest = if self.is_hedged { 1.0 } else { 10.0 };
        let (mut digits, mut step) = ((self.value / self.precision).round(), self.precision);
        while is_whole && digits % 10.0 == 0.0 && digits / 10.0 >= fewest {
            (digits, step) = (digits / 10.0, step * 10.0);
        }
        let drift = if self.is_hedged { HEDGED_DRIFT } else { DRIFT };
        (self.value - exact).abs() <= (step / 2.0).min(exact * drift) * (1.0 + 1e-9)
    }
}

struct Token<'t> {
    text: &'t str,
    lower: String,
    start: usize,
    /// No space parts it from the token before.
    is_attached: bool,
}

struct Tokens<'t>(Vec<Token<'t>>);

pub(super) fn extract(text: &str) -> Vec<Figure> {
    let tokens = Tokens::of(text);
    let mut figures: Vec<Figure> = Vec::new();
    let (mut at, mut last_end) = (0, 0);
    while at < tokens.0.len() {
        let Some((figure, end)) = tokens.figure(at, text) else {
            at += 1;
            continue;
        };
        let is_range = at - last_end <= 2 && matches!(tokens.word(last_end), "-" | "–" | "to" | "and");
        let low =
            figures.last_mut().and_then(|low| low.amount.as_mut()).filter(|low| is_range && low.scale <= 1.0);
        if let (Some(low), Some(high)) = (low, figure.amount) {
            low.other_value = Some(low.value / low.scale * high.scale);
        }
        figures.push(figure);
        (at, last_end) = (end, end);
    }
    figures
}

impl<'t> Tokens<'t> {
    fn of(text: &'t str) -> Self {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?x) USD | EUR | GBP | JPY | CHF
                | v? [0-9]+ (?: \.[0-9]+ ){2,}
                | [0-9]{1,3} (?: [\ '’] [0-9]{3} )+ (?: [.,][0-9]+ )? (?-u:\b)
                | (?: [0-9]+ [-\ ] )? [1-7]/[2348] (?-u:\b)
                | (?: [A-Za-z]+ | [0-9]+ [A-Za-z]+ ) [0-9] [A-Za-z0-9]* (?: \.[0-9]+ )*
                | [0-9]+ (?: [.,:][0-9]+ )*
                | \p{L}+ | \S",
            )
        });
        let token = |found: regex::Match<'t>| Token {
            text: found.as_str(),
            lower: found.as_str().to_lowercase(),
            start: found.start(),
            is_attached: text
                .get(..found.start())
                .is_some_and(|before| before.ends_with(|c| c != ' ' && c != '(')),
        };
        Self(TOKEN.find_iter(text).map(token).collect())
    }

    fn word(&self, at: usize) -> &str {
        self.0.get(at).map_or("", |token| &token.lower)
    }

    fn before(&self, at: usize) -> Option<&Token<'t>> {
        self.0.get(at.checked_sub(1)?)
    }

    /// The figure that starts at this token, and the token after its last.
    fn figure(&self, at: usize, text: &str) -> Option<(Figure, usize)> {
        let token = self.0.get(at)?;
        let label = token.lower.strip_prefix('v').unwrap_or(&token.lower).to_owned();
        let has_digits = label.contains(|c: char| c.is_ascii_digit());
        let (amount, end) = match self.number(at, &label) {
            Some((number, end)) => {
                let (amount, end) = self.amount(number, at, end);
                (Some(amount), end)
            }
            None if has_digits => (None, at + 1),
            None => return None,
        };
        let is_plain_word = matches!(label.as_str(), "one" | "first" | "second" | "zero")
            && amount.is_some_and(|amount| amount.scale <= 1.0 && amount.unit != Unit::Percent);
        let last = self.0.get(if self.word(end) == "%" { end } else { end - 1 })?;
        let written = text.get(token.start..last.start + last.text.len())?.to_owned();
        Some((Figure { written, label, amount, is_claim: !is_plain_word }, end))
    }

    /// The number in digits or words, before any scale or unit.
    fn number(&self, at: usize, label: &str) -> Option<(Number, usize)> {
        let word = self.word(at);
        let next = if self.word(at + 1) == "-" { at + 2 } else { at + 1 };
        if let Some(count) = words::cardinal(word) {
            let ones = words::cardinal(self.word(next)).filter(|ones| count >= 20 && *ones < 10);
            return Some(
                ones.map_or((Number::whole(count), at + 1), |ones| (Number::whole(count + ones), next + 1)),
            );
        }
        let of_a_point = |from: usize| (from..from + 3).any(|at| self.word(at) == "point");
        let number = match word {
            "a" if words::scale(self.word(at + 1), false).is_some() => Number::whole(1),
            "half" if of_a_point(next) => Number { unit: Some(Unit::Percent), ..Number::exact(0.5) },
            "quarter" if of_a_point(next) => Number { unit: Some(Unit::Percent), ..Number::exact(0.25) },
            _ => match words::ordinal(word).filter(|_| self.word(next) != "party") {
                Some(rank) => Number { unit: Some(Unit::Count), ..Number::whole(rank) },
                None if self.before(at).is_some_and(|dot| dot.text == "." && !dot.is_attached) => {
                    Number::parse(&format!("0.{label}"))?
                }
                None => Number::parse(label)?,
            },
        };
        Some((number, at + 1))
    }

    fn amount(&self, number: Number, at: usize, mut end: usize) -> (Amount, usize) {
        let mut scale = 1.0;
        while let Some(factor) = self.0.get(end).and_then(|next| words::scale(&next.lower, next.is_attached))
        {
            (scale, end) = (scale * factor, end + 1);
        }
        let currency = self.before(at).and_then(|before| words::currency(&before.lower));
        let lead = self.before(at - usize::from(currency.is_some()));
        let hyphenated = self.word(end) == "-" && self.word(end + 1).starts_with(char::is_alphabetic);
        let after = end + usize::from(hyphenated);
        let (named, factor) = words::unit(self.word(after), self.word(after + 1));
        let unit = number.unit.or(currency.filter(|_| named != Unit::Percent)).unwrap_or(named);
        let touches = self.0.get(at).is_some_and(|token| token.is_attached);
        let sign = lead.filter(|sign| touches && !sign.is_attached && matches!(sign.text, "+" | "-" | "−"));
        let is_bare = scale <= 1.0 && matches!(unit, Unit::Unknown | Unit::Count);
        let is_year = self.word(at).parse().is_ok_and(|year: u16| (1900..2100).contains(&year));
        let is_version = self.word(at).starts_with('v')
            || lead.is_some_and(|word| word.text.starts_with(char::is_uppercase) || word.lower == "version");
        let may_be_grouped = scale <= 1.0 && matches!(unit, Unit::Count | Unit::Money('€'));
        let scale = scale * factor;
        let amount = Amount {
            value: number.value * scale,
            other_value: number.if_grouped.filter(|_| may_be_grouped),
            precision: number.precision * scale,
            scale,
            unit,
            is_negative: sign.map(|sign| sign.text != "+"),
            is_hedged: lead.is_some_and(|word| words::is_hedge(&word.lower)),
            is_name: is_bare && (is_year || is_version),
        };
        (amount, end)
    }
}
