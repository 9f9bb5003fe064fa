//! The two kinds of reference: `${arg}` and `$step.path`.

use std::fmt;
use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reference {
    Arg(String),
    Step(StepRef),
}

/// `$step.field.key…`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepRef {
    pub step: String,
    /// Never empty.
    pub path: Vec<String>,
}

impl Reference {
    /// The reference that `text` starts with, and its length.
    pub fn leading(text: &str) -> Option<(Self, usize)> {
        let rest = text.strip_prefix('$')?;
        if let Some(braced) = rest.strip_prefix('{') {
            let name = leading_run(braced, is_name_letter)?;
            return braced[name.len()..].starts_with('}').then(|| (Self::Arg(name.into()), name.len() + 3));
        }
        let step = leading_run(rest, is_name_letter)?;
        let mut end = 1 + step.len();
        let mut path = Vec::new();
        while let Some(key) = text[end..].strip_prefix('.').and_then(|tail| leading_run(tail, is_key_letter))
        {
            end += 1 + key.len();
            path.push(key.to_owned());
        }
        (!path.is_empty()).then(|| (Self::Step(StepRef { step: step.into(), path }), end))
    }

    /// The reference that is all of `text`, but for surrounding space.
    pub fn lone(text: &str) -> Option<Self> {
        let text = text.trim();
        Self::leading(text).and_then(|(reference, length)| (length == text.len()).then_some(reference))
    }

    /// Every reference in `text`, with its place.
    pub fn find_all(text: &str) -> impl Iterator<Item = (Self, Range<usize>)> {
        text.match_indices('$').filter_map(|(at, _)| {
            Self::leading(&text[at..]).map(|(reference, length)| (reference, at..at + length))
        })
    }
}

impl StepRef {
    /// Whether `text` could be one segment of a path.
    pub fn is_key(text: &str) -> bool {
        !text.is_empty() && text.chars().all(is_key_letter)
    }
}

fn leading_run(text: &str, belongs: fn(char) -> bool) -> Option<&str> {
    text.split(|letter| !belongs(letter)).next().filter(|run| !run.is_empty())
}

fn is_key_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn is_name_letter(letter: char) -> bool {
    is_key_letter(letter) || letter == '-'
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arg(name) => write!(out, "${{{name}}}"),
            Self::Step(reference) => reference.fmt(out),
        }
    }
}

impl fmt::Display for StepRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "${}.{}", self.step, self.path.join("."))
    }
}
