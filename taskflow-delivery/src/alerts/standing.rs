//! The rules of alerting, with no I/O or clock.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use taskflow_connectors::channels::{Content, Message, Notice};

use super::{Alert, Watch};
use crate::{Letter, Purpose};

/// How many different causes are remembered for one subject.
const MOST_CAUSES: usize = 32;

/// A subject's trouble, from its first failure until it recovers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub watch: Watch,
    pub since: Timestamp,
    pub failures: u32,
    pub latest: Alert,
    /// The fingerprint of each cause that was told, and the key of the letter that told it.
    told: Vec<(String, String)>,
}

impl Standing {
    /// Trouble that begins with `alert`, which is still to be raised.
    pub fn new(watch: &Watch, alert: &Alert, now: Timestamp) -> Self {
        Self { watch: watch.clone(), since: now, failures: 0, latest: alert.clone(), told: Vec::new() }
    }

    /// The key of the letter that told of this alert's cause.
    pub fn told(&self, alert: &Alert) -> Option<&str> {
        let fingerprint = alert.fingerprint();
        self.told.iter().find(|(cause, _)| *cause == fingerprint).map(|(_, key)| key.as_str())
    }

    /// That letter reached nobody, so its cause is news again.
    pub fn forget(&mut self, key: &str) {
        self.told.retain(|(_, told_by)| told_by != key);
    }

    /// Counts a failure, and returns the letter to send under `key` if its cause is news.
    pub fn raise(&mut self, watch: &Watch, alert: Alert, key: String, now: Timestamp) -> Option<Letter> {
        if watch.to != self.watch.to {
            self.told.clear();
        }
        let is_news = self.told(&alert).is_none() && !watch.to.is_empty();
        (self.watch, self.latest) = (watch.clone(), alert);
        self.failures += 1;
        if !is_news {
            return None;
        }
        self.told.insert(0, (self.latest.fingerprint(), key.clone()));
        self.told.truncate(MOST_CAUSES);
        let letter = self.letter(key, self.latest.notice(&watch.name), now);
        Some(Letter { work_id: self.latest.work_id.clone(), ..letter })
    }

    /// Ends the trouble, and returns the notice of that if anyone was told of it.
    pub fn recover(self, key: String, now: Timestamp) -> Option<Letter> {
        let Self { watch, failures, since, latest, .. } = &self;
        let first = since.strftime("%Y-%m-%d %H:%M UTC");
        let fields = [("job", json!(watch.name)), ("failures", json!(failures)), ("since", json!(since))];
        let notice = Notice {
            kind: "recovery".to_owned(),
            title: format!("{} has recovered", watch.name),
            facts: vec![
                ("Failures".to_owned(), format!("{failures} since {first}")),
                ("Last cause".to_owned(), latest.cause.lines().next().unwrap_or_default().to_owned()),
            ],
            fields: fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>(),
            ..Notice::default()
        };
        (!self.told.is_empty()).then(|| self.letter(key, notice, now))
    }

    fn letter(&self, key: String, notice: Notice, now: Timestamp) -> Letter {
        let Watch { name, to, folder, limits, .. } = &self.watch;
        let message = Message::new(name, now, Content::Notice(Box::new(notice)));
        Letter::new(key, Purpose::Alert, message, to.iter().cloned(), folder).within(*limits)
    }
}
