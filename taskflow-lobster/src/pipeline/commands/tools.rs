//! `openclaw.invoke`: a tool of an OpenClaw gateway, or the host's stand-in for it.

use taskflow_core::Failure;
use url::Url;

use super::{Yield, parse_reply, result_of};
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;
use crate::pipeline::{Endpoint, Host};

pub(super) const URL_VARIABLES: [&str; 2] = ["OPENCLAW_URL", "CLAWD_URL"];
const TOKEN_VARIABLES: [&str; 2] = ["OPENCLAW_TOKEN", "CLAWD_TOKEN"];

struct Call<'a> {
    stage: &'a Stage,
    tool: String,
    action: String,
    gateway: Option<Endpoint>,
}

pub(super) async fn invoke<H: Host>(run: &mut Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let (Some(tool), Some(action)) = (stage.text("tool"), stage.text("action")) else {
        return Err(stage.needs("--tool and --action"));
    };
    let call =
        Call { stage, tool, action, gateway: gateway(run, stage.name("url"), stage, TokenReach::Loopback)? };
    if !stage.is_on("each") {
        let args = stage.json("args-json")?.unwrap_or_else(no_args);
        return Ok(call.make(run, 0, args).await?.spread());
    }
    let args = stage.object("args-json")?.unwrap_or_else(no_args);
    let key = stage.text("item-key").unwrap_or_else(|| "item".into());
    let mut results = Vec::new();
    for (index, item) in items.iter().enumerate() {
        results.extend(call.make(run, index, args.with(&key, item)).await?.spread());
    }
    Ok(results)
}

fn no_args() -> Item {
    serde_json::json!({}).into()
}

impl Call<'_> {
    async fn make<H: Host>(&self, run: &mut Run<'_, H>, index: usize, args: Item) -> Result<Item, Failure> {
        let Self { stage, tool, action, gateway } = self;
        let Some(gateway) = gateway else { return self.stand_in(run, index, &args).await };
        let body = object! {
            "tool": tool.as_str(),
            "action": action.as_str(),
            "args": args,
            "sessionKey": stage.text("session-key"),
            "dryRun": stage.has("dry-run").then(|| stage.is_on("dry-run")),
        };
        run.progress.dispatched = true;
        result_of(parse_reply(run.host.post(gateway, body.compact()).await?, "the gateway")?)
    }

    async fn stand_in<H: Host>(
        &self,
        run: &mut Run<'_, H>,
        index: usize,
        args: &Item,
    ) -> Result<Item, Failure> {
        match (self.tool.as_str(), self.action.as_str()) {
            ("llm-task", _) | ("message", "send") if self.stage.is_on("dry-run") => {
                Ok(object! {"dryRun": true, "tool": self.tool.as_str(), "args": args})
            }
            ("llm-task", _) => Ok(run.host.ask_model(args.value()?).await?.into()),
            ("message", "send") => {
                run.progress.dispatched = true;
                let place = format!("{}.{index}", run.progress.stage);
                Ok(run.host.send_message(&place, args.value()?).await?.into())
            }
            (tool, action) => Err(Failure::permanent(format_args!(
                "`{action}` of the tool `{tool}` needs an OpenClaw gateway; set OPENCLAW_URL, or pass --url"
            ))),
        }
    }
}

/// Where a token from the environment may be sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenReach {
    Loopback,
    Anywhere,
}

/// The gateway at `url`, else the one that the environment names, else the host's.
pub(super) fn gateway<H: Host>(
    run: &Run<'_, H>,
    url: Option<String>,
    stage: &Stage,
    reach: TokenReach,
) -> Result<Option<Endpoint>, Failure> {
    let configured = run.host.gateway()?;
    let url = match (url.or_else(|| run.setting(&URL_VARIABLES)), &configured) {
        (Some(url), _) => web_address(&url, "the gateway's address")?,
        (None, Some(configured)) => configured.url.clone(),
        (None, None) => return Ok(None),
    };
    let own = configured.filter(|configured| configured.url.origin() == url.origin());
    let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
    let token = match (own, run.setting(&TOKEN_VARIABLES)) {
        _ if stage.has("token") => stage.name("token"),
        _ if let Some(token) = run.setting(&[crate::pipeline::TOKEN_FLAG_VARIABLE]) => Some(token),
        (Some(own), inherited) => own.token.or(inherited),
        (None, Some(_)) if reach == TokenReach::Loopback && !is_loopback => {
            return Err(Failure::permanent(
                "OPENCLAW_TOKEN is sent only to this machine; for another, pass --token, or name it under \
                 [gateway] in config.toml",
            ));
        }
        (None, inherited) => inherited,
    };
    Ok(Some(Endpoint { url: url.join("/tools/invoke").map_err(Failure::permanent)?, token }))
}

pub(super) fn web_address(text: &str, what: &str) -> Result<Url, Failure> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        Failure::permanent(format_args!("{what} must be a URL that starts with http:// or https://"))
    })
}
