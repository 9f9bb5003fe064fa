//! What is asked of a model, from the stage's flags and the variables that give them defaults.

use taskflow_core::{Failure, digest};

use crate::js;
use crate::pipeline::item::{Item, object};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

/// Lobster's, so that each program finds what the other has cached.
const CACHE_KEY_VERSION: usize = 2;

pub(in crate::pipeline::commands) struct Request {
    /// The command's name, which is also its answer's `kind`.
    pub kind: &'static str,
    pub prompt: String,
    pub model: Option<String>,
    pub artifacts: Item,
    pub hashes: Item,
    pub metadata: Option<Item>,
    pub schema: Option<Item>,
    pub schema_version: String,
    pub max_tokens: Option<f64>,
    pub temperature: Option<f64>,
    /// Further tries for an answer that does not fit the schema.
    pub retries: usize,
}

impl Request {
    pub fn new<H>(run: &Run<'_, H>, stage: &Stage, prompt: String, items: &[Item]) -> Result<Self, Failure> {
        let more = stage.json("artifacts-json")?.unwrap_or_else(|| Item::array(&[]));
        if !more.is_array() {
            return Err(Failure::permanent("--artifacts-json must be a JSON array"));
        }
        let artifacts: Vec<_> = items.iter().cloned().chain(more.elements()).map(artifact).collect();
        let setting = |flag, variable| stage.name(flag).or_else(|| default(run, variable));
        let number = |flag| stage.number(flag).filter(|number| number.is_finite());
        let retries =
            setting("max-validation-retries", "VALIDATION_RETRIES").and_then(|n| js::parse_number(&n));
        let retries = retries.filter(|retries| retries.is_finite()).map_or(1, js::whole);
        Ok(Self {
            kind: stage.command.name,
            prompt,
            model: setting("model", "MODEL"),
            hashes: artifacts.iter().map(|artifact| digest(artifact.canonical())).collect(),
            artifacts: Item::array(&artifacts),
            metadata: stage.object("metadata-json")?,
            schema: stage.object("output-schema")?,
            schema_version: setting("schema-version", "SCHEMA_VERSION").unwrap_or_else(|| "v1".into()),
            max_tokens: number("max-output-tokens"),
            temperature: number("temperature"),
            retries,
        })
    }

    pub(super) fn cache_key(&self, provider: &str) -> String {
        let identity = object! {
            "cacheKeyVersion": CACHE_KEY_VERSION,
            "provider": provider,
            "prompt": self.prompt.as_str(),
            "model": self.model.clone().unwrap_or_else(|| format!("{provider}-default")),
            "schemaVersion": self.schema_version.as_str(),
            "artifactHashes": &self.hashes,
            "outputSchema": Item::from(self.schema.as_ref()).or(Item::null()),
            "temperature": Item::from(self.temperature).or(Item::null()),
            "maxOutputTokens": Item::from(self.max_tokens).or(Item::null()),
        };
        digest(identity.canonical())
    }

    /// The body for an `http` or `pi` adapter.
    pub(super) fn payload(&self, correction: Option<Item>) -> Item {
        object! {
            "prompt": self.prompt.as_str(),
            "model": self.model.as_deref(),
            "artifacts": &self.artifacts,
            "artifactHashes": &self.hashes,
            "metadata": self.metadata.as_ref(),
            "outputSchema": self.schema.as_ref(),
            "schemaVersion": self.schema_version.as_str(),
            "maxOutputTokens": self.max_tokens,
            "temperature": self.temperature,
            "retryContext": correction,
        }
    }

    /// The `args` of the `llm-task` tool, whose model sees only what the prompt says.
    pub(super) fn task(&self, schema: Option<&Item>, correction: Option<&Item>) -> Item {
        let additions = [
            ("Return JSON matching this JSON Schema", schema),
            ("Correct the previous validation failure", correction),
        ];
        let mut prompt = self.prompt.clone();
        prompt.extend(
            additions.iter().filter_map(|&(lead, json)| Some(format!("\n\n{lead}: {}", json?.compact()))),
        );
        object! {
            "prompt": prompt,
            "input": &self.artifacts,
            "model": self.model.as_deref(),
            "temperature": self.temperature,
            "maxTokens": self.max_tokens,
        }
    }
}

/// A flag's default, under its present name or its older one.
pub(super) fn default<H>(run: &Run<'_, H>, variable: &str) -> Option<String> {
    run.setting(&[&format!("LOBSTER_LLM_{variable}"), &format!("LLM_TASK_{variable}")])
}

fn artifact(item: Item) -> Item {
    if item.is_object() {
        item
    } else if item.is_array() || item.is_nothing() {
        object! {"kind": "json", "data": item}
    } else {
        object! {"kind": "text", "text": &*item.to_js_string()}
    }
}
