//! The conditions of `when`.

mod operand;
mod parser;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::fmt;
use std::ops::Range;

use serde_json::Value;

use self::operand::Operand;
pub use self::parser::ConditionError;
use super::{Datum, EvalError, Reference, Scope, StepRef};

/// Lobster's condition language, in which `${name}` is also an operand.
///
/// ```
/// use taskflow_lobster::expr::{Condition, Output, Scope};
///
/// let mut scope = Scope::default();
/// scope.record("scan", Output::Json(r#"{"found": 3, "state": "open"}"#.into()).into());
/// let condition = Condition::parse("$scan.json.found > 0 && $scan.json.state == open")?;
/// assert!(condition.holds(&scope)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Condition {
    source: String,
    root: Node,
    references: Vec<(Reference, Range<usize>)>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Node {
    Literal(Value),
    Reference(Reference),
    /// A quoted string, in which args are replaced.
    Quoted(Vec<Fragment>),
    Not(Box<Node>),
    All(Vec<Node>),
    Any(Vec<Node>),
    Compare(Box<Node>, Comparison, Box<Node>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Fragment {
    Char(char),
    Arg(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Condition {
    pub fn parse(source: &str) -> Result<Self, ConditionError> {
        parser::parse(source)
    }

    pub fn constant(holds: bool) -> Self {
        Self { source: holds.to_string(), root: Node::Literal(holds.into()), references: Vec::new() }
    }

    /// An arg that has no value is absent. A step that has not run is an error, wherever it stands.
    pub fn holds(&self, scope: &Scope) -> Result<bool, EvalError> {
        self.root.holds(scope)
    }

    /// The operands that are references, with their places in the source.
    pub fn references(&self) -> &[(Reference, Range<usize>)] {
        &self.references
    }

    pub fn steps(&self) -> impl Iterator<Item = &StepRef> {
        self.references.iter().filter_map(|(reference, _)| match reference {
            Reference::Step(step) => Some(step),
            Reference::Arg(_) => None,
        })
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}

impl Node {
    fn holds(&self, scope: &Scope) -> Result<bool, EvalError> {
        Ok(self.evaluate(scope)?.is_truthy())
    }

    fn evaluate(&self, scope: &Scope) -> Result<Operand, EvalError> {
        let each = |nodes: &[Self]| nodes.iter().map(|node| node.holds(scope)).collect::<Result<Vec<_>, _>>();
        Ok(Operand::Scalar(match self {
            Self::Reference(reference) => return Operand::read(look_up(reference, scope)?, scope),
            Self::Literal(value) => value.clone(),
            Self::Quoted(fragments) => {
                fragments.iter().map(|part| part.text(scope)).collect::<String>().into()
            }
            Self::Not(node) => (!node.holds(scope)?).into(),
            Self::All(nodes) => (!each(nodes)?.contains(&false)).into(),
            Self::Any(nodes) => each(nodes)?.contains(&true).into(),
            Self::Compare(left, comparison, right) => {
                comparison.holds(&left.evaluate(scope)?, &right.evaluate(scope)?, scope)?.into()
            }
        }))
    }
}

fn look_up(reference: &Reference, scope: &Scope) -> Result<Datum, EvalError> {
    match reference {
        Reference::Step(step) => scope.lookup(step),
        Reference::Arg(name) => Ok(scope.args().get(name).map_or(Datum::Absent, |arg| (&arg.value).into())),
    }
}

impl Fragment {
    fn text(&self, scope: &Scope) -> String {
        match self {
            Self::Char(c) => c.to_string(),
            Self::Arg(name) => {
                scope.args().get(name).map_or_else(|| format!("${{{name}}}"), super::Arg::text)
            }
        }
    }
}

impl Comparison {
    fn holds(self, left: &Operand, right: &Operand, scope: &Scope) -> Result<bool, EvalError> {
        let ordered = |test: fn(Ordering) -> bool| left.order(right).is_some_and(test);
        Ok(match self {
            Self::Equal => left.equals(right, scope)?,
            Self::Unequal => !left.equals(right, scope)?,
            Self::Less => ordered(Ordering::is_lt),
            Self::AtMost => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::AtLeast => ordered(Ordering::is_ge),
        })
    }
}
