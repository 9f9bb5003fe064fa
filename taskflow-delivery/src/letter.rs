use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};
use taskflow_connectors::channels::{Content, Message, Recipient, Recipients};
use taskflow_core::digest;

use crate::Limits;
use crate::alerts::Watch;

/// One message, and everything that it takes to send it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    /// Posting a key again changes nothing.
    pub key: String,
    pub purpose: Purpose,
    /// `None` puts on record that there was nothing to send.
    pub message: Option<Message>,
    pub to: Vec<Recipient>,
    /// Where relative paths start.
    pub folder: PathBuf,
    pub limits: Limits,
    /// The flow or task whose receipts it is among.
    pub work_id: Option<String>,
    /// The task whose delivery status follows it.
    pub task_id: Option<String>,
    /// Who is alerted if it does not arrive.
    pub watch: Option<Watch>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// What the work produced. Only this counts towards the work's delivery status.
    Result,
    Approval,
    /// News of a change of state.
    Update,
    Alert,
    Heartbeat,
}

impl Letter {
    pub fn new(
        key: impl Into<String>,
        purpose: Purpose,
        message: impl Into<Option<Message>>,
        to: impl IntoIterator<Item = impl Into<Recipient>>,
        folder: impl Into<PathBuf>,
    ) -> Self {
        Self {
            key: key.into(),
            purpose,
            message: message.into(),
            to: Recipients::from_iter(to).as_slice().to_vec(),
            folder: folder.into(),
            limits: Limits::default(),
            work_id: None,
            task_id: None,
            watch: None,
        }
    }

    /// Files it under a flow or task.
    pub fn about(self, work_id: impl Into<String>) -> Self {
        Self { work_id: Some(work_id.into()), ..self }
    }

    pub fn watched(self, watch: Watch) -> Self {
        Self { watch: Some(watch), ..self }
    }

    pub fn within(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// What a receiver recognises a repeat by.
    pub fn idempotency_key(&self, recipient: &Recipient) -> String {
        digest(format!("{}\n{}", self.key, recipient.to)).split_off(32)
    }

    pub(crate) fn sender(&self) -> &str {
        self.message.as_ref().map_or("", |message| &message.sender)
    }

    pub(crate) fn briefing_title(&self) -> Option<&str> {
        match &self.message.as_ref()?.content {
            Content::Briefing(briefing) if self.purpose == Purpose::Result => Some(&briefing.title),
            _ => None,
        }
    }
}
