//! The parsers' errors, each with the fix for its usual cause.

use serde_saphyr::granit_parser::{ErrorKind, ScanError};

use crate::document::DEEPEST_NESTING;
use crate::document::problem::Problem;
use crate::workflow::Span;

pub fn too_deep(span: &Span) -> Problem {
    let message = format!("lists and mappings are nested more than {DEEPEST_NESTING} deep");
    Problem::error(span, message, "move deep data into a file of its own, and read it in a step")
}

pub fn in_yaml(text: &str, error: &ScanError) -> Problem {
    let span = letter_at(text, error.marker().byte_offset().unwrap_or_default());
    let fix = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep(&span),
        _ if text[span.start..].starts_with("```") => "remove the Markdown fence around the workflow",
        _ if let Some(at) = stray_no_break_space(text) => {
            let message = "invalid YAML: this is a no-break space, as in text copied from a web page";
            return Problem::error(&letter_at(text, at), message, "type an ordinary space");
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabAtBlockScalarStart
        | ErrorKind::TabInPlainScalar => "indent with spaces, not tabs",
        ErrorKind::MappingValueNotAllowed | ErrorKind::InvalidColonPlacement => {
            "put a value that has `: ` in it in quotes; if this is a key, line it up with the keys above"
        }
        ErrorKind::UnclosedQuotedScalar
        | ErrorKind::InvalidQuotedScalarIndent
        | ErrorKind::DocumentIndicatorInQuotedScalar => "close the quote",
        ErrorKind::InvalidTrailingSingleQuotedScalar | ErrorKind::InvalidTrailingDoubleQuotedScalar => {
            "a value that starts with a quote ends at the next one: write `|` after the key, and the text below it"
        }
        ErrorKind::UnknownQuotedScalarEscape => "use single quotes, or double the backslash",
        ErrorKind::UnknownAnchor => {
            "define `&name` before `*name`, or put a value that starts with `*` in quotes"
        }
        ErrorKind::ExpectedFlowMappingSeparator
        | ErrorKind::ExpectedFlowSequenceSeparator
        | ErrorKind::MisplacedFlowCollectionEnd
        | ErrorKind::MismatchedFlowCollectionEnd { .. }
        | ErrorKind::UnclosedFlowCollection { .. }
        | ErrorKind::UnexpectedEofFlowMapping
        | ErrorKind::UnexpectedEofFlowSequence => {
            "close each bracket, and inside brackets put a value with `${arg}`, a comma or a bracket in quotes"
        }
        ErrorKind::SimpleKeyExpected => "write `key: value`, with a space after the colon",
        _ => "line up the keys of each mapping, and put a value that starts with punctuation in quotes",
    };
    Problem::error(&span, format!("invalid YAML: {}", error.kind()), fix)
}

pub fn in_json(text: &str, error: &serde_json::Error) -> Problem {
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let span = letter_at(text, line_start + error.column().saturating_sub(1));
    let message = error.to_string();
    let cause = message.split(" at line ").next().unwrap_or_default();
    let fix = "a .json file must be strict JSON; for comments and bare words, name it .lobster or .yaml";
    Problem::error(&span, format!("invalid JSON: {cause}"), fix)
}

/// The first that stands where YAML needs a space: after a key or a dash, or as indentation.
fn stray_no_break_space(text: &str) -> Option<usize> {
    let mut places = text.match_indices('\u{a0}').map(|(at, _)| at);
    places.find(|at| text[..*at].trim_end_matches(' ').ends_with([':', '-', '\n']))
}

fn letter_at(text: &str, offset: usize) -> Span {
    text.floor_char_boundary(offset)..text.ceil_char_boundary(offset + 1)
}
