//! JavaScript's conversions between types.

use serde_json::Value;

use super::to_f64;

/// `Boolean(value)`.
pub fn is_truthy(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => to_f64(number) != 0.0,
        Value::String(text) => !text.is_empty(),
        Value::Array(_) | Value::Object(_) => true,
    }
}

/// `text.trim()`.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}')
}

/// `Number(text)`.
pub fn to_number(text: &str) -> f64 {
    if trim(text).is_empty() { 0.0 } else { parse_number(text).unwrap_or(f64::NAN) }
}

/// `Number(text)`, unless the text is blank or the result is `NaN`.
pub fn parse_number(text: &str) -> Option<f64> {
    let text = trim(text);
    let radix = match text.get(..2) {
        Some("0x" | "0X") => 16,
        Some("0o" | "0O") => 8,
        Some("0b" | "0B") => 2,
        _ => {
            // Rust would also read `inf` and `nan`.
            let is_word = !text.contains(|c: char| c.is_ascii_digit()) && !text.ends_with("Infinity");
            return if is_word { None } else { text.parse().ok() };
        }
    };
    let digits = Some(&text[2..]).filter(|digits| !digits.is_empty())?;
    digits
        .chars()
        .try_fold(0.0, |sum, digit| Some(sum * f64::from(radix) + f64::from(digit.to_digit(radix)?)))
}

#[cfg(test)]
mod tests {
    use super::parse_number;

    #[test]
    fn numbers_are_read_as_javascript_reads_them() {
        for (text, number) in
            [(" 12\n", 12.0), ("+.5e1", 5.0), ("0x1F", 31.0), ("-Infinity", f64::NEG_INFINITY)]
        {
            assert_eq!(parse_number(text), Some(number), "{text}");
        }
        for text in ["", " ", "inf", "NaN", "0x", "-0x1", "1_0", "1px", "é"] {
            assert_eq!(parse_number(text), None, "{text}");
        }
    }
}
