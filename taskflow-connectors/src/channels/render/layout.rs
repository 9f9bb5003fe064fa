//! The built-in layout of each kind of content.

use std::iter;

use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::Value;
use taskflow_core::{Briefing, Dated, Item, Point, Source};

use super::{Block, Kind, Span, Style, one_line};
use crate::channels::destination::web_url;
use crate::channels::{Content, Message, Notice};

/// A source's title is cut to this many characters.
const LONGEST_LABEL: usize = 100;

pub fn layout(message: &Message) -> Vec<Block> {
    content(&message.content, message)
}

fn content(content: &Content, message: &Message) -> Vec<Block> {
    match content {
        Content::Briefing(body) => briefing(body, message),
        Content::Text(text) => paragraphs(text),
        Content::Json(value) if let Some(points) = headlines(value) => {
            numbered(&message.sender, &points, message)
        }
        Content::Json(value) => vec![Block::plain(Kind::Code, &format!("{value:#}"))],
        Content::Notice(body) => notice(body, message),
    }
}

/// Collected items that were not summarised are listed by their titles.
fn headlines(value: &Value) -> Option<Vec<Point>> {
    let headline = |item: &Value| {
        let Item { source_url, retrieved_at, as_of, title, source, stale, .. } =
            Item::deserialize(item).ok()?;
        let is_item = !(source_url.is_empty() || retrieved_at.is_empty() || title.is_empty());
        let as_of = as_of.unwrap_or_else(|| "undated".to_owned());
        let source = Source { source_url, retrieved_at, as_of, title: title.clone(), source, stale };
        is_item.then(|| Point { text: title, sources: vec![source] })
    };
    value.as_array()?.iter().map(headline).collect()
}

fn numbered(title: &str, points: &[Point], message: &Message) -> Vec<Block> {
    let at = message.local_time();
    let mut blocks =
        vec![Block::plain(Kind::Title, &one_line(title)), Block::plain(Kind::Detail, &message.date_line())];
    for (number, point) in (1..).zip(points) {
        blocks.push(Block::plain(Kind::Item(Some(number)), &one_line(&point.text)));
        blocks.extend(point.sources.iter().map(|source| citation(source, &point.text, at.time_zone())));
    }
    blocks
}

fn briefing(briefing: &Briefing, message: &Message) -> Vec<Block> {
    let mut blocks = numbered(&briefing.title, &briefing.points, message);
    blocks.extend(briefing.failed_sources.iter().map(|failed| {
        let words = one_line(&format!("{} ({})", failed.source, failed.reason));
        Block::new(
            Kind::Warning,
            [Span::styled(Style::Strong, "Source failed:"), Span::plain(&format!(" {words}"))],
        )
    }));
    let credit = match briefing.model.as_str() {
        "extractive" => "Extracted from the sources by the built-in summariser, without a model.".to_owned(),
        model => format!("Summarised by {}.", one_line(model)),
    };
    blocks.push(Block::plain(Kind::Footer, &credit));
    blocks
}

fn citation(source: &Source, point: &str, zone: &TimeZone) -> Block {
    let link = web_url(&source.source_url);
    let outlet = one_line(source.source.as_deref().or_else(|| link.as_ref()?.host_str()).unwrap_or_default());
    let title = one_line(&source.title);
    let title = if point.contains(&title) { String::new() } else { shorten(&title) };
    let names: Vec<_> = [outlet, title].into_iter().filter(|name| !name.is_empty()).collect();

    let mut facts =
        vec![Span::plain(&names.join(": ")).linked(link.clone()), Span::plain(&day(&source.as_of, zone))];
    if source.stale {
        facts.push(Span::styled(Style::Flag, "stale"));
    }
    if link.is_none() {
        facts.push(Span::styled(Style::Code, &one_line(&source.source_url)));
    }
    let facts = facts.into_iter().filter(|fact| !fact.text.is_empty());
    Block::new(Kind::Detail, facts.flat_map(|fact| [Span::plain(" · "), fact]).skip(1))
}

pub(super) fn day(as_of: &str, zone: &TimeZone) -> String {
    as_of.parse().map_or_else(|_| one_line(as_of), |dated: Dated| dated.day_in(zone).to_string())
}

fn shorten(text: &str) -> String {
    match text.split_at_checked(text.char_indices().nth(LONGEST_LABEL).map_or(text.len(), |(at, _)| at)) {
        Some((kept, rest)) if !rest.is_empty() => format!("{}…", kept.trim_end()),
        _ => text.to_owned(),
    }
}

fn notice(notice: &Notice, message: &Message) -> Vec<Block> {
    let labelled = |label: &str, value: Span| {
        Block::new(
            Kind::Paragraph,
            [Span::styled(Style::Strong, &format!("{label}:")), Span::plain(" "), value],
        )
    };
    let facts = notice.facts.iter().map(|(label, fact)| labelled(label, Span::plain(fact.trim())));
    let actions = notice.actions.iter().map(|(label, action)| match web_url(action) {
        link @ Some(_) => labelled(label, Span::plain(action).linked(link)),
        None => labelled(label, Span::styled(Style::Code, action)),
    });
    let title = Block::plain(Kind::Heading, &one_line(&notice.title));
    let attached = notice
        .attached
        .iter()
        .flat_map(|attached| iter::once(Block::rule()).chain(content(attached, message)));
    iter::once(title).chain(together(facts)).chain(together(actions)).chain(attached).collect()
}

/// Makes lines of one paragraph out of several.
fn together(lines: impl Iterator<Item = Block>) -> Option<Block> {
    lines.reduce(|mut paragraph, line| {
        paragraph.spans.push(Span::plain("\n"));
        paragraph.spans.extend(line.spans);
        paragraph
    })
}

fn paragraphs(text: &str) -> Vec<Block> {
    let text = Span::plain(text).text;
    text.split("\n\n").map(|paragraph| Block::new(Kind::Paragraph, with_links(paragraph))).collect()
}

/// Marks the addresses in a text, which escaping would otherwise break.
fn with_links(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut plain = String::new();
    for word in text.split_inclusive(char::is_whitespace) {
        let (address, rest) =
            word.split_at(word.trim_end().trim_end_matches(['.', ',', ';', '!', '?']).len());
        match address.contains("://").then(|| web_url(address)).flatten() {
            link @ Some(_) => {
                spans.extend([Span::plain(&plain), Span::plain(address).linked(link)]);
                rest.clone_into(&mut plain);
            }
            None => plain.push_str(word),
        }
    }
    spans.push(Span::plain(&plain));
    spans
}
