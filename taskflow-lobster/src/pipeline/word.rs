//! A word of pipeline text, which remembers what the author wrote and what a value supplied.

use std::borrow::Cow;

use crate::expr::Piece;
use crate::shell::JsonPlace;

/// Stands for each byte of a value in [`Word::code`]. It has no meaning in any of the little languages.
const MASK: &str = "\0";

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Word(Vec<Piece>);

impl Word {
    pub fn push(&mut self, letter: char) {
        match self.0.last_mut() {
            Some(Piece::Code(code)) => code.push(letter),
            _ => self.0.push(Piece::Code(letter.into())),
        }
    }

    pub fn push_value(&mut self, value: Piece) {
        self.0.push(value);
    }

    pub fn text(&self) -> Cow<'_, str> {
        match self.0.as_slice() {
            [only] => only.text().into(),
            pieces => pieces.iter().map(Piece::text).collect(),
        }
    }

    /// The text with every value blanked out, byte for byte. Look for syntax here, and then cut
    /// [`text`](Self::text) at the same places, so that a value is never taken for syntax.
    pub fn code(&self) -> String {
        let blanked = self.0.iter().map(|piece| match piece {
            Piece::Code(code) => Cow::from(code),
            Piece::Data { text, .. } => MASK.repeat(text.len()).into(),
        });
        blanked.collect()
    }

    pub fn pieces(&self) -> &[Piece] {
        &self.0
    }

    /// The words with a space between each two.
    pub fn join(words: &[Self]) -> Self {
        Self(words.iter().map(Self::pieces).collect::<Vec<_>>().join(&Piece::Code(" ".into())))
    }

    /// The word as JSON text, whose structure no value can change.
    pub fn json(&self) -> String {
        let mut place = JsonPlace::default();
        let encoded = self.0.iter().map(|piece| match piece {
            Piece::Code(code) => {
                place = code.chars().fold(place, JsonPlace::after);
                Cow::from(code)
            }
            Piece::Data { text, .. } => {
                let text = place.encode(text);
                place = place.after_value();
                text.into()
            }
        });
        encoded.collect()
    }

    /// The first run-time value in the word, as the author referred to it.
    pub fn reference(&self) -> Option<String> {
        self.0.iter().find_map(|piece| match piece {
            Piece::Data { reference, .. } => Some(reference.to_string()),
            Piece::Code(_) => None,
        })
    }

    /// Whether the author began the word with `--`.
    pub fn is_flag(&self) -> bool {
        matches!(self.0.first(), Some(Piece::Code(code)) if code.starts_with("--"))
    }

    /// The parts before and after the first `=` that the author wrote.
    pub fn split_at_equals(&self) -> Option<(Self, Self)> {
        self.0.iter().enumerate().find_map(|(at, piece)| {
            let Piece::Code(code) = piece else { return None };
            let (left, right) = code.split_once('=')?;
            let before = [&self.0[..at], &[Piece::Code(left.into())]].concat();
            let after = [&[Piece::Code(right.into())], &self.0[at + 1..]].concat();
            Some((Self(before), Self(after)))
        })
    }
}

impl From<&str> for Word {
    fn from(code: &str) -> Self {
        Self(vec![Piece::Code(code.into())])
    }
}
