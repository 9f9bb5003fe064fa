//! The YAML 1.2 core schema: `yes`, `1_000` and `12:30` are text, and `010` is ten.

use serde_saphyr::granit_parser::{ScalarStyle, Tag};

use crate::document::tree::Kind;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Kind {
    let is_typed = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("null" | "bool" | "int" | "float")),
        None => matches!(style, ScalarStyle::Plain { .. }),
    };
    is_typed.then(|| typed(text)).flatten().unwrap_or_else(|| Kind::Text(text.into()))
}

fn typed(text: &str) -> Option<Kind> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "true" | "True" | "TRUE" => Some(Kind::Bool(true)),
        "false" | "False" | "FALSE" => Some(Kind::Bool(false)),
        ".nan" | ".NaN" | ".NAN" => Some(Kind::Number(f64::NAN)),
        _ => number(text).map(Kind::Number),
    }
}

fn number(text: &str) -> Option<f64> {
    if let Some(digits) = text.strip_prefix("0x") {
        return in_radix(digits, 16);
    }
    if let Some(digits) = text.strip_prefix("0o") {
        return in_radix(digits, 8);
    }
    match text.strip_prefix(['+', '-']).unwrap_or(text) {
        ".inf" | ".Inf" | ".INF" => text.replace('.', "").parse().ok(),
        // Apart from the words `inf` and `nan`, Rust and YAML spell a decimal number alike.
        unsigned if unsigned.starts_with(char::is_alphabetic) => None,
        _ => text.parse().ok(),
    }
}

fn in_radix(digits: &str, radix: u32) -> Option<f64> {
    let append = |sum: f64, digit: char| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?));
    digits.chars().try_fold(0.0, append).filter(|_| !digits.is_empty())
}
