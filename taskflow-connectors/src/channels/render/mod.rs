//! One rendering model for every channel.
//!
//! A message is laid out as [`Block`]s of [`Span`]s, in which text is only ever text. Each markup then
//! writes the blocks its own way, so escaping is done once, at the very end.

pub mod html;
mod layout;
pub mod markdown;
pub mod plain;
pub mod split;
mod template;

use url::Url;

pub use self::layout::layout;
pub use self::template::Template;
use super::{Content, Message, SendError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    pub kind: Kind,
    pub spans: Vec<Span>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Title,
    Heading,
    Paragraph,
    /// An entry of a list, numbered or not.
    Item(Option<u64>),
    /// Small print that belongs to the block before it, such as a source.
    Detail,
    Warning,
    Footer,
    Code,
    /// Sets a notice apart from its attachment.
    Rule,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub text: String,
    pub style: Style,
    /// Always `http` or `https`.
    pub link: Option<Url>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Strong,
    Emphasis,
    Code,
    /// A mark that readers must not miss.
    Flag,
}

impl Block {
    pub fn new(kind: Kind, spans: impl IntoIterator<Item = Span>) -> Self {
        Self { kind, spans: spans.into_iter().filter(|span| !span.text.is_empty()).collect() }
    }

    pub fn plain(kind: Kind, text: &str) -> Self {
        Self::new(kind, [Span::plain(text)])
    }

    pub fn rule() -> Self {
        Self::plain(Kind::Rule, "────────────")
    }

    pub fn text(&self) -> String {
        self.spans.iter().map(|span| span.text.as_str()).collect()
    }

    /// What opens the block where there is no markup for its kind.
    pub fn marker(&self) -> String {
        match self.kind {
            Kind::Item(Some(number)) => format!("{number}. "),
            Kind::Item(None) => "• ".to_owned(),
            Kind::Warning => "⚠ ".to_owned(),
            _ => String::new(),
        }
    }

    /// How a span looks in a chat, which has only bold and italics to set blocks apart.
    pub fn chat_style(&self, span: &Span) -> Style {
        match (self.kind, span.style) {
            (Kind::Title | Kind::Heading, _) | (_, Style::Flag) => Style::Strong,
            (Kind::Footer, _) => Style::Emphasis,
            (_, style) => style,
        }
    }
}

impl Span {
    /// Drops what could drive a terminal or reverse the text around it.
    pub fn styled(style: Style, text: &str) -> Self {
        let harmless = |c: &char| match c {
            '\n' | '\t' => true,
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => false,
            other => !other.is_control(),
        };
        Self { text: text.chars().filter(harmless).collect(), style, link: None }
    }

    pub fn plain(text: &str) -> Self {
        Self::styled(Style::Plain, text)
    }

    pub fn linked(self, link: Option<Url>) -> Self {
        Self { link, ..self }
    }

    /// Whether the text is nothing but its own link's address.
    pub fn is_bare_link(&self) -> bool {
        self.link.is_some() && Url::parse(&self.text).ok() == self.link
    }
}

/// The blocks in groups that stay together: a block and its details.
pub fn groups(blocks: &[Block]) -> impl Iterator<Item = &[Block]> {
    blocks.chunk_by(|_, next| next.kind == Kind::Detail)
}

/// Writes each block on a line of its own, with a blank line between groups.
pub fn join(blocks: &[Block], write: impl Fn(&Block) -> String) -> String {
    let group = |group: &[Block]| group.iter().map(&write).collect::<Vec<_>>().join("\n");
    groups(blocks).map(group).collect::<Vec<_>>().join("\n\n")
}

pub fn one_line(text: &str) -> String {
    Span::plain(&taskflow_core::one_line(text)).text
}

/// A message, laid out and ready for a channel's markup.
pub struct Draft<'a> {
    pub id: &'a str,
    pub message: &'a Message,
    pub blocks: Vec<Block>,
    /// What an HTML template made of it.
    pub page: Option<String>,
    /// Whether a Markdown template made the blocks.
    templated: bool,
}

impl<'a> Draft<'a> {
    pub fn new(id: &'a str, message: &'a Message, template: Option<&Template>) -> Result<Self, SendError> {
        let (blocks, page, templated) = match template {
            // The template is for what the notice is about, which then looks as it will to its readers.
            Some(template) if let Some((cover, attached)) = message.detach() => {
                let cover = [layout(&cover), vec![Block::rule()]].concat();
                let attached = Draft::new(id, &attached, Some(template))?;
                let page = attached.page.map(|page| html::prepend(&cover, &page));
                ([cover, attached.blocks].concat(), page, true)
            }
            Some(html) if html.is_html() => (layout(message), Some(html.page(message)?), false),
            Some(markdown) => (markdown.blocks(message)?, None, true),
            None => (layout(message), None, false),
        };
        Ok(Self { id, message, blocks, page, templated })
    }

    /// The text itself, when it is an author's own and nothing was made of it.
    pub fn verbatim(&self) -> Option<&str> {
        match &self.message.content {
            Content::Text(text) if !self.templated => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> String {
        plain::text(&self.blocks)
    }

    pub fn html(&self) -> String {
        self.page.clone().unwrap_or_else(|| html::page(&self.message.title(), &self.blocks))
    }

    pub fn json(&self) -> serde_json::Value {
        self.message.to_json(self.verbatim().map_or_else(|| self.text(), str::to_owned))
    }
}
