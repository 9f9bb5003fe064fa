//! `where`, with JavaScript's loose comparisons.

use std::cmp::Ordering;

use super::Yield;
use crate::js;
use crate::pipeline::item::Item;
use crate::pipeline::stage::Stage;
use crate::pipeline::word::Word;

/// Longest first.
const OPERATORS: [&str; 7] = ["==", "!=", "<=", ">=", "=", "<", ">"];

struct Predicate {
    path: Vec<String>,
    operator: &'static str,
    operand: Operand,
}

enum Operand {
    Null,
    /// `true` and `false` compare as 1 and 0.
    Number(f64),
    Text(String),
}

pub(super) fn filter(stage: &Stage, mut items: Vec<Item>) -> Yield {
    let predicate = stage.words.first().and_then(Predicate::parse);
    let predicate = predicate.ok_or_else(|| stage.needs("one quoted condition, PATH OP VALUE"))?;
    items.retain(|item| predicate.holds(item));
    Ok(items)
}

impl Predicate {
    fn parse(word: &Word) -> Option<Self> {
        let (text, code) = (word.text(), word.code());
        // A value supplies the operator only if the author wrote none, and so left the whole condition to it.
        let signs = ['=', '!', '<', '>'];
        let syntax = if code.contains(signs) { code.as_str() } else { &text };
        let at = syntax.find(signs)?;
        let leaves_operand = |operator: &&str| at + operator.len() < text.len() || word.reference().is_some();
        let operator =
            OPERATORS.into_iter().filter(leaves_operand).find(|sign| syntax[at..].starts_with(sign))?;

        let path = text[..at].trim_end();
        let is_path = !path.is_empty() && path.chars().all(|c| c.is_ascii_alphanumeric() || "_.".contains(c));
        let rest = at + operator.len();
        let operand = &text[text.len() - syntax[rest..].trim_start().len()..];
        let operand = match operand {
            "null" => Operand::Null,
            "true" => Operand::Number(1.0),
            "false" => Operand::Number(0.0),
            "" => Operand::Text(text[rest..].into()),
            _ => js::parse_number(operand).map_or_else(|| Operand::Text(operand.into()), Operand::Number),
        };
        is_path.then(|| Self { path: path.split('.').map(String::from).collect(), operator, operand })
    }

    fn holds(&self, item: &Item) -> bool {
        let inside =
            |item: &Item, key: &String| if item.is_container() { item.get(key) } else { Item::default() };
        let Some((first, rest)) = self.path.split_first() else { return false };
        let value = rest.iter().fold(inside(item, first), |item, key| inside(&item, key));
        match self.operator {
            "=" | "==" => self.operand.equals(&value),
            "!=" => !self.operand.equals(&value),
            operator => self.operand.order(&value).is_some_and(|order| match order {
                Ordering::Less => operator.starts_with('<'),
                Ordering::Equal => operator.ends_with('='),
                Ordering::Greater => operator.starts_with('>'),
            }),
        }
    }
}

impl Operand {
    fn equals(&self, value: &Item) -> bool {
        match self {
            Self::Null => value.is_nothing(),
            _ => !value.is_nothing() && self.order(value) == Some(Ordering::Equal),
        }
    }

    /// How `value` compares to this, if it does at all.
    fn order(&self, value: &Item) -> Option<Ordering> {
        let number = match self {
            Self::Text(text) if value.is_container() || value.string().is_some() => {
                return Some(value.to_js_string().encode_utf16().cmp(text.encode_utf16()));
            }
            Self::Text(text) => js::to_number(text),
            Self::Number(number) => *number,
            Self::Null => 0.0,
        };
        value.to_js_number().partial_cmp(&number)
    }
}
