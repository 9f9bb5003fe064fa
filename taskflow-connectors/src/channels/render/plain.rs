//! Text with no markup, for terminals and the plain part of an email.

use super::{Block, Kind, Span, Style, groups};

pub fn text(blocks: &[Block]) -> String {
    groups(blocks).map(group).collect::<Vec<_>>().join("\n\n")
}

fn group(blocks: &[Block]) -> String {
    let indent = " ".repeat(blocks.first().map_or(0, |first| first.marker().chars().count()));
    let lines = blocks.iter().map(|block| match block.kind {
        Kind::Detail => format!("{indent}{}", line(block)),
        _ => line(block),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A source's address comes last, so that its name and date stay side by side.
pub fn line(block: &Block) -> String {
    let mut line = block.marker();
    let mut addresses = String::new();
    for span in &block.spans {
        line.push_str(&words(span));
        match span.link.as_ref().filter(|_| !span.is_bare_link()) {
            Some(url) if block.kind == Kind::Detail => addresses.extend([" · ", url.as_str()]),
            Some(url) => line.extend([" (", url.as_str(), ")"]),
            None => {}
        }
    }
    line + &addresses
}

fn words(span: &Span) -> String {
    if span.style == Style::Flag { format!("[{}]", span.text) } else { span.text.clone() }
}
