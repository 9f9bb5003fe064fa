//! OpenClaw's `message` tool, served by taskflow's own channels.

use serde::Deserialize;
use serde_json::{Value, json};
use taskflow_connectors::channels::{Content, Destination, Message};
use taskflow_core::{Failure, digest, id};
use taskflow_lobster::js;

use crate::perform::Job;

#[derive(Deserialize)]
struct Args {
    /// Without one, the target is a whole destination.
    #[serde(alias = "provider")]
    channel: Option<String>,
    /// A chat's id may be a number.
    #[serde(alias = "to")]
    target: Value,
    message: Value,
}

pub(super) async fn send(job: &Job, place: &str, args: Value) -> Result<Value, Failure> {
    // Neither a retried flow nor a recovered one sends the same message again.
    let fingerprint = digest(args.to_string());
    let key =
        format!("{}/{}/{place}/{}", job.facts.audience.first_flow, job.work.path(), id::short(&fingerprint));
    let Args { channel, target, mut message } = serde_json::from_value(args).map_err(|problem| {
        Failure::permanent(format_args!(
            r#"{problem}; write --args-json '{{"channel":…,"target":…,"message":…}}'"#
        ))
    })?;
    let target = js::text_of(&target);
    let to = channel.map_or_else(|| target.parse(), |channel| Destination::from_openclaw(&channel, &target));
    let to = to.map_err(Failure::permanent)?;

    job.masker.mask_json(&mut message);
    let details = match Content::from_value(message) {
        None => json!({"ok": true, "skipped": true}),
        Some(content) => {
            let message = Message::new(&job.facts.name, job.engine.clock.now(), content);
            let print = |text: &str| job.print(text.into());
            let receipt = job.engine.send_now(key, message, to, &job.env, &job.cwd, &print).await?;
            json!({"ok": true, "messageId": receipt.message_ids.first(), "destination": receipt.destination})
        }
    };
    Ok(json!({"content": [{"type": "text", "text": format!("{details:#}")}], "details": details}))
}
