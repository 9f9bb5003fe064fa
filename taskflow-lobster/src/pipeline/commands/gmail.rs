//! Gmail, through the `gog` program.

use taskflow_core::Failure;

use super::{Yield, exec, parse_reply, trimmed};
use crate::pipeline::Host;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

pub(super) async fn search<H: Host>(run: &Run<'_, H>, stage: &Stage) -> Yield {
    let query = stage.word("query").map_or("newer_than:1d".into(), |query| query.text());
    let most = stage.count("max", 20)?.to_string();
    let found = parse_reply(gog(run, &["gmail", "search", &query, "--json", "--max", &most]).await?, "gog")?;
    let threads =
        |page: Item| Some(page.get("threads")).filter(Item::is_array).map_or(vec![page], Item::spread);
    Ok(found.spread().into_iter().flat_map(threads).collect())
}

pub(super) async fn send<H: Host>(run: &mut Run<'_, H>, stage: &Stage, drafts: &[Item]) -> Yield {
    let mut results = Vec::new();
    for (number, draft) in (1..).zip(drafts) {
        let [to, subject, body] = ["to", "subject", "body"].map(|key| trimmed(&draft.get(key)));
        if to.is_empty() {
            return Err(Failure::permanent(format_args!("item {number} is not a draft: it has no `to`")));
        }
        if stage.is_on("dry-run") {
            results.push(object! {"ok": true, "dryRun": true, "to": to, "subject": subject, "body": body});
            continue;
        }
        let options = [["--to", &to], ["--subject", &subject], ["--body", &body]];
        let options = options.into_iter().filter(|[_, value]| !value.is_empty()).flatten();
        let arguments: Vec<_> = ["gmail", "send"].into_iter().chain(options).chain(["--json"]).collect();
        run.progress.dispatched = true;
        let said = gog(run, &arguments).await?;
        let raw = Some(said.clone()).filter(|said| !said.is_empty());
        results.push(Item::parse(said).unwrap_or_else(|_| object! {"ok": true, "raw": raw}));
    }
    Ok(results)
}

async fn gog<H: Host>(run: &Run<'_, H>, arguments: &[&str]) -> Result<String, Failure> {
    exec::call(run, &run.setting(&["GOG_BIN"]).unwrap_or_else(|| "gog".into()), arguments).await
}
