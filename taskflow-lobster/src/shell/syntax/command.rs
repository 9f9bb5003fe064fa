//! Lists, pipelines, compound commands and redirections.

use std::mem;

use super::{CodeContext, Command, Scanner, Unit, Word};

/// What ended a list of commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum End {
    Input,
    Parenthesis,
    /// `}`, `fi`, `done` or `esac`.
    Keyword,
    /// `;;`
    CaseArm,
}

impl Scanner<'_> {
    pub(super) fn script(&mut self) {
        while self.list(Command::default()) != End::Input {
            self.outline.needs_shell = true;
        }
    }

    /// Reads the commands after a `(`, and the `)`.
    pub(super) fn parenthesized(&mut self) {
        self.nested(
            |scanner| {
                while !matches!(scanner.list(Command::default()), End::Input | End::Parenthesis) {}
            },
        );
    }

    /// Reads commands, starting with the rest of `command`, up to the end of the enclosing block.
    fn list(&mut self, mut command: Command) -> End {
        let mut pipeline = self.outline.commands.len();
        let end = loop {
            self.blanks();
            self.outline.needs_shell |= self.sees_any("|&;<>()");
            if self.input.is_empty() {
                break End::Input;
            } else if self.accept(")") {
                break End::Parenthesis;
            } else if self.accept(";;&") || self.accept(";;") || self.accept(";&") {
                break End::CaseArm;
            } else if self.sees("\n") && command.words.is_empty() && !command.upstream.is_empty() {
                self.newline();
            } else if self.newline() || self.accept("||") || self.accept("&") || self.accept(";") {
                self.finish(mem::take(&mut command));
                pipeline = self.outline.commands.len();
            } else if self.accept("|&") || self.accept("|") {
                self.finish(mem::take(&mut command));
                command.upstream = pipeline..self.outline.commands.len();
            } else if self.sees("(") {
                self.finish(mem::take(&mut command));
                if !self.arithmetic() && self.accept("(") {
                    self.parenthesized();
                }
            } else if !self.redirection(&mut command) && self.command_word(&mut command) {
                break End::Keyword;
            }
        };
        self.finish(command);
        end
    }

    fn finish(&mut self, command: Command) {
        if !command.words.is_empty() {
            self.outline.commands.push(command);
        }
    }

    /// Reads a word of `command`, or the block that it opens. Returns whether it closes a block.
    fn command_word(&mut self, command: &mut Command) -> bool {
        let word = self.word();
        if self.sees_any("<>") && word.bare().is_some_and(|text| text.parse::<u8>().is_ok()) {
            return false; // A descriptor, as in `2>`.
        }
        let keyword = if command.words.is_empty() { word.bare() } else { None };
        match keyword.as_deref().unwrap_or_default() {
            "}" | "fi" | "done" | "esac" => return true,
            "then" | "elif" | "else" | "do" | "!" => self.outline.needs_shell = true,
            "{" | "if" | "while" | "until" => self.block(command, Vec::new()),
            "for" | "select" => self.block(command, vec![word]),
            "case" => self.nested(Self::case),
            "function" => self.nested(|scanner| {
                scanner.blanks();
                scanner.word();
            }),
            "[[" => {
                command.words.push(word);
                self.nested(|scanner| command.words.extend(scanner.words_until("]]")));
            }
            _ => command.words.push(word),
        }
        false
    }

    /// Reads the block that stands in for `command`. Its first command takes over the pipe.
    fn block(&mut self, command: &mut Command, words: Vec<Word>) {
        let first = Command { words, ..mem::take(command) };
        self.nested(|scanner| {
            scanner.list(first);
        });
    }

    fn case(&mut self) {
        for _subject_then_in in 0..2 {
            self.blank_lines();
            self.word();
        }
        loop {
            self.blank_lines();
            if self.word().bare().as_deref() == Some("esac") {
                return;
            }
            self.words_until(")");
            if self.list(Command::default()) != End::CaseArm {
                return;
            }
        }
    }

    /// Reads words among which operators separate no commands, and then `closer`.
    pub(super) fn words_until(&mut self, closer: &str) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.blank_lines();
            if self.input.is_empty() || self.accept(closer) {
                return words;
            } else if self.sees_any("|&;<>()") {
                self.copy();
            } else {
                words.push(self.word());
            }
        }
    }

    /// Reads a redirection, if one comes next.
    fn redirection(&mut self, command: &mut Command) -> bool {
        const OPERATORS: [&str; 10] = ["<<<", "<<-", "<<", "<&", ">&", "<>", ">>", ">|", "<", ">"];
        if self.sees("<(") || self.sees(">(") {
            return false;
        }
        let Some(operator) = OPERATORS.into_iter().find(|operator| self.accept(operator)) else {
            return false;
        };
        self.blanks();
        match operator {
            "<<" | "<<-" => command.inputs.push(self.heredoc(operator == "<<-")),
            "<<<" => {
                let text = self.word();
                command.inputs.push(self.outline.inputs.len());
                self.outline.inputs.push(text);
            }
            // Bash expands this word a second time if it is not a number.
            ">&" => {
                let descriptor = self.word();
                self.outline.evaluated.push((descriptor, CodeContext::Syntax));
            }
            _ => drop(self.word()),
        }
        true
    }

    /// Reads blanks and a comment.
    fn blanks(&mut self) {
        while self.accept(" ") || self.accept("\t") || self.accept("\\\n") {}
        if self.peek() == Some(Unit::Char('#')) {
            while self.before("\n") {
                self.copy();
            }
        }
    }

    fn blank_lines(&mut self) {
        self.blanks();
        while self.newline() {
            self.blanks();
        }
    }

    /// Reads a line break, if one comes next, and the heredocs that start after it.
    fn newline(&mut self) -> bool {
        let seen = self.accept("\n");
        if seen {
            self.heredoc_bodies();
        }
        seen
    }
}
