//! What each command does.

mod agent;
mod exec;
mod gates;
mod gmail;
mod llm;
mod monitor;
mod predicate;
mod render;
mod reshape;
mod sort;
mod state;
mod tools;
mod triage;

use taskflow_core::Failure;

pub(super) use self::exec::shell_line;
use super::item::Item;
use super::run::Run;
use super::stage::Stage;
use super::{Command, Host, jq};
use crate::expr::Datum;
use crate::machine::Question;

type Yield = Result<Vec<Item>, Failure>;

pub(super) enum Produce {
    Items(Vec<Item>),
    Pause { question: Box<Question>, items: Datum },
}

pub(super) async fn run<H: Host>(
    run: &mut Run<'_, H>,
    stage: &Stage,
    items: Vec<Item>,
) -> Result<Produce, Failure> {
    let items = match stage.command.name {
        "approve" => return gates::approve(run, stage, &items),
        "ask" => return gates::ask(run, stage, &items),
        "commands.list" => Ok(Command::all().iter().map(|command| command.listing().into()).collect()),
        "dedupe" => Ok(reshape::dedupe(stage, items)),
        "diff.last" => state::diff_last(run, stage, &items).await,
        "email.triage" => triage::triage(run, stage, &items).await,
        "exec" => exec::exec(run, stage, items).await,
        "gog.gmail.search" => gmail::search(run, stage).await,
        "gog.gmail.send" => gmail::send(run, stage, &items).await,
        "groupBy" => reshape::group_by(stage, items),
        "head" => reshape::head(stage, items),
        "jq" => jq::stage(run.host, stage, &items).await,
        "json" => Ok(render::show(run, items, render::json)),
        "llm.invoke" | "llm_task.invoke" => llm::invoke(run, stage, &items).await,
        "map" => reshape::map(stage, &items),
        "openclaw.agent" => agent::turn(run, stage, &items).await,
        "openclaw.invoke" | "clawd.invoke" => tools::invoke(run, stage, &items).await,
        "pick" => reshape::pick(stage, &items),
        "sort" => Ok(sort::sort(stage, items)),
        "state.get" => state::get(run, stage).await,
        "state.set" => state::set(run, stage, &items).await,
        "table" => Ok(render::show(run, items, render::table)),
        "template" => render::template(run, stage, &items).await,
        "where" => predicate::filter(stage, items),
        "workflows.list" => Ok(monitor::list()),
        "workflows.run" => monitor::run(run, stage).await,
        _ => Err(Failure::fatal("this command is listed but cannot run")),
    };
    items.map(Produce::Items)
}

/// What a program or a server wrote, as JSON. Nothing at all is `null`.
fn parse_reply(text: String, writer: &str) -> Result<Item, Failure> {
    if text.trim().is_empty() {
        return Ok(Item::null());
    }
    Item::parse(text).map_err(|error| Failure::permanent(format_args!("{writer} did not give JSON: {error}")))
}

/// The `result` of `{ok: true, result}`. A reply with no `ok` is itself the result.
fn result_of(reply: Item) -> Result<Item, Failure> {
    match reply.get("ok") {
        ok if ok.is_absent() => Ok(reply),
        ok if ok.is_true() => Ok(reply.get("result")),
        _ => {
            let reason = reply.at("error.message").or("no reason given");
            Err(Failure::permanent(format_args!("the server reports an error: {}", reason.text())))
        }
    }
}

/// A value as Lobster's integrations read it: as text, without the space around it.
fn trimmed(item: &Item) -> String {
    crate::js::trim(&item.to_js_text()).to_owned()
}
