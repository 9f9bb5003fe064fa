//! What is sent, before any channel's markup.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use taskflow_core::{Briefing, Masker};

use super::render;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The workflow or job that it comes from, which titles content that has no title.
    pub sender: String,
    /// The time that it is dated with, in headings and file names.
    pub at: Timestamp,
    /// The readers' IANA time zone, if it is not this machine's.
    pub zone: Option<String>,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Briefing(Briefing),
    Text(String),
    Json(Value),
    Notice(Box<Notice>),
}

/// Something that taskflow itself has to say: an alert, a request for approval, news of a task.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// What programs tell notices apart by, such as `alert` or `approval_request`.
    pub kind: String,
    pub title: String,
    /// Labelled lines of text.
    pub facts: Vec<(String, String)>,
    /// Labelled commands or links.
    pub actions: Vec<(String, String)>,
    /// The same for programs: fields of a webhook's body.
    pub fields: Map<String, Value>,
    /// What the notice is about, shown below it just as its readers would get it.
    pub attached: Option<Content>,
}

impl Content {
    /// What a step or command prints to say that there is nothing to send.
    const NO_REPLY: &str = "NO_REPLY";

    /// What a step's output amounts to, or `None` if there is nothing to send.
    pub fn from_output(output: &str) -> Option<Self> {
        Self::from_masked_output(output, &Masker::default())
    }

    /// Like [`Content::from_output`], with secrets hidden however JSON spells them.
    pub fn from_masked_output(output: &str, masker: &Masker) -> Option<Self> {
        let output = output.trim_start_matches('\u{feff}');
        let mut value = match serde_json::from_str(output) {
            Ok(Value::Number(_) | Value::Bool(_)) | Err(_) => output.into(),
            Ok(value) => value,
        };
        masker.mask_json(&mut value);
        Self::from_value(value)
    }

    /// Like [`Content::from_output`], for output that is already parsed.
    pub fn from_value(value: Value) -> Option<Self> {
        if let Some(briefing) = Briefing::recognise(&value) {
            return (!briefing.points.is_empty()).then_some(Self::Briefing(briefing));
        }
        match value {
            Value::Null => None,
            Value::Array(items) if items.is_empty() => None,
            Value::String(text) => Self::from_text(&text),
            other => Some(Self::Json(other)),
        }
    }

    pub fn from_text(text: &str) -> Option<Self> {
        let silent = text.trim().is_empty() || text.trim().eq_ignore_ascii_case(Self::NO_REPLY);
        (!silent).then(|| Self::Text(text.trim_end().to_owned()))
    }

    fn to_json(&self) -> Value {
        match self {
            Self::Briefing(briefing) => json!(briefing),
            Self::Text(text) => json!({"kind": "text", "text": text}),
            Self::Json(value) => value.clone(),
            Self::Notice(notice) => {
                let mut fields = Map::from_iter([("kind".to_owned(), json!(notice.kind))]);
                fields.insert("title".to_owned(), json!(notice.title));
                fields.extend(notice.fields.clone());
                fields
                    .extend(notice.attached.iter().map(|content| ("content".to_owned(), content.to_json())));
                fields.into()
            }
        }
    }
}

impl Message {
    /// A message dated in this machine's zone.
    pub fn new(sender: impl Into<String>, at: Timestamp, content: Content) -> Self {
        Self { sender: sender.into(), at, zone: None, content }
    }

    /// The message for a terminal or a preview: no markup, and no control characters.
    pub fn to_text(&self) -> String {
        render::plain::text(&render::layout(self))
    }

    /// Its date and time, as its readers' clocks show them.
    pub fn date_line(&self) -> String {
        self.local_time().strftime("%A %-d %B %Y, %H:%M %Z").to_string()
    }

    /// A notice without its attachment, and the attachment as a message of its own.
    pub(super) fn detach(&self) -> Option<(Self, Self)> {
        let mut cover = self.clone();
        let Content::Notice(notice) = &mut cover.content else { return None };
        let content = notice.attached.take()?;
        Some((cover.clone(), Self { content, ..cover }))
    }

    pub(super) fn title(&self) -> String {
        let title = match &self.content {
            Content::Briefing(briefing) => &briefing.title,
            Content::Notice(notice) => &notice.title,
            Content::Text(_) | Content::Json(_) => &self.sender,
        };
        render::one_line(title)
    }

    pub(super) fn local_time(&self) -> ZonedDateTime {
        let zone = self.zone.as_deref().and_then(|name| TimeZone::get(name).ok());
        self.at.to_zoned_datetime(zone.unwrap_or_else(TimeZone::system))
    }

    /// The message for programs. An author's own JSON is left as it is; the rest gains `text`.
    pub(super) fn to_json(&self, text: String) -> Value {
        let mut json = self.content.to_json();
        if let (Content::Briefing(_) | Content::Notice(_) | Content::Text(_), Value::Object(fields)) =
            (&self.content, &mut json)
        {
            fields.insert("text".to_owned(), text.into());
        }
        json
    }
}
