//! Values that outlast a run, in the files that Lobster keeps them in.

use std::path::PathBuf;

use taskflow_core::Failure;

use super::Yield;
use crate::pipeline::Host;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

pub(super) async fn get<H: Host>(run: &Run<'_, H>, stage: &Stage) -> Yield {
    let path = path(run, &stage.subject().ok_or_else(|| stage.needs("a key"))?)?;
    let value = run.host.read(&path).await?.map_or_else(|| Ok(Item::null()), Item::parse);
    let damaged = |error| Failure::permanent(format_args!("{} is not JSON: {error}", path.display()));
    Ok(vec![value.map_err(damaged)?])
}

pub(super) async fn set<H: Host>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let value = Item::gather(items);
    exchange(run, &stage.subject().ok_or_else(|| stage.needs("a key"))?, &value).await?;
    Ok(vec![value])
}

pub(super) async fn diff_last<H: Host>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let key = stage.text("key").or_else(|| stage.subject()).ok_or_else(|| stage.needs("a key"))?;
    let after = Item::gather(items);
    let before = exchange(run, &key, &after).await?;
    let changed = before.canonical() != after.canonical();
    Ok(vec![object! {"kind": "diff.last", "key": key, "changed": changed, "before": before, "after": after}])
}

/// Stores `value`, and gives the one that it replaces: null if there was none that could be read.
pub(super) async fn exchange<H: Host>(run: &Run<'_, H>, key: &str, value: &Item) -> Result<Item, Failure> {
    let before = run.host.replace(&path(run, key)?, value.pretty() + "\n").await?;
    Ok(before.and_then(|text| Item::parse(text).ok()).unwrap_or_else(Item::null))
}

pub(super) fn path<H>(run: &Run<'_, H>, key: &str) -> Result<PathBuf, Failure> {
    let lower = key.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric() && !".-".contains(c));
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.is_empty() {
        return Err(Failure::permanent(format_args!(
            "the key `{key}` needs a letter or digit from a-z, 0-9"
        )));
    }
    let usual = || Some(std::env::home_dir()?.join(".lobster/state"));
    let folder = run.setting(&["LOBSTER_STATE_DIR"]).map(PathBuf::from).or_else(usual);
    let folder =
        folder.ok_or_else(|| Failure::permanent("there is no home folder; set LOBSTER_STATE_DIR"))?;
    Ok(folder.join(name + ".json"))
}
