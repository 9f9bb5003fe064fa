//! The delivery of one message to one destination, as a state machine with no I/O or clock.
//!
//! A driver calls [`Progress::begin`], stores the state, sends the part that it was told to, calls
//! [`Progress::record`] and stores the state again. Whoever finds a send that was begun and never
//! recorded calls [`Progress::interrupt`].

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use strum::Display;
use taskflow_connectors::channels::{SendError, SendErrorKind};
use taskflow_core::Period;

const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);
/// Longer than any attempt takes, so a send that is older has lost its sender.
const LEASE: Period = Period::seconds(120);

/// From best to worst, so that the status of several deliveries is the greatest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    NothingToSend,
    Delivered,
    /// Given up, by a person or because its flow ended.
    Dismissed,
    Pending,
    /// It may have arrived.
    Unknown,
    /// It grew too old to send.
    Expired,
    Failed,
}

impl Status {
    /// Whether it waits for a person to retry or dismiss it.
    pub fn is_trouble(self) -> bool {
        self >= Self::Unknown
    }
}

/// When to stop trying.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Counted from when the message is posted, or retried.
    pub expires: Period,
    /// The most transient failures in a row.
    pub attempts: Option<u32>,
    /// When its content is out of date. Only a forced retry sends it after that.
    pub fresh_until: Option<Timestamp>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { expires: Period::hours(12), attempts: None, fresh_until: None }
    }
}

/// What the rules need to know of the channel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    /// How many requests the message takes.
    pub parts: usize,
    pub deduplicates: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Store the state, then send the part with this index.
    Send(usize),
    Wait(Timestamp),
    Settled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub status: Status,
    /// Sends begun, over all parts.
    pub attempts: u32,
    /// Why it has not been delivered.
    pub error: Option<String>,
    pub updated_at: Timestamp,
    parts: Vec<Part>,
    sending: Option<usize>,
    deduplicates: bool,
    failures_in_a_row: u32,
    not_before: Timestamp,
    since: Timestamp,
    limits: Limits,
    restraint: Restraint,
}

/// Whether the sender has held the message back, and whether a person has overruled that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Restraint {
    None,
    Withheld,
    Overruled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Unsent,
    /// With the channel's id for it.
    Acknowledged(Option<String>),
    /// With the reason.
    InDoubt(String),
}

impl Progress {
    pub fn new(limits: Limits, now: Timestamp) -> Self {
        Self {
            status: Status::Pending,
            attempts: 0,
            error: None,
            updated_at: now,
            parts: Vec::new(),
            sending: None,
            deduplicates: false,
            failures_in_a_row: 0,
            not_before: now,
            since: now,
            limits,
            restraint: Restraint::None,
        }
    }

    /// When there is next something to do, unless it is settled.
    pub fn due(&self) -> Option<Timestamp> {
        (self.status == Status::Pending).then_some(self.not_before)
    }

    /// The ids that the channel gave the parts that it acknowledged.
    pub fn message_ids(&self) -> Vec<String> {
        let id = |part: &Part| if let Part::Acknowledged(id) = part { id.clone() } else { None };
        self.parts.iter().filter_map(id).collect()
    }

    /// Whether only a forced retry can deliver it.
    pub fn needs_force(&self, now: Timestamp) -> bool {
        let only_doubt = self.status == Status::Unknown && !self.deduplicates;
        let overtaken = self.restraint == Restraint::Withheld || self.is_out_of_date(now);
        only_doubt || (self.status.is_trouble() && overtaken)
    }

    /// Decides what to do now. `route` is an error if the channel could not be opened or the message rendered.
    pub fn begin(&mut self, route: Result<Route, SendError>, now: Timestamp) -> Next {
        if self.due().is_some_and(|due| due <= now) {
            self.interrupt(now);
            self.updated_at = now;
            match route {
                Ok(route) if let Some(part) = self.choose(route, now) => return Next::Send(part),
                Ok(_) => {}
                Err(error) => self.fail(error, now),
            }
        }
        self.due().map_or(Next::Settled, Next::Wait)
    }

    /// Takes in the result of sending `part`. An acknowledgement counts even after its sender was given up for dead.
    pub fn record(&mut self, part: usize, result: Result<Option<String>, SendError>, now: Timestamp) {
        let awaited = self.sending.take_if(|sending| *sending == part).is_some();
        let Some(state) = self.parts.get_mut(part).filter(|_| awaited || result.is_ok()) else { return };
        self.updated_at = now;
        if awaited {
            self.not_before = now;
        }
        match result {
            Ok(id) => {
                *state = Part::Acknowledged(id);
                self.failures_in_a_row = 0;
            }
            Err(error) if error.kind == SendErrorKind::Unknown => {
                *state = Part::InDoubt(error.message.clone());
                if self.deduplicates {
                    self.fail(error, now);
                }
            }
            Err(error) => self.fail(error, now),
        }
        self.settle_if_finished();
    }

    /// The process that began a send is gone, so nobody knows how the send ended.
    pub fn interrupt(&mut self, now: Timestamp) {
        if let Some(state) = self.sending.take().and_then(|part| self.parts.get_mut(part)) {
            *state = Part::InDoubt("taskflow stopped before the channel answered".to_owned());
            (self.not_before, self.updated_at) = (now, now);
            self.settle_if_finished();
        }
    }

    /// Tries again what did not arrive. With `force`, also what may have arrived, or is out of date.
    pub fn retry(&mut self, force: bool, now: Timestamp) {
        if !self.status.is_trouble() && self.status != Status::Dismissed {
            return;
        }
        if force {
            (self.limits.fresh_until, self.restraint) = (None, Restraint::Overruled);
            let doubtful = self.parts.iter_mut().filter(|part| matches!(part, Part::InDoubt(_)));
            doubtful.for_each(|part| *part = Part::Unsent);
        }
        (self.status, self.failures_in_a_row, self.error) = (Status::Pending, 0, None);
        (self.not_before, self.since, self.updated_at) = (now, now, now);
    }

    /// Holds back a message that is no longer news, unless it has begun to go out or a retry was forced.
    pub fn withhold(&mut self, reason: &str, now: Timestamp) {
        if self.status == Status::Pending && !self.has_begun() && self.restraint != Restraint::Overruled {
            (self.restraint, self.updated_at) = (Restraint::Withheld, now);
            self.give_up(Status::Expired, reason.to_owned());
        }
    }

    /// Gives up whatever has not arrived. The error stays on record.
    pub fn dismiss(&mut self, now: Timestamp) {
        self.interrupt(now);
        if self.status >= Status::Pending {
            (self.status, self.updated_at) = (Status::Dismissed, now);
        }
    }

    /// Nobody is going to send the rest. Unlike [`Progress::dismiss`], this leaves trouble in view.
    pub fn abandon(&mut self, now: Timestamp) {
        self.interrupt(now);
        if self.status == Status::Pending {
            self.dismiss(now);
        }
    }

    /// Marks the next part as being sent, or else settles the delivery.
    fn choose(&mut self, route: Route, now: Timestamp) -> Option<usize> {
        // A different count means that the name now stands for another channel, or the template has changed.
        if self.parts.len() != route.parts {
            if self.has_begun() && self.restraint != Restraint::Overruled {
                let reason =
                    "its template or channel changed after some of it was sent, so it would start again";
                self.restraint = Restraint::Withheld;
                self.give_up(Status::Failed, reason.to_owned());
                return None;
            }
            self.parts = vec![Part::Unsent; route.parts];
        }
        self.deduplicates = route.deduplicates;
        self.settle_if_finished();
        let part = self.next_part()?;
        if self.is_out_of_date(now) {
            let reason = "its items were retrieved longer ago than their `max_age`";
            self.give_up(Status::Expired, reason.to_owned());
        } else if self.limits.expires.after(self.since) <= now {
            let last = self.error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
            self.give_up(Status::Expired, format!("it was not sent within {}{last}", self.limits.expires));
        } else {
            (self.sending, self.not_before) = (Some(part), LEASE.after(now));
            self.attempts += 1;
        }
        self.sending
    }

    /// Whether readers may have any of it.
    fn has_begun(&self) -> bool {
        self.sending.is_some() || self.parts.iter().any(|part| *part != Part::Unsent)
    }

    fn is_out_of_date(&self, now: Timestamp) -> bool {
        self.limits.fresh_until.is_some_and(|limit| limit < now)
    }

    fn next_part(&self) -> Option<usize> {
        self.parts.iter().position(|part| match part {
            Part::Unsent => true,
            Part::InDoubt(_) => self.deduplicates,
            Part::Acknowledged(_) => false,
        })
    }

    fn doubt(&self) -> Option<&String> {
        self.parts.iter().find_map(|part| if let Part::InDoubt(reason) = part { Some(reason) } else { None })
    }

    fn settle_if_finished(&mut self) {
        if self.next_part().is_some() {
            return;
        }
        match self.doubt().cloned() {
            None => (self.status, self.error) = (Status::Delivered, None),
            Some(_) if self.status == Status::Dismissed => {}
            doubt => (self.status, self.error) = (Status::Unknown, doubt),
        }
    }

    fn fail(&mut self, error: SendError, now: Timestamp) {
        let asked = match error.kind {
            SendErrorKind::Permanent => return self.give_up(Status::Failed, error.message),
            SendErrorKind::Transient { retry_after } => retry_after.unwrap_or_default(),
            SendErrorKind::Unknown => Duration::ZERO,
        };
        let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(self.failures_in_a_row));
        self.failures_in_a_row += 1;
        if self.limits.attempts.is_some_and(|most| self.failures_in_a_row >= most) {
            let reason = format!("{error} (gave up at attempt {})", self.failures_in_a_row);
            return self.give_up(Status::Failed, reason);
        }
        let wait = Period(backoff.min(LONGEST_BACKOFF).max(asked));
        self.not_before = wait.after(now).min(self.limits.expires.after(self.since));
        self.error = Some(error.message);
    }

    /// A message of which every part may have arrived is not called failed.
    fn give_up(&mut self, status: Status, reason: String) {
        let all_tried = self.doubt().is_some() && !self.parts.contains(&Part::Unsent);
        (self.status, self.error) = (if all_tried { Status::Unknown } else { status }, Some(reason));
    }
}
