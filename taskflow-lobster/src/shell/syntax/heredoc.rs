//! Heredocs. Nothing expands in one with a quoted delimiter, so it is rewritten as an unquoted
//! one with the author's text escaped.

use std::mem;

use super::{CodeContext, Quoting, Scanner, Unit, Word};

/// Replaces a quoted delimiter, which may not be valid without its quotes.
const DELIMITER: &str = "TASKFLOW_END_OF_HEREDOC";

/// A heredoc whose body is yet to come.
pub(super) struct Heredoc {
    delimiter: Word,
    strips_tabs: bool,
    /// Where in [`Outline::inputs`](super::Outline::inputs) the body goes.
    input: usize,
}

impl Heredoc {
    /// Splits `text` into the body, the closing line and the rest.
    fn split<'a>(&self, text: &'a [Unit]) -> (&'a [Unit], &'a [Unit], &'a [Unit]) {
        let mut start = 0;
        let mut continued = false;
        for line in text.split_inclusive(|unit| *unit == Unit::Char('\n')) {
            let content = line.strip_suffix(&[Unit::Char('\n')]).unwrap_or(line);
            if !continued && self.is_closed_by(content) {
                return (&text[..start], line, &text[start + line.len()..]);
            }
            let backslashes = content.iter().rev().take_while(|unit| **unit == Unit::Char('\\')).count();
            continued = !self.delimiter.quoted && backslashes % 2 == 1;
            start += line.len();
        }
        (text, &[], &[])
    }

    fn is_closed_by(&self, line: &[Unit]) -> bool {
        let character = |unit: &Unit| matches!(unit, Unit::Char(_)).then_some(*unit);
        let line = line.iter().skip_while(|unit| self.strips_tabs && **unit == Unit::Char('\t'));
        line.map(character).eq(self.delimiter.units.iter().map(character))
    }
}

impl Scanner<'_> {
    /// Reads a delimiter, and returns the index that the body will have among the inputs.
    pub(super) fn heredoc(&mut self, strips_tabs: bool) -> usize {
        let start = self.output.len();
        let delimiter = self.word();
        if delimiter.quoted {
            self.output.truncate(start);
            self.emit(DELIMITER);
        } else {
            self.outline.evaluated.push((delimiter.clone(), CodeContext::Syntax));
        }
        let input = self.outline.inputs.len();
        self.outline.inputs.push(Word::default());
        self.heredocs.push(Heredoc { delimiter, strips_tabs, input });
        input
    }

    pub(super) fn heredoc_bodies(&mut self) {
        for heredoc in mem::take(&mut self.heredocs) {
            let (body, closing_line, rest) = heredoc.split(self.input);
            self.input = rest;
            self.outline.inputs[heredoc.input] = if heredoc.delimiter.quoted {
                self.literal_body(body, closing_line)
            } else {
                self.expanding_body(body, closing_line)
            };
        }
    }

    fn literal_body(&mut self, body: &[Unit], closing_line: &[Unit]) -> Word {
        let word = Word { units: body.to_vec(), ..Word::default() };
        for index in word.values() {
            self.outline.quoting[index] = Quoting::Heredoc;
        }
        self.emit_escaped(body, "$`\\");
        if !closing_line.is_empty() {
            self.emit(DELIMITER);
            self.emit("\n");
        }
        word
    }

    fn expanding_body(&mut self, body: &[Unit], closing_line: &[Unit]) -> Word {
        let word = self.gather(|outer, word| {
            let body = outer.excerpt(body, |scanner| {
                while !scanner.input.is_empty() {
                    scanner.element(word, Quoting::Heredoc);
                }
            });
            outer.output.extend(body);
        });
        self.output.extend(closing_line);
        let closing_line = Word { units: closing_line.to_vec(), ..Word::default() };
        self.outline.evaluated.push((closing_line, CodeContext::Syntax));
        word
    }
}
