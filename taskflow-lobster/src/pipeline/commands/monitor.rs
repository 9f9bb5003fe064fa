//! Lobster's two built-in workflows, which watch a pull request through `gh`.

use serde_json::json;
use taskflow_core::Failure;

use super::{Yield, exec, parse_reply, state};
use crate::pipeline::Host;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

const MONITOR: &str = "github.pr.monitor";
const NOTIFY: &str = "github.pr.monitor.notify";

const FETCHED: &str =
    "number,title,url,state,isDraft,mergeable,reviewDecision,author,baseRefName,headRefName,updatedAt";
const COMPARED: &str =
    "number,title,url,state,isDraft,mergeable,reviewDecision,updatedAt,baseRefName,headRefName";
const OUTLINED: &str = "number,title,url,state,updatedAt";

pub(super) fn list() -> Vec<Item> {
    let args = [
        ("repo", "string", "OWNER/NAME"),
        ("pr", "number", "The pull request's number"),
        ("key", "string", "The state key"),
        ("changesOnly", "boolean", "Say no more if nothing has changed"),
        ("summaryOnly", "boolean", "Leave out the full snapshot"),
    ];
    let entry = |name: &str, description: &str, args: &[(&str, &str, &str)]| {
        let property = |&(name, kind, help): &(&str, &str, &str)| {
            (name.to_owned(), json!({"type": kind, "description": help}))
        };
        let properties: serde_json::Map<_, _> = args.iter().map(property).collect();
        Item::from(json!({
            "name": name,
            "description": description,
            "argsSchema": {"type": "object", "properties": properties, "required": ["repo", "pr"]},
            "examples": [{"args": {"repo": "acme/kit", "pr": 5}, "description": description}],
            "sideEffects": [],
        }))
    };
    vec![
        entry(MONITOR, "Report how a pull request has changed since the last run", &args),
        entry(NOTIFY, "Write a line about a pull request, if it has changed", &args[..3]),
    ]
}

pub(super) async fn run<H: Host>(run: &Run<'_, H>, stage: &Stage) -> Yield {
    let name = stage.text("name").or_else(|| stage.subject()).ok_or_else(|| stage.needs("a name"))?;
    if name != MONITOR && name != NOTIFY {
        return Err(Failure::permanent(format_args!("`{name}` is not built in; try {MONITOR} or {NOTIFY}")));
    }
    let args = Item::from(stage.object("args-json")?);
    let (repo, pr) = (args.get("repo"), args.get("pr"));
    if !repo.is_truthy() || !pr.is_truthy() {
        return Err(stage.needs("`repo` and `pr`"));
    }
    let (repo, number, pr) = (repo.text(), pr.to_js_number(), pr.text());
    let key = args.get("key").or(format!("github.pr:{repo}#{pr}"));
    let viewed = exec::call(run, "gh", &["pr", "view", &pr, "--repo", &repo, "--json", FETCHED]).await?;
    let after = parse_reply(viewed, "gh")?;
    let before = state::exchange(run, &key.text(), &after).await?;

    let changed = before.canonical() != after.canonical();
    let summary = summary(&before, &after);
    let outline = Item::object(OUTLINED.split(',').map(|field| (field, after.get(field))));
    let report =
        object! {"kind": MONITOR, "repo": &*repo, "prNumber": number, "key": key, "changed": changed};
    Ok(vec![match name.as_str() {
        NOTIFY if !changed => object! {"kind": NOTIFY, "suppressed": true},
        NOTIFY => object! {
            "kind": NOTIFY,
            "changed": true,
            "repo": &*repo,
            "prNumber": number,
            "message": message(&format!("{repo}#{number}"), &after, &summary),
            "pr": outline,
            "summary": summary,
        },
        _ if !changed && args.get("changesOnly").is_truthy() => report.with("suppressed", true),
        _ if args.get("summaryOnly").is_truthy() => report.with("summary", summary).with("pr", outline),
        _ => report.with("summary", summary).with("prSnapshot", after),
    }])
}

fn summary(before: &Item, after: &Item) -> Item {
    let change = |field| {
        let (from, to) = (before.get(field), after.get(field));
        if !before.is_container() {
            return Some((field, object! {"from": Item::null(), "to": to}));
        }
        let differs = from.is_absent() != to.is_absent() || from.compact() != to.compact();
        differs.then(|| (field, object! {"from": from, "to": to}))
    };
    let changes: Vec<_> = COMPARED.split(',').filter_map(change).collect();
    let fields: Item = changes.iter().map(|(field, _)| *field).collect();
    object! {"changedFields": fields, "changes": Item::object(changes)}
}

fn message(name: &str, snapshot: &Item, summary: &Item) -> String {
    let around = |open: &str, text: &str, close: &str| {
        if text.is_empty() { String::new() } else { [open, text, close].concat() }
    };
    let title = around(": ", &snapshot.get("title").text(), "");
    let fields = around(" (", &summary.get("changedFields").to_js_text().replace(',', ", "), ")");
    let line = format!("PR updated: {name}{title}{fields}. {}", snapshot.get("url").text());
    taskflow_core::one_line(&line)
}
