//! Words, quotes and backslashes.

use std::ops::Range;

use super::{Quoting, Scanner, Unit};

/// A word with its quotes removed. An expansion leaves its `$` and its name behind.
#[derive(Debug, Default, Clone)]
pub(in crate::shell) struct Word {
    pub units: Vec<Unit>,
    /// Whether any part of it was quoted or escaped.
    pub quoted: bool,
    /// The commands substituted into it.
    pub commands: Range<usize>,
}

impl Word {
    /// The values in it, other than those inside substituted commands.
    pub fn values(&self) -> impl Iterator<Item = usize> {
        self.units.iter().filter_map(|unit| match unit {
            Unit::Value(index) => Some(*index),
            Unit::Char(_) => None,
        })
    }

    /// The author's text up to the first value.
    pub fn lead(&self) -> String {
        let character = |unit: &Unit| match unit {
            Unit::Char(c) => Some(*c),
            Unit::Value(_) => None,
        };
        self.units.iter().map_while(character).collect()
    }

    /// Its text, given that of each value.
    pub fn spell(&self, values: &[&str]) -> String {
        let mut text = String::new();
        for unit in &self.units {
            match *unit {
                Unit::Char(c) => text.push(c),
                Unit::Value(index) => text.push_str(values[index]),
            }
        }
        text
    }

    /// Its text, if it is written in a way that could make it a keyword.
    pub(super) fn bare(&self) -> Option<String> {
        (!self.quoted && self.values().next().is_none()).then(|| self.lead())
    }

    pub(super) fn push(&mut self, text: &str) {
        self.units.extend(text.chars().map(Unit::Char));
    }
}

impl Scanner<'_> {
    /// Builds a word from what `read` adds to it.
    pub(super) fn gather(&mut self, read: impl FnOnce(&mut Self, &mut Word)) -> Word {
        let mut word = Word::default();
        let first_command = self.outline.commands.len();
        read(self, &mut word);
        word.commands = first_command..self.outline.commands.len();
        word
    }

    pub(super) fn word(&mut self) -> Word {
        self.gather(|scanner, word| {
            if scanner.accept("<(") || scanner.accept(">(") {
                word.push("<()");
                scanner.substitution();
            }
            while !scanner.input.is_empty() && !scanner.sees_any(" \t\n|&;<>()") {
                scanner.element(word, Quoting::Bare);
            }
            if word.units.last() == Some(&Unit::Char('=')) && scanner.accept("(") {
                scanner.nested(|array| drop(array.words_until(")")));
            }
        })
    }

    /// Reads one character, value, quoted string or expansion. There must be input left.
    pub(super) fn element(&mut self, word: &mut Word, quoting: Quoting) {
        let unquoted = matches!(quoting, Quoting::Bare | Quoting::Pattern);
        match self.peek() {
            Some(Unit::Char('\\')) => self.backslash(word, quoting),
            Some(Unit::Char('$')) => self.dollar(word, quoting),
            Some(Unit::Char('`')) => self.backticks(word, quoting),
            Some(Unit::Char('\'')) if unquoted => self.single_quotes(word, Quoting::Single),
            Some(Unit::Char('"')) if quoting != Quoting::Heredoc => self.double_quotes(word),
            _ => {
                self.outline.needs_shell |= unquoted && self.sees_any("*?[{~");
                self.literal(word, quoting);
            }
        }
    }

    /// Reads one unit that means only itself.
    pub(super) fn literal(&mut self, word: &mut Word, quoting: Quoting) {
        let unit = self.copy();
        if let Some(Unit::Value(index)) = unit {
            self.outline.quoting[index] = quoting;
        }
        word.units.extend(unit);
    }

    pub(super) fn single_quotes(&mut self, word: &mut Word, quoting: Quoting) {
        word.quoted = true;
        self.copy();
        while self.before("'") {
            if quoting == Quoting::DollarSingle && self.sees("\\") {
                self.backslash(word, quoting);
            } else {
                self.literal(word, quoting);
            }
        }
        self.outline.needs_shell |= !self.accept("'");
    }

    fn double_quotes(&mut self, word: &mut Word) {
        word.quoted = true;
        self.copy();
        while self.before("\"") {
            self.element(word, Quoting::Double);
        }
        self.outline.needs_shell |= !self.accept("\"");
    }

    fn backslash(&mut self, word: &mut Word, quoting: Quoting) {
        if self.accept("\\\n") {
            return;
        }
        self.skip();
        let escapes_anything = matches!(quoting, Quoting::Bare | Quoting::Pattern);
        match self.peek() {
            // A value needs no escaping, and what stands for it must get none.
            Some(Unit::Value(_)) if escapes_anything => {}
            Some(Unit::Value(_)) => {
                self.emit("\\\\");
                word.push("\\");
            }
            Some(Unit::Char(c)) => {
                self.emit("\\");
                if !(escapes_anything || "$`\\".contains(c) || (c == '"' && quoting == Quoting::Double)) {
                    word.push("\\");
                }
                word.quoted = true;
                self.literal(word, quoting);
            }
            None => {
                self.emit("\\");
                self.outline.needs_shell = true;
            }
        }
    }
}
