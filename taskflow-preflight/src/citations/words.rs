//! The words that make a number, scale it or give its unit.

const SMALL: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen \
    fifteen sixteen seventeen eighteen nineteen";
const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Unknown,
    /// So many of some thing.
    Count,
    Percent,
    Money(char),
}

fn position(list: &str, word: &str) -> Option<u32> {
    (0..).zip(list.split_whitespace()).find_map(|(index, known)| (known == word).then_some(index))
}

pub(super) fn cardinal(word: &str) -> Option<u32> {
    position(SMALL, word).or_else(|| position(TENS, word).map(|index| (index + 2) * 10))
}

pub(super) fn ordinal(word: &str) -> Option<u32> {
    position(ORDINALS, word).or_else(|| position("q1 q2 q3 q4", word)).map(|index| index + 1)
}

/// A single letter counts only when it touches the number, as in `5m`.
pub(super) fn scale(word: &str, is_attached: bool) -> Option<f64> {
    Some(match (word, is_attached) {
        ("dozen", _) => 12.0,
        ("hundred", _) => 1e2,
        ("thousand" | "mila", _) | ("k", true) => 1e3,
        ("lakh", _) => 1e5,
        (
            "million" | "millions" | "millionen" | "millones" | "milioni" | "milhões" | "mn" | "mln" | "mio",
            _,
        )
        | ("m", true) => 1e6,
        ("crore", _) => 1e7,
        (
            "billion" | "milliarde" | "milliarden" | "milliard" | "milliards" | "miliardi" | "bilhões" | "bn"
            | "bln" | "mrd",
            _,
        )
        | ("b", true) => 1e9,
        ("trillion" | "tn" | "trn", _) | ("t", true) => 1e12,
        _ => return None,
    })
}

pub(super) fn currency(word: &str) -> Option<Unit> {
    Some(Unit::Money(match word {
        "$" | "usd" | "dollar" | "dollars" => '$',
        "€" | "eur" | "euro" | "euros" => '€',
        "£" | "gbp" | "pound" | "pounds" => '£',
        "¥" | "jpy" | "yen" | "cny" | "yuan" => '¥',
        "₹" | "inr" | "rupees" => '₹',
        "chf" | "francs" | "franken" => 'F',
        _ => return None,
    }))
}

/// The unit that these two words after a number give it, and the factor that this implies.
pub(super) fn unit(word: &str, next: &str) -> (Unit, f64) {
    const CONNECTIVES: &str = "to and or from in on at for by as a an the of after while with but vs bis und";
    match (word, next) {
        ("%" | "percent" | "percentage" | "pct" | "pp" | "prozent" | "procent", _)
        | ("per" | "pour" | "por", "cent" | "cento" | "ciento") => (Unit::Percent, 1.0),
        ("bp" | "bps" | "basis" | "basispunkte", _) => (Unit::Percent, 0.01),
        _ if word.starts_with(char::is_alphabetic) && position(CONNECTIVES, word).is_none() => {
            (currency(word).unwrap_or(Unit::Count), 1.0)
        }
        _ => (currency(word).unwrap_or(Unit::Unknown), 1.0),
    }
}

/// Whether the word before a number says that it is approximate.
pub(super) fn is_hedge(word: &str) -> bool {
    position("about around roughly approximately nearly almost some over under than ~", word).is_some()
}
