//! Everything that the engine says to people: briefings, requests for approval, alerts and heartbeats.
//!
//! The outbox and the alert rules are in [`taskflow_delivery`]. This joins them to flows and the configuration.

mod approvals;
mod audience;
mod content;
mod outcomes;
mod remedy;
pub(crate) mod stories;

use std::path::{Path, PathBuf};

use taskflow_connectors::channels::{Channels, Destination, Message, Recipient};
use taskflow_core::{Env, Failure, FailureKind};
use taskflow_delivery::alerts::Watch;
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_delivery::{Letter, Post, Purpose, Status};

pub use self::approvals::gate_message;
pub(crate) use self::approvals::request_approval;
pub use self::audience::Audience;
pub(crate) use self::content::content_of;
pub use self::outcomes::succeeded;
pub(crate) use self::outcomes::{DEGRADED, flow_changed, flow_ended};
pub use self::remedy::{Remedied, Remedy, remedy};
pub use self::stories::{Screening, stories_of};
use crate::Engine;
use crate::backend::{Happening, Observer, Unattended};

/// Gets what is sent to `stdout`.
type Print<'a> = &'a (dyn Fn(&str) + Sync);

impl Engine {
    /// Opens destinations with the tokens in `env`, and with relative paths starting at `folder`.
    pub fn channels<'a>(&'a self, env: &'a Env, folder: &'a Path) -> Channels<'a> {
        let config = &self.config;
        Channels {
            accounts: &config.channels,
            named: &config.destinations,
            gateway: &config.gateway,
            env,
            folder,
        }
    }

    pub(crate) fn post<'a>(&'a self, env: &'a Env, print: Print<'a>) -> Post<'a> {
        Post { store: &self.store, channels: self.channels(env, self.home.path()), print }
    }

    /// Who hears of `subject`'s trouble: `on_failure`, else the configured default.
    pub fn watch(
        &self,
        subject: impl Into<String>,
        name: impl Into<String>,
        on_failure: Vec<Recipient>,
        folder: impl Into<PathBuf>,
    ) -> Watch {
        let (to, folder) = if on_failure.is_empty() {
            (self.config.alerts.on_failure.clone().anchored(self.home.path()), self.home.path().to_owned())
        } else {
            (on_failure, folder.into())
        };
        Watch {
            subject: subject.into(),
            name: name.into(),
            to,
            folder,
            limits: self.config.delivery.for_notice(),
        }
    }

    /// Call this after a commit that queued a letter. The daemon sends it; with no daemon, this tries briefly.
    pub async fn flush_outbox(&self) {
        self.flush_outbox_for(&Unattended).await;
    }

    pub(crate) async fn flush_outbox_for(&self, observer: &dyn Observer) {
        if self.daemon_is_up() {
            return self.wake_daemon();
        }
        let print = |text: &str| observer.observe(Happening::Printed(text.to_owned()));
        if let Err(error) = self.post(&self.env, &print).flush().await {
            observer.observe(Happening::Warned(format!("cannot send what is in the outbox: {error}")));
        }
    }

    /// Sends one message, and waits until it has arrived or been given up. The same `key` never sends it twice.
    pub async fn send_now(
        &self,
        key: String,
        message: Message,
        to: Destination,
        env: &Env,
        folder: &Path,
        print: Print<'_>,
    ) -> Result<Receipt, Failure> {
        let letter = Letter::new(key, Purpose::Result, message, [to], folder)
            .within(self.config.delivery.for_result(true));
        let posted = letter.clone();
        self.store.write(move |tx| outbox::take_up(tx, &posted)).await.map_err(Failure::permanent)?;
        let receipts = self.post(env, print).send_to_the_end(&letter).await.map_err(Failure::permanent)?;
        let receipt =
            receipts.into_iter().next().ok_or_else(|| Failure::permanent("the message has no receipt"))?;
        let kind =
            if receipt.status == Status::Unknown { FailureKind::Dispatched } else { FailureKind::Permanent };
        receipt.trouble().map_or(Ok(receipt), |trouble| Err(Failure::new(kind, trouble)))
    }
}
