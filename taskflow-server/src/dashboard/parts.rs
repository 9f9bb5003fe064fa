//! The small pieces that pages are made of. Askama escapes every value in them.

use std::fmt::Display;
use std::time::Duration;

use askama::Template;
use askama::filters::HtmlSafe;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use taskflow_connectors::channels::{Content, Message};
use taskflow_core::{Briefing, Dated, Period, Source, relative};
use url::Url;

/// More of a text than this would stall a phone.
const LONGEST_TEXT: usize = 512 << 10;

/// A status of any kind, in words and in a colour.
#[derive(Template)]
#[template(ext = "html", source = r#"<span class="badge {{ tone }}">{{ label }}</span>"#)]
pub struct Badge {
    pub label: String,
    pub tone: &'static str,
}

pub fn badge(status: impl Display) -> Badge {
    let status = status.to_string().replace('_', " ");
    let (label, tone) = match status.as_str() {
        "ok" => ("succeeded", "good"),
        "error" => ("failed", "bad"),
        "at gate" => ("needs approval", "ask"),
        "disabled" => ("paused", "quiet"),
        same @ ("succeeded" | "delivered" | "approved" | "answered" | "passed") => (same, "good"),
        same @ ("failed" | "timed out" | "lost" | "blocked" | "missed" | "expired" | "not delivered") => {
            (same, "bad")
        }
        same @ ("waiting" | "listening" | "pending" | "asked" | "warning" | "unknown" | "stranded") => {
            (same, "ask")
        }
        same @ ("running" | "queued") => (same, "busy"),
        same => (same, "quiet"),
    };
    Badge { label: label.into(), tone }
}

#[derive(Template)]
#[template(
    ext = "html",
    source = r#"<time datetime="{{ "{:.0}"|format(at) }}" title="{{ self.in_full() }}">{{ text }}</time>"#
)]
pub struct When {
    at: Timestamp,
    text: String,
}

impl When {
    /// Like `5m ago`.
    pub fn relative(at: Timestamp, now: Timestamp) -> Self {
        Self { at, text: relative(at, now) }
    }

    /// Like `Mon 4 Jan, 07:00 EST`.
    pub fn dated(at: Timestamp, zone: TimeZone) -> Self {
        Self { at, text: dated(at, zone) }
    }

    /// Like `07:00:12`.
    pub fn on_the_clock(at: Timestamp) -> Self {
        Self { at, text: at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string() }
    }

    fn in_full(&self) -> String {
        self.at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
    }
}

pub fn dated(at: Timestamp, zone: TimeZone) -> String {
    at.to_zoned_datetime(zone).strftime("%a %-d %b, %H:%M %Z").to_string()
}

/// No finer than is worth reading.
pub fn took(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds @ 60..3600 => Period::seconds(seconds).to_string(),
        seconds => Period::seconds(seconds - seconds % 60).to_string(),
    }
}

/// An error's words, as a page says them.
pub fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

/// A message in which `code` is marked with backticks.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in text.split('`') %}{% if loop.index % 2 == 0 %}<code>{{ piece }}</code>\
              {% else %}{{ piece }}{% endif %}{% endfor %}"
)]
pub struct Prose {
    text: String,
}

pub fn prose(text: impl Display) -> Prose {
    Prose { text: text.to_string() }
}

/// Somewhere that fetched text points to. Only a web address becomes a link.
#[derive(Template)]
#[template(
    ext = "html",
    source = r#"{% if let Some(url) = url %}<a href="{{ url }}" rel="noreferrer" target="_blank">{{ label }}</a>
                {%- else %}<span title="{{ address }}">{{ label }}</span>{% endif %}"#
)]
pub struct Outlink {
    url: Option<Url>,
    address: String,
    label: String,
}

impl Outlink {
    pub fn new(address: &str, title: &str) -> Self {
        let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        Self {
            url,
            address: address.into(),
            label: if title.trim().is_empty() { address } else { title }.into(),
        }
    }
}

#[derive(Template)]
#[template(path = "parts/pager.html")]
pub struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

/// What readers get. A briefing has each point beside its sources.
#[derive(Template)]
#[template(path = "parts/sheet.html")]
pub struct Sheet {
    message: Message,
    /// The time that the sources' ages are counted to.
    read_at: Timestamp,
}

impl Sheet {
    pub fn new(message: Message, read_at: Timestamp) -> Self {
        Self { message, read_at }
    }

    fn briefing(&self) -> Option<&Briefing> {
        if let Content::Briefing(briefing) = &self.message.content { Some(briefing) } else { None }
    }

    /// Also says whether that is all of it.
    fn text(&self) -> (String, bool) {
        let mut text = self.message.to_text();
        let is_whole = text.len() <= LONGEST_TEXT;
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        (text, is_whole)
    }

    /// Where a source was published, and how long ago.
    fn byline(&self, source: &Source) -> String {
        let host =
            || Some(Url::parse(&source.source_url).ok()?.host_str()?.trim_start_matches("www.").to_owned());
        let age = match source.as_of.parse() {
            Ok(Dated::Day(_)) | Err(_) => source.as_of.clone(),
            Ok(dated) => relative(dated.start(), self.read_at).replace(" ago", " old"),
        };
        source.source.clone().or_else(host).into_iter().chain([age]).collect::<Vec<_>>().join(" · ")
    }
}

impl HtmlSafe for Badge {}
impl HtmlSafe for When {}
impl HtmlSafe for Prose {}
impl HtmlSafe for Outlink {}
impl HtmlSafe for Pager {}
impl HtmlSafe for Sheet {}
