//! The grammar, loosest first: `||`, `&&`, one comparison, `!`, parentheses.

use std::ops::Range;

use serde_json::Value;

use super::{Comparison, Condition, Fragment, Node};
use crate::expr::Reference;

const MAX_DEPTH: usize = 100;

const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::Unequal),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct ConditionError {
    /// The byte of the source at which the problem starts.
    pub offset: usize,
    problem: String,
}

type Parsed = Result<Node, ConditionError>;

pub(super) fn parse(source: &str) -> Result<Condition, ConditionError> {
    let mut parser = Parser { source, at: 0, depth: 0, references: Vec::new() };
    let root = parser.any()?;
    if !parser.rest().is_empty() {
        return Err(parser.unexpected("an operator"));
    }
    Ok(Condition { source: source.to_owned(), root, references: parser.references })
}

struct Parser<'a> {
    source: &'a str,
    at: usize,
    depth: usize,
    references: Vec<(Reference, Range<usize>)>,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed {
        self.chain("||", Self::all, Node::Any)
    }

    fn all(&mut self) -> Parsed {
        self.chain("&&", Self::comparison, Node::All)
    }

    fn chain(
        &mut self,
        operator: &str,
        link: fn(&mut Self) -> Parsed,
        join: fn(Vec<Node>) -> Node,
    ) -> Parsed {
        let mut links = vec![link(self)?];
        while self.accept(operator) {
            links.push(link(self)?);
        }
        Ok(if links.len() == 1 { links.swap_remove(0) } else { join(links) })
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.operand(false)?;
        let Some((_, comparison)) = COMPARISONS.into_iter().find(|(operator, _)| self.accept(operator))
        else {
            return Ok(left);
        };
        Ok(Node::Compare(left.into(), comparison, self.operand(true)?.into()))
    }

    fn operand(&mut self, may_be_bare: bool) -> Parsed {
        if self.accept("!") {
            return Ok(Node::Not(self.nested(|parser| parser.operand(may_be_bare))?.into()));
        }
        if self.accept("(") {
            let inner = self.nested(Self::any)?;
            return if self.accept(")") { Ok(inner) } else { Err(self.unexpected("`)`")) };
        }
        match self.rest().chars().next() {
            Some('$') => self.reference(),
            Some(quote @ ('"' | '\'')) => self.quoted(quote),
            Some('-' | '0'..='9') => self.number(),
            Some('A'..='Z' | 'a'..='z' | '_') => self.word(may_be_bare),
            _ => Err(self.unexpected("a value such as `$step.json.ok`")),
        }
    }

    fn reference(&mut self) -> Parsed {
        let (reference, length) = Reference::leading(self.rest())
            .ok_or_else(|| self.error("this is not a reference; write `$step.field` or `${arg}`"))?;
        self.references.push((reference.clone(), self.at..self.at + length));
        self.at += length;
        Ok(Node::Reference(reference))
    }

    fn quoted(&mut self, quote: char) -> Parsed {
        let mut fragments = Vec::new();
        let mut rest = self.rest()[1..].chars();
        loop {
            if let Some((Reference::Arg(name), length)) = Reference::leading(rest.as_str()) {
                fragments.push(Fragment::Arg(name));
                rest = rest.as_str()[length..].chars();
                continue;
            }
            match rest.next() {
                Some('\\') => fragments.extend(rest.next().map(Fragment::Char)),
                Some(c) if c == quote => break,
                Some(c) => fragments.push(Fragment::Char(c)),
                None => return Err(self.error(format!("this string never ends; close it with {quote}"))),
            }
        }
        self.at = self.source.len() - rest.as_str().len();
        Ok(Node::Quoted(fragments))
    }

    fn number(&mut self) -> Parsed {
        let text = self.token();
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let is_decimal =
            unsigned.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()));
        let number = text.parse::<f64>().ok().filter(|_| is_decimal);
        let number =
            number.ok_or_else(|| self.error(format!("`{text}` is not a number; put text in quotes")))?;
        self.at += text.len();
        Ok(Node::Literal(number.into()))
    }

    fn word(&mut self, may_be_bare: bool) -> Parsed {
        let word = self.token();
        let value = match word {
            "true" => true.into(),
            "false" => false.into(),
            "null" => Value::Null,
            _ if may_be_bare && !word.contains('.') => word.into(),
            _ if word.contains('.') => {
                return Err(self.error(format!("write `${word}` for a step's result, or put text in quotes")));
            }
            _ => return Err(self.error(format!("write `${{{word}}}` for an arg, or put text in quotes"))),
        };
        self.at += word.len();
        Ok(Node::Literal(value))
    }

    /// The word or number that comes next.
    fn token(&mut self) -> &'a str {
        let mut runs = self.rest().split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c));
        runs.next().unwrap_or_default()
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            return Err(self.error(format!("a condition may nest {MAX_DEPTH} deep at most; simplify it")));
        }
        self.depth += 1;
        let node = read(self)?;
        self.depth -= 1;
        Ok(node)
    }

    /// Moves past any space, and returns what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.source[self.at..].trim_start();
        self.at = self.source.len() - rest.len();
        rest
    }

    fn accept(&mut self, symbol: &str) -> bool {
        let seen = self.rest().starts_with(symbol);
        if seen {
            self.at += symbol.len();
        }
        seen
    }

    fn unexpected(&mut self, expected: &str) -> ConditionError {
        let Some(first) = self.rest().chars().next() else {
            return self.error(format!("the condition ends early; add {expected}"));
        };
        let found = Some(self.token()).filter(|token| !token.is_empty());
        let found = found.map_or_else(|| first.to_string(), str::to_owned);
        let fix = match found.as_str() {
            "=" => "; compare with `==`",
            "&" | "and" => "; join with `&&`",
            "|" | "or" => "; join with `||`",
            _ => "",
        };
        self.error(format!("expected {expected}, found `{found}`{fix}"))
    }

    fn error(&self, problem: impl Into<String>) -> ConditionError {
        ConditionError { offset: self.at, problem: problem.into() }
    }
}
