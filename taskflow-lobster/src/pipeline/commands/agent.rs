//! `openclaw.agent`: one turn of an agent, through OpenClaw's own command line.

use taskflow_core::Failure;

use super::{Yield, exec, parse_reply};
use crate::js;
use crate::pipeline::Host;
use crate::pipeline::item::Item;
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

pub(super) async fn turn<H: Host>(run: &mut Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let words = || Some(js::trim(&stage.sentence()?.text()).to_owned()).filter(|words| !words.is_empty());
    let mut message = stage.name("prompt").or_else(words).ok_or_else(|| stage.needs("a prompt"))?;
    if ["agent", "session-key", "session-id"].iter().all(|flag| stage.name(flag).is_none()) {
        return Err(stage.needs("--agent, --session-key or --session-id"));
    }
    if !items.is_empty() {
        message.push_str("\n\nPipeline input (JSONL):");
        message.extend(items.iter().map(|item| format!("\n{}", item.compact())));
    }

    let mut options = Vec::new();
    for flag in ["agent", "model", "session-key", "session-id", "thinking"] {
        options.extend(stage.name(flag).into_iter().flat_map(|value| [format!("--{flag}"), value]));
    }
    if let Some(seconds) = stage.number("timeout") {
        if seconds.fract() != 0.0 {
            return Err(Failure::permanent("--timeout must be a whole number of seconds"));
        }
        options.extend(["--timeout".into(), stage.count("timeout", 0)?.to_string()]);
    }
    options.extend(stage.is_on("local").then(|| "--local".into()));
    let mut arguments = vec!["agent", "--json", "--message", &message];
    arguments.extend(options.iter().map(String::as_str));

    let program = run.setting(&["LOBSTER_OPENCLAW_BIN"]).unwrap_or_else(|| "openclaw".into());
    run.progress.dispatched = true;
    match parse_reply(exec::call(run, &program, &arguments).await?, "`openclaw agent`")? {
        reply if reply.is_object() => Ok(vec![reply]),
        _ => Err(Failure::permanent("`openclaw agent` did not give a JSON object")),
    }
}
