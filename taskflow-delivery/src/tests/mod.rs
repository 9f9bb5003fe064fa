mod alerts;
mod post;
mod progress;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use taskflow_connectors::channels::{
    Channels, ChannelsConfig, Content, Destination, Message, NamedDestinations,
};
use taskflow_connectors::gateway::GatewayConfig;
use taskflow_core::{Clock, Env, ManualClock, Sleep, Store, StoreError, Tx, flows};
use taskflow_testkit::Server;

use crate::alerts::Watch;
use crate::{Letter, Limits, Post, Purpose, SCHEMA};

fn start() -> Timestamp {
    "2026-03-02T12:00:00Z".parse().unwrap()
}

/// Whoever sleeps moves it to their deadline.
#[derive(Debug)]
struct Hasty(ManualClock);

impl Clock for Hasty {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Sleep {
        self.0.set(deadline.max(self.now()));
        Box::pin(async {})
    }
}

struct Office {
    store: Store,
    clock: ManualClock,
    accounts: ChannelsConfig,
    named: NamedDestinations,
    gateway: GatewayConfig,
    env: Env,
}

impl Office {
    fn new() -> Self {
        Self::on(|clock| Arc::new(Hasty(clock)))
    }

    fn on(wrap: impl FnOnce(ManualClock) -> Arc<dyn Clock>) -> Self {
        let clock = ManualClock::new(start());
        Self {
            store: Store::in_memory(&[flows::SCHEMA, SCHEMA], wrap(clock.clone())).unwrap(),
            clock,
            accounts: ChannelsConfig::default(),
            named: NamedDestinations::default(),
            gateway: GatewayConfig::default(),
            env: Env::from_iter([("TELEGRAM_BOT_TOKEN", "1:token")]),
        }
    }

    fn with_telegram(mut self, server: &Server) -> Self {
        self.accounts = serde_json::from_value(json!({"telegram": {"base_url": server.url("")}})).unwrap();
        self
    }

    fn post(&self) -> Post<'_> {
        let Self { store, accounts, named, gateway, env, .. } = self;
        Post {
            store,
            channels: Channels { accounts, named, gateway, env, folder: ".".as_ref() },
            print: &|_| {},
        }
    }

    async fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Tx) -> Result<T, StoreError> + Send + 'static,
    ) -> T {
        self.store.write(change).await.unwrap()
    }

    async fn flush(&self) {
        self.post().flush().await.unwrap();
    }

    fn elapsed(&self) -> Duration {
        self.clock.now().duration_since(start()).try_into().unwrap()
    }
}

fn hook(server: &Server) -> Destination {
    format!("webhook:{}", server.url("/hook")).parse().unwrap()
}

fn letter(text: &str, to: impl IntoIterator<Item = Destination>) -> Letter {
    let message = Message::new("brief", start(), Content::Text(text.to_owned()));
    Letter::new(taskflow_core::digest(text), Purpose::Result, message, to, ".").about("run")
}

fn watch(server: &Server) -> Watch {
    let (subject, name) = ("job:1".to_owned(), "brief".to_owned());
    Watch { subject, name, to: vec![hook(server).into()], folder: ".".into(), limits: Limits::default() }
}

/// A field of each body that the server has received.
fn received(server: &Server, field: &str) -> Vec<String> {
    server.requests().iter().map(|request| request.json()[field].as_str().unwrap().to_owned()).collect()
}
