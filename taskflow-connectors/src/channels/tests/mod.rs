mod chats;
mod destinations;
mod files;
mod markup;
mod templates;
mod webhooks;

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::{Briefing, Env, FailedSource, Point, Source};
use taskflow_testkit::Chats;
use tempfile::TempDir;

use super::{
    Channel, Channels, ChannelsConfig, Content, Message, NamedDestinations, SendError, SendErrorKind,
};

/// Text that would be markup, a mention or a directive somewhere.
const UNRULY: &str =
    "**a** _b_ `c` [d](https://e.example) <b>f</b> &lt; <!channel> <@U1> @everyone ||g|| MEDIA:/h";

const TRANSIENT: SendErrorKind = SendErrorKind::Transient { retry_after: None };

fn now() -> Timestamp {
    "2026-03-02T12:00:00Z".parse().unwrap()
}

fn point(text: &str, url: &str) -> Point {
    let source = Source {
        source_url: url.to_owned(),
        retrieved_at: now().to_string(),
        as_of: "2026-03-02T01:30:00Z".to_owned(),
        title: "Policy statement".to_owned(),
        source: Some("Central Bank".to_owned()),
        stale: false,
    };
    Point { text: text.to_owned(), sources: vec![source] }
}

fn message(content: Content) -> Message {
    Message { zone: Some("America/New_York".to_owned()), ..Message::new("market-brief", now(), content) }
}

fn briefing(title: &str, points: Vec<Point>) -> Message {
    let failed = FailedSource { source: "wire.example".to_owned(), reason: "answered 503".to_owned() };
    message(Content::Briefing(Briefing {
        title: title.to_owned(),
        created_at: now(),
        points,
        model: "openai/small".to_owned(),
        failed_sources: vec![failed],
    }))
}

fn sample() -> Message {
    let mut old = point("Minutes show a split.", "https://bank.example/minutes");
    old.sources[0].stale = true;
    old.sources[0].as_of = "2026-01-15T00:00:00Z".to_owned();
    briefing("Market brief", vec![point("Rates held at 4%.", "https://bank.example/a?x=1&y=(2)"), old])
}

/// A configuration, an environment and a folder to open destinations in.
struct Setup {
    accounts: ChannelsConfig,
    named: NamedDestinations,
    env: Env,
    folder: TempDir,
}

impl Setup {
    fn new(accounts: Value, named: Value, env: &[(&str, &str)]) -> Self {
        Self {
            accounts: serde_json::from_value(accounts).unwrap(),
            named: serde_json::from_value(named).unwrap(),
            env: env.iter().copied().collect(),
            folder: TempDir::new().unwrap(),
        }
    }

    fn bare() -> Self {
        Self::new(json!({}), json!({}), &[])
    }

    /// Bots and chat webhooks whose APIs are below `base`.
    fn chats(base: &str) -> Self {
        let api = |name| json!({"base_url": format!("{base}/{name}"), "token": {"env": "TOKEN"}});
        Self::new(
            json!({"slack": api("slack"), "telegram": api("telegram"), "discord": api("discord")}),
            json!({"slack-hook": {"slack_webhook": {"env": "S"}}, "discord-hook": {"discord_webhook": {"env": "D"}}}),
            &[
                ("TOKEN", Chats::TOKEN),
                ("S", &format!("{base}/slack/hook")),
                ("D", &format!("{base}/discord/hook")),
                ("OPENCLAW_URL", base),
                ("OPENCLAW_TOKEN", Chats::TOKEN),
            ],
        )
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn open(&self, destination: &str) -> Result<Channel, SendError> {
        let Self { accounts, named, env, .. } = self;
        let gateway = &crate::gateway::GatewayConfig::default();
        Channels { accounts, named, gateway, env, folder: self.path() }.open(&destination.parse().unwrap())
    }

    /// Sends every part, and returns their ids.
    async fn send(&self, destination: &str, message: &Message) -> Result<Vec<Option<String>>, SendError> {
        let channel = self.open(destination)?;
        let mut ids = Vec::new();
        for part in channel.render("id", message, None)? {
            ids.push(channel.send(&part, now()).await?);
        }
        Ok(ids)
    }

    fn body(&self, destination: &str, message: &Message) -> String {
        self.open(destination).unwrap().render("id", message, None).unwrap().remove(0).body
    }

    fn json(&self, destination: &str, message: &Message) -> Value {
        serde_json::from_str(&self.body(destination, message)).unwrap()
    }
}

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
