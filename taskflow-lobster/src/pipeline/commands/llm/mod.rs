//! `llm.invoke`: asks a model until its answer fits the schema, and remembers that answer.

mod memory;
mod provider;
mod request;

use taskflow_core::Failure;

use self::memory::Memory;
use self::provider::Provider;
pub(super) use self::provider::is_available;
pub(super) use self::request::Request;
use super::Yield;
use crate::cost::Usage;
use crate::json_schema::JsonSchema;
use crate::pipeline::Host;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

pub(super) async fn invoke<H: Host>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Yield {
    let prompt = stage.text("prompt").or_else(|| Some(stage.sentence()?.text().into()));
    let request = Request::new(run, stage, prompt.ok_or_else(|| stage.needs("a prompt"))?, items)?;
    Ok(vec![answer(run, stage, &request).await?])
}

pub(super) async fn answer<H: Host>(
    run: &Run<'_, H>,
    stage: &Stage,
    request: &Request,
) -> Result<Item, Failure> {
    let provider = Provider::choose(run, stage)?;
    let cache_key = request.cache_key(&provider.identity(run));
    let memory = Memory::new(run, stage, request.kind, &cache_key);
    if let Some(answer) = memory.recall().await? {
        return Ok(answer);
    }
    let compile = |schema: &Item| JsonSchema::new(&schema.value()?).map_err(Failure::permanent);
    let schema = request.schema.as_ref().map(compile).transpose()?;

    let (mut attempt, mut correction) = (1, None);
    loop {
        let result = provider.ask(run, request, correction).await?;
        if let Some(usage) = result.json().and_then(Usage::of) {
            run.host.spend(usage.price(run.env));
        }
        let problems = match &schema {
            Some(schema) => schema.problems(&result.at("output.data").value()?),
            None => Vec::new(),
        };
        if problems.is_empty() {
            let answer = describe(request, &result, &cache_key)
                .with("createdAt", format!("{:.3}", run.host.now()))
                .with("source", provider.source(request.kind))
                .with("cached", false)
                .with("attemptCount", attempt);
            memory.keep(&answer).await?;
            return Ok(answer);
        }
        if attempt > request.retries {
            let problems = problems.join("; ");
            return Err(Failure::permanent(format_args!(
                "the answer does not fit --output-schema: {problems}"
            )));
        }
        attempt += 1;
        correction = Some(object! {"attempt": attempt, "validationErrors": Item::from_iter(problems)});
    }
}

fn describe(request: &Request, result: &Item, cache_key: &str) -> Item {
    let field = |path| result.at(path).or(Item::null());
    let data = field("output.data");
    object! {
        "kind": request.kind,
        "runId": field("runId"),
        "prompt": field("prompt"),
        "model": field("model"),
        "schemaVersion": request.schema_version.as_str(),
        "status": field("status").or("completed"),
        "cacheKey": cache_key,
        "artifactHashes": &request.hashes,
        "output": object! {
            "format": field("output.format").or(if data.is_truthy() { "json" } else { "text" }),
            "text": field("output.text"),
            "data": data,
        },
        "usage": field("usage"),
        "metadata": field("metadata"),
        "warnings": field("warnings"),
        "diagnostics": field("diagnostics"),
    }
}
