//! Everything that starts with `$` or a backtick.

use std::{iter, mem};

use super::{CodeContext, Quoting, Scanner, Unit, Variable, Word};

impl Scanner<'_> {
    pub(super) fn dollar(&mut self, word: &mut Word, quoting: Quoting) {
        self.outline.needs_shell = true;
        self.skip();
        self.outline.variables.extend(variable(self.input));
        if matches!(self.peek(), Some(Unit::Value(_))) {
            // As in a price: the value must not become a variable's name.
            self.emit("\\");
        }
        self.emit("$");
        word.push("$");
        if self.sees("$") {
            self.literal(word, quoting);
        } else if self.sees("'") && matches!(quoting, Quoting::Bare | Quoting::Pattern) {
            self.single_quotes(word, Quoting::DollarSingle);
        } else if self.accept("{") {
            self.nested(|scanner| scanner.parameter(word, quoting));
        } else if self.accept("[") {
            self.expression("[", "]");
        } else if !self.arithmetic() && self.accept("(") {
            self.substitution();
        }
    }

    /// Reads the rest of `$(…)`. A heredoc opened before it does not start inside it.
    pub(super) fn substitution(&mut self) {
        let outer = mem::take(&mut self.heredocs);
        self.parenthesized();
        self.heredocs = outer;
    }

    /// Reads `((…))`, if that comes next rather than one subshell inside another.
    pub(super) fn arithmetic(&mut self) -> bool {
        let [Unit::Char('('), Unit::Char('('), rest @ ..] = self.input else { return false };
        let mut open = 1_usize;
        let mut after = rest.iter().skip_while(|unit| {
            match unit {
                Unit::Char('(') => open += 1,
                Unit::Char(')') => open -= 1,
                _ => {}
            }
            open > 0
        });
        if after.nth(1).is_some_and(|unit| *unit != Unit::Char(')')) {
            return false;
        }
        self.accept("((");
        self.expression("(", ")");
        self.accept(")");
        true
    }

    /// Reads arithmetic, and the `closer` that matches an `opener` already read.
    fn expression(&mut self, opener: &str, closer: &str) {
        let expression = self.gather(|scanner, word| {
            scanner.nested(|scanner| {
                let mut open = 1_usize;
                while open > 0 && !scanner.input.is_empty() {
                    if scanner.accept(opener) {
                        open += 1;
                    } else if scanner.accept(closer) {
                        open -= 1;
                    } else {
                        scanner.element(word, Quoting::Double);
                    }
                }
            });
        });
        self.outline.evaluated.push((expression, CodeContext::Arithmetic));
    }

    /// Reads the rest of `${…}`.
    fn parameter(&mut self, word: &mut Word, outer: Quoting) {
        self.parameter_name(word);
        if self.accept("[") {
            self.expression("[", "]");
        }
        if self.accept(":") && !self.sees_any("-=?+") {
            return self.expression("{", "}");
        }
        let quoting = match outer {
            Quoting::Bare | Quoting::Pattern => outer,
            _ if self.sees_any("#%/^,") => Quoting::Pattern,
            _ => Quoting::Double,
        };
        while self.before("}") {
            self.element(word, quoting);
        }
        self.accept("}");
    }

    fn parameter_name(&mut self, word: &mut Word) {
        let mut name = Word::default();
        if self.sees_any("#!@*?$-") {
            self.literal(&mut name, Quoting::Double);
        }
        while self.peek().is_some_and(|unit| match unit {
            Unit::Char(c) => c.is_ascii_alphanumeric() || c == '_',
            Unit::Value(_) => true,
        }) {
            self.literal(&mut name, Quoting::Double);
        }
        word.push(&name.lead());
        self.outline.evaluated.push((name, CodeContext::Syntax));
    }

    /// The shell removes one level of backslashes from the text between backticks, then parses it.
    pub(super) fn backticks(&mut self, word: &mut Word, quoting: Quoting) {
        let escapable = if quoting == Quoting::Bare { "$`\\" } else { "$`\\\"" };
        word.push("$");
        self.copy();
        let mut body = Vec::new();
        while self.before("`") {
            let unit = self.skip();
            let is_escape = unit == Some(Unit::Char('\\')) && self.sees_any(escapable);
            body.extend(if is_escape { self.skip() } else { unit });
        }
        let body = self.excerpt(&body, Scanner::script);
        self.emit_escaped(&body, "`\\");
        self.accept("`");
    }
}

/// The variable that is named at the start of `input`, which follows a `$`.
fn variable(input: &[Unit]) -> Option<Variable> {
    let text = input.iter().map_while(|unit| if let Unit::Char(c) = unit { Some(*c) } else { None });
    let mut text = text.peekable();
    let braced = text.next_if_eq(&'{').is_some();
    let name: String = iter::from_fn(|| text.next_if(|c| c.is_ascii_alphanumeric() || *c == '_')).collect();
    text.next_if_eq(&':');
    let has_default = braced && matches!(text.next(), Some('-' | '=' | '+'));
    name.starts_with(|c: char| !c.is_ascii_digit()).then_some(Variable { name, has_default })
}
