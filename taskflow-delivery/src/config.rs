//! The `[delivery]` and `[alerts]` tables of the configuration.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskflow_connectors::channels::{Destination, DestinationError, Recipients};
use taskflow_core::Period;

use crate::Limits;

/// `[delivery]`
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeliveryConfig {
    /// How long a message stays worth sending.
    pub expires: Option<Period>,
    /// How many transient failures in a row end the delivery of a run's result.
    pub attempts: Option<NonZeroU32>,
}

impl DeliveryConfig {
    /// About a minute of back-off.
    const ATTENDED_ATTEMPTS: u32 = 7;
    /// About forty minutes.
    const UNATTENDED_ATTEMPTS: u32 = 16;

    /// For a run's result. Someone who waits for the run hears of a failure sooner.
    pub fn for_result(&self, attended: bool) -> Limits {
        let usual = if attended { Self::ATTENDED_ATTEMPTS } else { Self::UNATTENDED_ATTEMPTS };
        Limits { attempts: Some(self.attempts.map_or(usual, NonZeroU32::get)), ..self.for_notice() }
    }

    /// For an alert or another notice, which is tried until it expires.
    pub fn for_notice(&self) -> Limits {
        let usual = Limits::default();
        Limits { expires: self.expires.unwrap_or(usual.expires), ..usual }
    }
}

/// `[alerts]`
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertsConfig {
    /// For the workflows and jobs that name none.
    pub on_failure: Recipients,
    /// Told of every run that succeeds, unless its workflow has a `heartbeat` of its own.
    pub heartbeat: Option<Heartbeat>,
}

/// A URL to post to after each run that succeeds, or a destination's name if the URL is a secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Heartbeat(pub Destination);

impl TryFrom<String> for Heartbeat {
    type Error = DestinationError;

    fn try_from(text: String) -> Result<Self, DestinationError> {
        text.parse().or_else(|error| format!("webhook:{text}").parse().map_err(|_| error)).map(Self)
    }
}
