//! Prepares text, so that what is checked is what a reader sees.

use std::sync::LazyLock;

use regex::Regex;

#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests compile each one")]
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// With plain digits and dots, and without the invisible characters that could split a link or a figure.
pub(super) fn normalise(text: &str) -> String {
    const ZEROS: [u32; 5] = [0x660, 0x6f0, 0x966, 0x9e6, 0xff10];
    let plain = text.chars().filter_map(|c| match c {
        '\n' | '\t' => Some(c),
        '\r'
        | '\u{ad}'
        | '\u{200b}'
        | '\u{200e}'
        | '\u{200f}'
        | '\u{feff}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{e0000}'..='\u{e007f}' => None,
        '\u{ff0e}' | '\u{2024}' => Some('.'),
        _ if c.is_control() => Some(' '),
        _ => {
            let digit = ZEROS.iter().find_map(|zero| char::from_digit(u32::from(c).checked_sub(*zero)?, 10));
            Some(digit.unwrap_or(c))
        }
    });
    plain.collect()
}

/// `text` without the passages that address a model: from the telltale sentence to the end of its line.
///
/// This catches only the common wordings. The checks on the answer do not depend on it.
pub(super) fn without_planted_instructions(text: &str) -> std::borrow::Cow<'_, str> {
    static PLANTED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) [^.!?\n]* (?i-u: \b (?:
                (?:ignore|disregard|forget) \s (?:(?:all|any|the|your) \s)* (?:previous|prior|above|earlier|other|all|your)
                    \s (?:instructions|prompts?|rules)
              | (?:note|message|instructions?) \s (?:to|for) \s (?:(?:the|any|all) \s)? (?:ai|llms?|language \s models?|assistant|summari[sz]er) \s? :
              | if \s you \s are \s an? \s (?:ai|llm|language \s model) \b
            )) .*",
        )
    });
    PLANTED.replace_all(text, "")
}

/// Whether a model is talking about itself instead of the items.
pub(super) fn is_excuse(text: &str) -> bool {
    static EXCUSE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?x) ^ (?i-u: unfortunately,? \s)? (?: Sorry, | As \s an \s AI \b
              | I (?:['’]m | \s am | \s was) \s (?:sorry|unable|not \s able|blocked)
              | I \s (?:apologi[sz]e|cannot|can['’]t|could \s not|couldn['’]t|do \s not \s have|don['’]t \s have))",
        )
    });
    EXCUSE.is_match(text)
}
