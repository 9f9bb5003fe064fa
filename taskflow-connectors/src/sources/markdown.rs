//! Markdown as prose.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::html::Readable;
use super::tidy_date;

/// The text without code blocks and markup. The title and date come from front matter, if there is any.
pub(super) fn readable(markdown: &str) -> Readable {
    let (mut front_matter, mut heading, mut text) = (String::new(), None, String::new());
    let mut events =
        Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    while let Some(event) = events.next() {
        match event {
            Event::Start(Tag::MetadataBlock(kind)) => {
                front_matter = text_until(&mut events, TagEnd::MetadataBlock(kind));
            }
            Event::Start(Tag::Heading { level, .. }) if heading.is_none() && text.trim().is_empty() => {
                heading = Some(text_until(&mut events, TagEnd::Heading(level)));
            }
            Event::Start(tag @ (Tag::CodeBlock(_) | Tag::Image { .. })) => {
                drop(text_until(&mut events, tag.to_end()));
            }
            Event::Text(words) | Event::Code(words) => text.push_str(&words),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::End(TagEnd::TableCell) => text.push_str(" | "),
            Event::Start(Tag::List(_))
            | Event::End(
                TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableRow | TagEnd::TableHead,
            ) if !text.ends_with('\n') => {
                text.push_str("\n\n");
            }
            _ => {}
        }
    }
    Readable {
        title: field(&front_matter, "title").map(str::to_owned).or(heading).unwrap_or_default(),
        text: text.trim().to_owned(),
        date: field(&front_matter, "date").map(tidy_date),
    }
}

fn text_until<'a>(events: impl Iterator<Item = Event<'a>>, end: TagEnd) -> String {
    let mut text = String::new();
    for event in events.take_while(|event| *event != Event::End(end)) {
        if let Event::Text(words) | Event::Code(words) = event {
            text.push_str(&words);
        }
    }
    text
}

fn field<'a>(front_matter: &'a str, name: &str) -> Option<&'a str> {
    let (_, value) = front_matter
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    Some(value.trim().trim_matches(['"', '\''])).filter(|value| !value.is_empty())
}
