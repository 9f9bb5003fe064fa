//! Answers that are kept, so that the same question is not paid for twice.

use std::path::{Path, PathBuf};

use taskflow_core::Failure;

use super::request;
use crate::pipeline::Host;
use crate::pipeline::commands::state;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

const STATE_VERSION: usize = 1;

pub(super) struct Memory<'a, H> {
    run: &'a Run<'a, H>,
    kind: &'a str,
    cache_key: &'a str,
    state_key: Option<String>,
    cache_file: Option<PathBuf>,
    refresh: bool,
}

impl<'a, H: Host> Memory<'a, H> {
    pub fn new(run: &'a Run<'a, H>, stage: &Stage, kind: &'a str, cache_key: &'a str) -> Self {
        let is_yes = |word: String| !matches!(&*word.to_lowercase(), "false" | "0" | "no");
        let switch = |flag| stage.has(flag).then(|| stage.is_on(flag) && stage.name(flag).is_none_or(is_yes));
        let folder = run.setting(&["LOBSTER_CACHE_DIR"]).unwrap_or_else(|| ".lobster-cache".into());
        let cache_file = Path::new(&folder).join(kind).join(format!("{cache_key}.json"));
        Self {
            run,
            kind,
            cache_key,
            state_key: stage.name("state-key").or_else(|| run.setting(&["LOBSTER_RUN_STATE_KEY"])),
            cache_file: Some(cache_file).filter(|_| switch("disable-cache") != Some(true)),
            refresh: switch("refresh")
                .unwrap_or_else(|| request::default(run, "FORCE_REFRESH").is_some_and(is_yes)),
        }
    }

    pub async fn recall(&self) -> Result<Option<Item>, Failure> {
        let state_file = self.state_key.as_ref().map(|key| state::path(self.run, key)).transpose()?;
        for (file, source) in [(&state_file, "run_state"), (&self.cache_file, "cache")] {
            let Some(file) = file.as_ref().filter(|_| !self.refresh) else { continue };
            let record = Item::from(self.run.host.read(file).await?.and_then(|text| Item::parse(text).ok()));
            let answer = record.at("items.0");
            if record.get("cacheKey").text() == self.cache_key && answer.get("kind").text() == self.kind {
                return Ok(Some(answer.with("source", source).with("cached", true).with("replayed", true)));
            }
        }
        Ok(None)
    }

    pub async fn keep(&self, answer: &Item) -> Result<(), Failure> {
        let items = Item::from_iter([answer]);
        let record =
            object! {"cacheKey": self.cache_key, "items": items, "storedAt": answer.get("createdAt")};
        if let Some(key) = &self.state_key {
            state::exchange(self.run, key, &record.with("type", self.kind).with("version", STATE_VERSION))
                .await?;
        }
        if let Some(file) = &self.cache_file {
            self.run.host.replace(file, record.pretty() + "\n").await?;
        }
        Ok(())
    }
}
