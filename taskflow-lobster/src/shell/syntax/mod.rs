//! Reads as much of the shell's grammar as it takes to tell how each value is quoted and which
//! command receives it.
//!
//! Nothing here rejects a script: reporting a syntax error is the shell's job.

mod command;
mod expansion;
mod heredoc;
mod word;

use std::ops::Range;

pub(super) use word::Word;

use super::{CodeContext, Variable};

/// How deep blocks, quotes and substitutions may nest in a command that holds values.
pub(super) const MAX_DEPTH: usize = 100;

/// A character that the author wrote, or the place of the value with this index.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Char(char),
    Value(usize),
}

/// What surrounds a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Bare,
    Single,
    /// `$'…'`
    DollarSingle,
    Double,
    /// The pattern of `"${name#…}"`, which the outer quotes do not make literal.
    Pattern,
    Heredoc,
    /// The shell never reads it, as in a comment.
    Ignored,
}

/// A simple command.
#[derive(Debug, Default)]
pub(super) struct Command {
    pub words: Vec<Word>,
    /// Its heredocs and here-strings, as indexes into [`Outline::inputs`].
    pub inputs: Vec<usize>,
    /// The commands in the earlier stages of its pipeline.
    pub upstream: Range<usize>,
}

/// What a script is made of.
#[derive(Debug, Default)]
pub(super) struct Outline {
    /// The quoting of each value.
    pub quoting: Vec<Quoting>,
    /// Every simple command at any depth, in the order in which they end.
    pub commands: Vec<Command>,
    pub inputs: Vec<Word>,
    /// Text that the grammar itself evaluates, whatever the command.
    pub evaluated: Vec<(Word, CodeContext)>,
    pub variables: Vec<Variable>,
    /// Whether there is anything but words, quotes and comments.
    pub needs_shell: bool,
    pub too_deep: bool,
}

/// Outlines a script that holds `values` values. Also returns an equivalent script in which a
/// parameter expansion can stand for each of them.
pub(super) fn scan(script: &[Unit], values: usize) -> (Outline, Vec<Unit>) {
    let mut outline = Outline { quoting: vec![Quoting::Ignored; values], ..Outline::default() };
    let mut scanner = Scanner::new(script, &mut outline, 0);
    scanner.script();
    let rewritten = scanner.output;
    (outline, rewritten)
}

/// Copies `input` to `output`, and records what it passes in `outline`.
struct Scanner<'a> {
    input: &'a [Unit],
    output: Vec<Unit>,
    outline: &'a mut Outline,
    /// The heredocs whose bodies start on the next line.
    heredocs: Vec<heredoc::Heredoc>,
    depth: usize,
}

impl<'a> Scanner<'a> {
    fn new(input: &'a [Unit], outline: &'a mut Outline, depth: usize) -> Self {
        Self { input, output: Vec::new(), outline, heredocs: Vec::new(), depth }
    }

    fn peek(&self) -> Option<Unit> {
        self.input.first().copied()
    }

    fn sees(&self, text: &str) -> bool {
        text.chars().enumerate().all(|(index, c)| self.input.get(index) == Some(&Unit::Char(c)))
    }

    fn sees_any(&self, characters: &str) -> bool {
        matches!(self.peek(), Some(Unit::Char(c)) if characters.contains(c))
    }

    /// Whether there is more to read before `closer`.
    fn before(&self, closer: &str) -> bool {
        !self.input.is_empty() && !self.sees(closer)
    }

    /// Moves past one unit without copying it.
    fn skip(&mut self) -> Option<Unit> {
        self.input.split_off_first().copied()
    }

    fn copy(&mut self) -> Option<Unit> {
        self.skip().inspect(|unit| self.output.push(*unit))
    }

    /// Copies `text` if it comes next.
    fn accept(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            for _ in text.chars() {
                self.copy();
            }
        }
        seen
    }

    fn emit(&mut self, text: &str) {
        self.output.extend(text.chars().map(Unit::Char));
    }

    /// Writes `units` with a backslash before each of the `special` characters.
    fn emit_escaped(&mut self, units: &[Unit], special: &str) {
        for &unit in units {
            if matches!(unit, Unit::Char(c) if special.contains(c)) {
                self.emit("\\");
            }
            self.output.push(unit);
        }
    }

    /// Runs `read` one level deeper, or gives up on the input.
    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        self.outline.needs_shell = true;
        if self.depth == MAX_DEPTH {
            self.outline.too_deep = true;
            self.input = &[];
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// Runs `read` on text that the shell cuts out before it parses it, and returns the copy.
    fn excerpt<'b>(&'b mut self, text: &'b [Unit], read: impl FnOnce(&mut Scanner<'b>)) -> Vec<Unit> {
        let mut scanner = Scanner::new(text, self.outline, self.depth);
        scanner.nested(read);
        scanner.output
    }
}
