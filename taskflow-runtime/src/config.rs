//! `config.toml`: what belongs to a machine and not to a workflow.

use std::io::ErrorKind;
use std::path::Path;

use serde::Deserialize;
use taskflow_connectors::browser::Browser;
use taskflow_connectors::channels::{ChannelsConfig, NamedDestinations};
use taskflow_connectors::gateway::GatewayConfig;
use taskflow_connectors::models::ModelsConfig;
use taskflow_core::SecretRef;
use taskflow_delivery::{AlertsConfig, DeliveryConfig};

use crate::Error;
use crate::access::{ServerConfig, TOKEN_VARIABLE};
use crate::daemon::DaemonConfig;
use crate::jobs::ScheduleConfig;
use crate::remote::TemporalConfig;
use crate::upkeep::RetentionConfig;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub daemon: DaemonConfig,
    pub schedule: ScheduleConfig,
    pub retention: RetentionConfig,
    pub channels: ChannelsConfig,
    pub destinations: NamedDestinations,
    pub delivery: DeliveryConfig,
    pub alerts: AlertsConfig,
    pub gateway: GatewayConfig,
    pub models: ModelsConfig,
    pub browser: Browser,
    pub server: ServerConfig,
    pub temporal: TemporalConfig,
}

impl Config {
    /// The defaults, if there is no such file.
    pub fn load(path: &Path) -> Result<Self, Error> {
        match std::fs::read_to_string(path) {
            Ok(text) => Self::parse(&text).map_err(|problem| Error::Config { path: path.into(), problem }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(Error::io("read", path)(error)),
        }
    }

    /// An error gives the line's number but not its text, which may hold a pasted secret.
    pub fn parse(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error| {
            let before = text.get(..error.span().unwrap_or_default().start).unwrap_or_default();
            format!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })
    }

    /// Every secret that the configuration refers to.
    pub fn secrets(&self) -> Vec<SecretRef> {
        let mut secrets = self.channels.secrets(&self.destinations);
        secrets.extend(self.gateway.token.clone());
        secrets.extend(self.models.secrets());
        secrets.extend(self.temporal.api_key.clone());
        secrets.push(SecretRef::Env(TOKEN_VARIABLE.into()));
        secrets
    }
}
