//! Markdown: `CommonMark` for files, and the smaller dialect of Discord and OpenClaw's channels.

use super::{Block, Kind, Span, Style, groups};

/// Invisible, and enough to keep a receiver from recognising a keyword.
const WORD_JOINER: char = '\u{2060}';

/// What a chat or its gateway acts on even when escaped: mentions of everyone, Slack's and Discord's
/// `<…>` commands, and OpenClaw's directive to attach a file.
const KEYWORDS: [&str; 7] = ["@everyone", "@here", "@channel", "@all", "<!", "<@", "media:"];

pub fn document(blocks: &[Block]) -> String {
    let group = |group: &[Block]| {
        let indent = " ".repeat(group.first().map_or(0, |first| opening(first).len()));
        let lines: Vec<_> = group.iter().map(document_block).collect();
        match group.first().map(|first| first.kind) {
            Some(Kind::Title | Kind::Heading) => lines.join("\n\n"),
            _ => lines.join(&format!("  \n{indent}")),
        }
    };
    groups(blocks).map(group).collect::<Vec<_>>().join("\n\n")
}

fn document_block(block: &Block) -> String {
    if block.kind == Kind::Code {
        let text = block.text();
        let fence = "`".repeat(longest_backticks(&text).max(2) + 1);
        return format!("{fence}\n{text}\n{fence}");
    }
    let style = |span: &Span| if block.kind == Kind::Footer { Style::Emphasis } else { span.style };
    let spans: String = block.spans.iter().map(|span| inline(span, style(span))).collect();
    opening(block) + &spans.replace('\n', "  \n")
}

fn opening(block: &Block) -> String {
    match block.kind {
        Kind::Title => "# ".to_owned(),
        Kind::Heading => "## ".to_owned(),
        Kind::Item(None) => "- ".to_owned(),
        Kind::Warning => format!("> {}", block.marker()),
        _ => block.marker(),
    }
}

pub fn chat_block(block: &Block) -> String {
    if block.kind == Kind::Code {
        // Chats know no longer fence.
        return format!("```\n{}\n```", defuse(&block.text()).replace('`', &format!("`{WORD_JOINER}")));
    }
    let spans = block.spans.iter().map(|span| {
        let text = if span.is_bare_link() { span.text.clone() } else { defuse(&span.text) };
        inline(&Span { text, ..span.clone() }, block.chat_style(span))
    });
    block.marker() + &spans.collect::<String>()
}

fn defuse(text: &str) -> String {
    let mut defused = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        defused.push(c);
        let starts =
            |word: &&str| text.get(at..at + word.len()).is_some_and(|here| here.eq_ignore_ascii_case(word));
        if KEYWORDS.iter().any(starts) {
            defused.push(WORD_JOINER);
        }
    }
    defused
}

fn inline(span: &Span, style: Style) -> String {
    // Emphasis may neither begin nor end with a space.
    let words = span.text.trim();
    let Some((before, after)) = span.text.split_once(words).filter(|_| !words.is_empty()) else {
        return span.text.clone();
    };
    let marked = match style {
        Style::Code if !words.contains(['`', '\n']) => format!("`{words}`"),
        Style::Plain | Style::Code => escape(words),
        Style::Strong | Style::Flag => format!("**{}**", escape(words)),
        Style::Emphasis => format!("*{}*", escape(words)),
    };
    let address = span.link.as_ref().map(|link| {
        link.as_str().replace('(', "%28").replace(')', "%29").replace('\\', "%5C").replace('`', "%60")
    });
    match address {
        Some(address) if span.is_bare_link() => format!("{before}<{address}>{after}"),
        Some(address) => format!("{before}[{marked}]({address}){after}"),
        None => format!("{before}{marked}{after}"),
    }
}

/// Escapes only what could be markup where it stands, so that the source stays readable.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let words = line.trim_start();
        let after_number = words.trim_start_matches(|c: char| c.is_ascii_digit());
        let opens_block = if after_number.len() < words.len() {
            after_number.starts_with(['.', ')'])
                && !after_number.chars().nth(1).is_some_and(char::is_alphanumeric)
        } else {
            words.starts_with(['#', '-', '+', '='])
        };
        let opener = opens_block.then_some(line.len() - after_number.len());
        let mut chars = line.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            let entity = c == '&' && chars.peek().is_some_and(|(_, next)| !next.is_whitespace());
            if entity || opener == Some(at) || r"\`*_[]<>~|".contains(c) {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}
