//! Authors' own layouts, in Jinja.
//!
//! A Markdown template becomes blocks, so one template serves every channel. Each value that it prints
//! is sealed while the Markdown is parsed, and so can never be markup.

use std::fs;
use std::path::Path;

use jiff::tz::TimeZone;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd, TextMergeStream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use taskflow_core::{Point, Source};
use url::Url;

use super::layout::day;
use super::{Block, Kind, Span, Style};
use crate::channels::destination::web_url;
use crate::channels::{Content, Message, SendError};

/// Stands on both sides of a sealed value. It is a private-use character, which Markdown takes for a letter.
const SEAL: char = '\u{e000}';

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Template {
    name: String,
    source: String,
}

impl Template {
    /// Reads a template and checks its syntax.
    pub fn load(path: &Path) -> Result<Self, SendError> {
        let name = path.display().to_string();
        let source = fs::read_to_string(path).map_err(|cause| {
            SendError::permanent(format_args!("cannot read the template {name}: {cause}"))
        })?;
        Self::new(name, &source)
    }

    /// A template of HTML if `name` ends in `.html`, and otherwise of Markdown.
    pub fn new(name: String, source: &str) -> Result<Self, SendError> {
        let source = source.trim_start_matches('\u{feff}').to_owned();
        Environment::empty().template_from_named_str(&name, &source).map_err(|error| faulty(&error))?;
        Ok(Self { name, source })
    }

    pub(in crate::channels) fn is_html(&self) -> bool {
        let name = self.name.to_ascii_lowercase();
        name.rsplit('.').take(2).any(|extension| matches!(extension, "html" | "htm"))
    }

    pub(super) fn page(&self, message: &Message) -> Result<String, SendError> {
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        self.render(environment, message)
    }

    pub(super) fn blocks(&self, message: &Message) -> Result<Vec<Block>, SendError> {
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
        environment.set_formatter(|out, _, value| {
            let text = if value.is_none() { String::new() } else { value.to_string() };
            Ok(if value.is_safe() {
                out.write_str(&text)
            } else {
                write!(out, "{SEAL}{}{SEAL}", hex::encode(text))
            }?)
        });
        let mut reader = Reader::default();
        TextMergeStream::new(Parser::new(&self.render(environment, message)?))
            .for_each(|event| reader.read(event));
        reader.blocks.retain(|block| !block.spans.is_empty());
        Ok(reader.blocks)
    }

    fn render(&self, mut environment: Environment<'_>, message: &Message) -> Result<String, SendError> {
        environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        let variables = to_jinja(&variables(message));
        environment.render_named_str(&self.name, &self.source, variables).map_err(|error| faulty(&error))
    }
}

fn faulty(error: &minijinja::Error) -> SendError {
    SendError::permanent(format_args!("the template is faulty: {error}"))
}

fn variables(message: &Message) -> Value {
    let at = message.local_time();
    let (points, failed, data) = match &message.content {
        Content::Briefing(briefing) => {
            let points = briefing.points.iter().map(|each| point(each, at.time_zone()));
            (points.collect(), json!(briefing.failed_sources), json!(briefing))
        }
        Content::Json(value) => (Vec::new(), json!([]), value.clone()),
        Content::Text(_) | Content::Notice(_) => (Vec::new(), json!([]), message.to_json(message.to_text())),
    };
    json!({
        "title": message.title(),
        "date": at.date(),
        "time": at.strftime("%H:%M %Z").to_string(),
        "points": points,
        "failedSources": failed,
        "text": message.to_text(),
        "data": data,
    })
}

fn point(point: &Point, zone: &TimeZone) -> Value {
    let source = |source: &Source| {
        json!({
            "title": source.title,
            "source": source.source.clone().unwrap_or_default(),
            "sourceUrl": source.source_url,
            "link": web_url(&source.source_url).map(String::from).unwrap_or_default(),
            "date": day(&source.as_of, zone),
            "asOf": source.as_of,
            "retrievedAt": source.retrieved_at,
            "stale": source.stale,
        })
    };
    json!({"text": point.text, "sources": point.sources.iter().map(source).collect::<Vec<_>>()})
}

fn to_jinja(value: &Value) -> minijinja::Value {
    match value {
        Value::Null => ().into(),
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), Into::into),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_jinja).collect(),
        Value::Object(fields) => {
            minijinja::Value::from_pairs(fields.iter().map(|(key, field)| (key.as_str(), to_jinja(field))))
        }
    }
}

fn unseal(text: &str) -> String {
    let open = |sealed: &str| hex::decode(sealed).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let pieces = text.split(SEAL).enumerate().map(|(index, piece)| {
        (index % 2 == 1).then(|| open(piece)).flatten().unwrap_or_else(|| piece.to_owned())
    });
    pieces.collect()
}

/// Turns Markdown's events into blocks. Nested lists are flattened, and raw HTML is text.
#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    styles: Vec<Style>,
    link: Option<Url>,
    /// For each open list, its next number.
    lists: Vec<Option<u64>>,
}

impl Reader {
    fn read(&mut self, event: Event<'_>) {
        let style = self.styles.last().copied().unwrap_or(Style::Plain);
        match event {
            Event::Start(tag) => self.open(tag),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(self.styles.pop()),
            Event::End(TagEnd::Link | TagEnd::Image) => self.link = None,
            Event::End(TagEnd::List(_)) => drop(self.lists.pop()),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(style, &text),
            Event::Code(text) => self.write(Style::Code, &text),
            Event::SoftBreak | Event::HardBreak => self.write(Style::Plain, "\n"),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag<'_>) {
        let in_new_item = self
            .blocks
            .last()
            .is_some_and(|last| matches!(last.kind, Kind::Item(_)) && last.spans.is_empty());
        match tag {
            Tag::Heading { level: HeadingLevel::H1, .. } => self.begin(Kind::Title),
            Tag::Heading { .. } => self.begin(Kind::Heading),
            Tag::Paragraph | Tag::HtmlBlock if !in_new_item => self.begin(Kind::Paragraph),
            Tag::CodeBlock(_) => self.begin(Kind::Code),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let next = self.lists.last_mut().and_then(Option::as_mut);
                let number = next.map(|next| std::mem::replace(next, *next + 1));
                self.begin(Kind::Item(number));
            }
            Tag::Strong => self.styles.push(Style::Strong),
            Tag::Emphasis => self.styles.push(Style::Emphasis),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.link = web_url(&unseal(&dest_url));
            }
            _ => {}
        }
    }

    fn begin(&mut self, kind: Kind) {
        self.blocks.push(Block::new(kind, []));
    }

    fn write(&mut self, style: Style, text: &str) {
        let Some(block) = self.blocks.last_mut() else { return };
        let text = unseal(text);
        let text = if block.kind == Kind::Code { text.trim_end() } else { &text };
        let span = Span::styled(style, text).linked(self.link.clone());
        block.spans.extend((!span.text.is_empty()).then_some(span));
    }
}
