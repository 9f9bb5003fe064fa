//! Reads digits, however a country groups them.

use super::words::Unit;

#[derive(Clone, Copy)]
pub(super) struct Number {
    pub value: f64,
    pub precision: f64,
    /// The value if its one dot parts thousands.
    pub if_grouped: Option<f64>,
    pub unit: Option<Unit>,
}

impl Number {
    pub fn exact(value: f64) -> Self {
        Self { value, precision: 1e-9, if_grouped: None, unit: None }
    }

    pub fn whole(count: u32) -> Self {
        Self { precision: 1.0, ..Self::exact(count.into()) }
    }

    /// Reads `1,234.5`, `1.234,5`, `1 234`, `12,34,567`, `4,25` and `4-1/4`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some((head, denominator)) = text.split_once('/') {
            let (whole, numerator) = head.split_once(['-', ' ']).unwrap_or(("0", head));
            let [whole, numerator, denominator] =
                [whole, numerator, denominator].map(|n| n.parse::<f64>().ok());
            return Some(Self::exact(whole? + numerator? / denominator?));
        }
        let is_mark = |c: char| !c.is_ascii_digit();
        if !text.starts_with(|c| !is_mark(c)) || text.contains(|c: char| c == ':' || c.is_alphabetic()) {
            return None;
        }
        let (whole, fraction) = match text.rsplit_once(['.', ',']) {
            Some((whole, last)) => {
                let mark = if text.strip_suffix(last)?.ends_with(',') { ',' } else { '.' };
                let first_comma = mark == ',' && last.len() == 3 && whole.len() <= 3 && whole != "0";
                if whole.contains(mark) || first_comma { (text, "") } else { (whole, last) }
            }
            None => (text, ""),
        };
        let is_well_grouped = whole.rsplit_once(is_mark).is_none_or(|(_, last)| last.len() == 3);
        let value: f64 = format!("{}.{fraction}", whole.replace(is_mark, "")).parse().ok()?;
        let may_group = fraction.len() == 3 && whole.len() <= 3 && whole != "0";
        // Beyond 15 digits, different numbers would compare as equal.
        (is_well_grouped && value < 1e15).then_some(Self {
            value,
            precision: 0.1_f64.powi(fraction.len().try_into().ok()?),
            if_grouped: may_group.then_some(value * 1000.0),
            unit: None,
        })
    }
}
