//! A session's memory of which stories each destination has had.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_connectors::channels::Content;
use taskflow_core::id::short;
use taskflow_core::{StoreError, Tx};
use taskflow_delivery::Status;
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_lobster::machine::{Conclusion, Progress};
use taskflow_preflight::provenance::story_keys;
use taskflow_session::{SessionId, Story, stories};

use super::audience::OUTPUT;
use crate::Facts;

/// What a `provenance` step tells the `deliver` steps that follow it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Screening {
    /// When the oldest item that passed will have been retrieved longer ago than `max_age`.
    pub fresh_until: Option<Timestamp>,
    /// With `new_only`, when the session was asked what it had delivered.
    pub new_since: Option<Timestamp>,
    /// The items that passed.
    pub stories: Vec<Story>,
}

impl Screening {
    pub const NOTE: &str = "screening";

    /// The strictest of the limits, and all of the stories.
    pub(crate) fn merge(all: impl Iterator<Item = Self>) -> Self {
        all.fold(Self::default(), |merged, next| Self {
            fresh_until: merged.fresh_until.into_iter().chain(next.fresh_until).min(),
            new_since: merged.new_since.into_iter().chain(next.new_since).min(),
            stories: merged.stories.into_iter().chain(next.stories).collect(),
        })
    }
}

/// The stories that these are, as far as they are collected items.
pub fn stories_of(items: &[Value]) -> Vec<Story> {
    let story_of = |item: &Value| {
        story(item["sourceUrl"].as_str()?, item["asOf"].as_str()?, item["title"].as_str().unwrap_or_default())
    };
    items.iter().filter_map(story_of).collect()
}

fn story(source_url: &str, as_of: &str, title: &str) -> Option<Story> {
    let keys = story_keys(source_url, as_of, title);
    (!keys.is_empty()).then(|| Story { keys, title: title.to_owned() })
}

/// The stories in one message of a run that has a session.
#[derive(Clone)]
pub(crate) struct Carried {
    session: SessionId,
    flow_id: String,
    stories: Vec<Story>,
    new_since: Option<Timestamp>,
}

impl Carried {
    /// A briefing carries the items that it cites. Content that cites none is taken to carry all that passed.
    pub fn of(facts: &Facts, content: &Content, screening: Screening) -> Option<Self> {
        let session = facts.session.id()?.clone();
        let cited = match content {
            Content::Briefing(briefing) => briefing
                .sources()
                .filter_map(|cited| story(&cited.source_url, &cited.as_of, &cited.title))
                .collect(),
            Content::Json(Value::Array(items)) => stories_of(items),
            _ => Vec::new(),
        };
        let stories = if cited.is_empty() { screening.stories } else { cited };
        Some(Self { session, flow_id: facts.flow_id.clone(), stories, new_since: screening.new_since })
    }

    /// Claims the stories where the letter is still to go, and holds it back where another run got there first.
    pub fn reserve(&self, tx: &Tx, key: &str) -> Result<(), StoreError> {
        let Self { session, flow_id, stories, new_since } = self;
        if let Some(since) = *new_since {
            for receipt in outbox::of_letter(tx, key)? {
                let place = std::slice::from_ref(&receipt.destination);
                if let Some(repeat) = stories::repeats(tx, session, flow_id, stories, place, since)?.first() {
                    let reason =
                        format!("flow {} has since sent \"{}\" there", short(&repeat.run_id), repeat.title);
                    outbox::withhold(tx, &receipt, &reason)?;
                }
            }
        }
        let pending = destinations(&outbox::of_letter(tx, key)?, &[Status::Pending]);
        stories::reserve(tx, session, flow_id, stories, &pending)
    }

    /// Counts the stories as seen wherever they may have arrived, since a repeat is what readers mind.
    pub fn settle(&self, tx: &Tx, receipts: &[Receipt]) -> Result<(), StoreError> {
        let reached = destinations(receipts, &[Status::Delivered, Status::Unknown]);
        stories::confirm(tx, &self.session, &self.flow_id, &self.stories, &reached)?;
        stories::release(tx, &self.flow_id, &destinations(receipts, &[Status::Pending]))
    }
}

fn destinations(receipts: &[Receipt], statuses: &[Status]) -> Vec<String> {
    let chosen = receipts.iter().filter(|receipt| statuses.contains(&receipt.status));
    chosen.map(|receipt| receipt.destination.clone()).collect()
}

/// The flow has ended. If it named no readers, its stories are seen once it has reported them.
pub(super) fn close(
    tx: &Tx,
    facts: &Facts,
    conclusion: Option<&Conclusion>,
    progress: &Progress,
) -> Result<(), StoreError> {
    let Some(session) = facts.session.id() else { return Ok(()) };
    let sent = outbox::outcome(tx, &facts.flow_id)?.is_some_and(|worst| worst.status == Status::Delivered);
    let reported = matches!(conclusion, Some(Conclusion::Succeeded(_))) && (sent || !facts.audience.delivers);
    if reported && facts.audience.readers == [OUTPUT] {
        let noted = progress
            .notes
            .iter()
            .filter_map(|note| Screening::deserialize(note.value.get(Screening::NOTE)?).ok());
        stories::confirm(
            tx,
            session,
            &facts.flow_id,
            &Screening::merge(noted).stories,
            &facts.audience.readers,
        )?;
    }
    stories::release(tx, &facts.flow_id, &[])
}
