mod apis;
mod feeds;
mod fetching;
mod links;
mod local;
mod pages;

use std::sync::Arc;

use serde_json::{Value, from_value, json};
use taskflow_core::{Collected, Failure, Item, ManualClock};
use tempfile::TempDir;

use super::{Cache, Collect, Collector};

const NOW: &str = "2026-03-02T12:00:00Z";

/// A folder, a clock and a cache, which outlast each collection.
struct Bench {
    dir: TempDir,
    clock: ManualClock,
}

impl Bench {
    fn new() -> Self {
        Self { dir: TempDir::new().unwrap(), clock: ManualClock::new(NOW.parse().unwrap()) }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    fn collector(&self, run: Option<&str>) -> Collector {
        let mut collector = Collector::new(self.dir.path().to_owned());
        collector.clock = Arc::new(self.clock.clone());
        collector.env.set("API_KEY", "s3cret");
        collector.cache = Some(Cache { dir: self.dir.path().join(".cache"), run: run.map(str::to_owned) });
        collector
    }

    async fn collect(&self, sources: Value) -> Result<Collected, Failure> {
        let (collector, step) = (self.collector(None), from_value(sources).unwrap());
        // Spawned, as the runtime does it.
        tokio::spawn(async move { Ok(collector.collect(&step).await?.collected) }).await.unwrap()
    }

    async fn items(&self, sources: Value) -> Vec<Item> {
        let Collected { items, failed } = self.collect(sources).await.unwrap();
        assert_eq!(failed, []);
        items
    }

    async fn refusal(&self, sources: Value) -> String {
        self.collect(sources).await.unwrap_err().message
    }
}

fn rss(items: &str) -> String {
    format!(r#"<?xml version="1.0"?><rss version="2.0"><channel><title>Wire</title>{items}</channel></rss>"#)
}

/// A feed of one entry.
fn rss_linking_to(link: &str) -> String {
    rss(&format!(
        "<item><title>Rates held</title><link>{link}</link><description>In short.</description></item>"
    ))
}

fn titles(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.title.as_str()).collect()
}

fn dates(items: &[Item]) -> Vec<Option<&str>> {
    items.iter().map(|item| item.as_of.as_deref()).collect()
}

#[test]
fn a_mistake_in_a_source_is_named() {
    for (source, advice) in [
        (json!({"rss": "a.xml"}), "one of the keys `feed`"),
        (json!({"feed": "a.xml", "fulltext": true}), "fulltext"),
        (json!({"feed": "ftp://news.example/a.xml"}), "use https:"),
        (json!({"feed": "https://a.example/1,https://b.example/2"}), "write them as a list"),
        (json!({"feed": " "}), "is empty"),
        (json!({"json": "a.json", "paging": {"cursor": "next"}}), "param: NAME"),
    ] {
        let error = from_value::<Collect>(source).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}
