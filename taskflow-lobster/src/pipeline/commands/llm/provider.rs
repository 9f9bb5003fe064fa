//! Who answers `llm.invoke`, and how each is spoken to.

use taskflow_core::Failure;

use super::Request;
use crate::pipeline::commands::tools::{self, TokenReach};
use crate::pipeline::commands::{parse_reply, result_of};
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;
use crate::pipeline::{Endpoint, Host};

const PROVIDER_VARIABLE: &str = "LOBSTER_LLM_PROVIDER";
const PI_URL: &str = "LOBSTER_PI_LLM_ADAPTER_URL";
const HTTP_URL: &str = "LOBSTER_LLM_ADAPTER_URL";

pub(super) enum Provider {
    /// `http` or `pi`, which speak the same protocol.
    Adapter(&'static str, Endpoint),
    Gateway(Endpoint),
    /// The host's own models.
    Own,
}

/// Whether anything is set up to answer.
pub(in crate::pipeline::commands) fn is_available<H: Host>(run: &Run<'_, H>) -> Result<bool, Failure> {
    let named = run.setting(&[PROVIDER_VARIABLE, PI_URL, HTTP_URL]).or_else(|| run.host.default_model());
    Ok(named.is_some() || has_gateway(run)?)
}

fn has_gateway<H: Host>(run: &Run<'_, H>) -> Result<bool, Failure> {
    Ok(run.setting(&tools::URL_VARIABLES).is_some() || run.host.gateway()?.is_some())
}

impl Provider {
    pub fn choose<H: Host>(run: &Run<'_, H>, stage: &Stage) -> Result<Self, Failure> {
        let named = stage.name("provider").or_else(|| run.setting(&[PROVIDER_VARIABLE]));
        let name = match named.map(|name| name.to_lowercase()) {
            Some(name) => name,
            None if stage.command.name == "llm_task.invoke" => "openclaw".into(),
            None if run.setting(&[PI_URL]).is_some() => "pi".into(),
            None if run.setting(&[HTTP_URL]).is_some() && !has_gateway(run)? => "http".into(),
            None => "openclaw".into(),
        };
        match name.as_str() {
            "pi" => Self::adapter(run, stage, "pi", PI_URL),
            "http" => Self::adapter(run, stage, "http", HTTP_URL),
            "openclaw" => {
                Ok(tools::gateway(run, None, stage, TokenReach::Anywhere)?.map_or(Self::Own, Self::Gateway))
            }
            "taskflow" => Ok(Self::Own),
            _ => Err(Failure::permanent(format_args!(
                "`{name}` is not a provider; use openclaw, pi, http or taskflow"
            ))),
        }
    }

    fn adapter<H>(
        run: &Run<'_, H>,
        stage: &Stage,
        name: &'static str,
        variable: &str,
    ) -> Result<Self, Failure> {
        let mut url = tools::web_address(&run.setting(&[variable]).unwrap_or_default(), variable)?;
        if url.path() == "/" {
            url.set_path("/invoke");
        }
        let inherited = || run.setting(&[&variable.replace("_URL", "_TOKEN")]);
        let token = if stage.has("token") { stage.name("token") } else { inherited() };
        Ok(Self::Adapter(name, Endpoint { url, token }))
    }

    /// Its part in the cache key. Another default model must not be given this one's answers.
    pub fn identity<H: Host>(&self, run: &Run<'_, H>) -> String {
        match self {
            Self::Own => format!("taskflow:{}", run.host.default_model().unwrap_or_default()),
            _ => self.name().into(),
        }
    }

    /// The `source` of an answer of this `kind`.
    pub fn source(&self, kind: &str) -> &'static str {
        if kind == "llm_task.invoke" && !matches!(self, Self::Own) { "clawd" } else { self.name() }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Adapter(name, _) => name,
            Self::Gateway(_) => "openclaw",
            Self::Own => "taskflow",
        }
    }

    /// Gives what an adapter would: `{output, model?, usage?, …}`.
    pub async fn ask<H: Host>(
        &self,
        run: &Run<'_, H>,
        request: &Request,
        correction: Option<Item>,
    ) -> Result<Item, Failure> {
        let post = async |to, body: Item| {
            result_of(parse_reply(run.host.post(to, body.compact()).await?, self.name())?)
        };
        let result = match self {
            Self::Adapter(_, endpoint) => return checked(post(endpoint, request.payload(correction)).await?),
            Self::Gateway(endpoint) => {
                let args = request.task(request.schema.as_ref(), correction.as_ref());
                post(endpoint, object! {"tool": "llm-task", "action": "invoke", "args": args}).await?
            }
            Self::Own => {
                let args = request.task(None, correction.as_ref()).with("schema", request.schema.as_ref());
                run.host.ask_model(args.value()?).await?.into()
            }
        };
        let data = result.at("details.json");
        if data.is_absent() || result.get("isError").is_truthy() {
            return Err(Failure::permanent("the gateway's llm-task tool gave no answer"));
        }
        Ok(object! {
            "prompt": request.prompt.as_str(),
            "model": result.at("details.model").string().as_deref(),
            "output": object! {"format": "json", "text": data.compact(), "data": data},
        })
    }
}

/// An adapter's result, if each field that it has is of the right type.
fn checked(result: Item) -> Result<Item, Failure> {
    let wrong = |paths: &[&'static str], fits: fn(&Item) -> bool| {
        paths
            .iter()
            .copied()
            .find(|path| Some(result.at(path)).is_some_and(|it| !it.is_absent() && !fits(&it)))
    };
    let texts = ["runId", "model", "prompt", "status", "output.text", "output.format"];
    let problem = (!result.get("output").is_object())
        .then_some("output")
        .or_else(|| wrong(&texts, |field| field.string().is_some()))
        .or_else(|| wrong(&["usage", "metadata", "diagnostics"], Item::is_object))
        .or_else(|| wrong(&["usage.inputTokens", "usage.outputTokens"], |count| count.number().is_some()))
        .or_else(|| wrong(&["warnings"], Item::is_array));
    match problem {
        Some(path) => Err(Failure::permanent(format_args!("the adapter's reply has no proper `{path}`"))),
        None => Ok(result),
    }
}
