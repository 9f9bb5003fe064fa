//! The `jq` stage. A run-time value reaches the program as a variable, never as part of its text.

mod engine;

use serde::{Deserialize, Serialize};
use taskflow_core::Failure;

use super::Host;
use super::item::Item;
use super::stage::Stage;
use super::word::Word;
use crate::expr::Piece;

/// The variables that hold run-time values are this and a number.
const VALUE: &str = "$__value";

/// A jq program with all that it reads.
#[derive(Debug, Serialize, Deserialize)]
pub struct Query {
    program: String,
    /// The JSON of each run-time value.
    values: Vec<String>,
    /// A JSON array. The program runs on each element.
    inputs: String,
}

pub(super) async fn stage(host: &impl Host, stage: &Stage, items: &[Item]) -> Result<Vec<Item>, Failure> {
    let options: Vec<_> = stage.words.iter().map_while(short_options).collect();
    let is_on = |flag, letter| stage.is_on(flag) || options.iter().any(|letters| letters.contains(letter));
    let inputs = if is_on("null-input", 'n') {
        Item::array(&[Item::null()])
    } else if is_on("slurp", 's') {
        Item::array(&[Item::array(items)])
    } else {
        Item::array(items)
    };
    let (program, values) = bind(&Word::join(&stage.words[options.len()..]));
    if program.trim().is_empty() {
        return Err(stage.needs("a program"));
    }
    let outputs = host.jq(Query { program, values, inputs: inputs.compact() }).await?;
    Item::parse_all(outputs).map_err(Failure::permanent)
}

/// The letters of a word such as `-rs`.
fn short_options(word: &Word) -> Option<String> {
    let letters = word.code().strip_prefix('-')?.to_owned();
    (!letters.is_empty() && letters.chars().all(|letter| "cnrs".contains(letter))).then_some(letters)
}

/// The program with a variable in place of each value, and the values. Within a string a value is text;
/// elsewhere it is the JSON that it spells, or else a string.
fn bind(word: &Word) -> (String, Vec<String>) {
    let (mut program, mut values) = (String::new(), Vec::new());
    let mut open = Vec::new();
    for piece in word.pieces() {
        match piece {
            Piece::Code(code) => {
                follow_nesting(code, &mut open);
                program.push_str(code);
            }
            Piece::Data { text, .. } => {
                let in_string = open.last() == Some(&'"');
                let (before, after) = if in_string { ("\\(", ")") } else { ("(", ")") };
                program.extend([before, VALUE, &values.len().to_string(), after]);
                let json = (!in_string).then(|| Item::parse(text.clone()).ok()).flatten();
                values.push(json.unwrap_or_else(|| text.as_str().into()).compact());
            }
        }
    }
    (program, values)
}

/// Keeps `open` as the strings and parentheses that are open after `code`.
fn follow_nesting(code: &str, open: &mut Vec<char>) {
    let mut letters = code.chars();
    while let Some(letter) = letters.next() {
        match (open.last() == Some(&'"'), letter) {
            (true, '\\') => open.extend(letters.next().filter(|&next| next == '(')),
            (true, '"') | (false, ')') => drop(open.pop()),
            (false, '"' | '(') => open.push(letter),
            (false, '#') => drop(letters.find(|&letter| letter == '\n')),
            _ => {}
        }
    }
}
