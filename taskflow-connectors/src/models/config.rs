//! The `[models]` section of the configuration.

use std::collections::BTreeMap;

use serde::Deserialize;
use taskflow_core::{Env, Failure, Period, SecretRef};
use url::Url;

use super::{CannedModel, ModelId, ModelList, Price};

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelsConfig {
    /// Used where neither the step nor `TASKFLOW_MODEL` names a model.
    pub default: ModelList,
    /// How long one request may take.
    pub timeout: Period,
    /// Input and output tokens that one run may use.
    pub max_tokens_per_run: u64,
    /// How long one run may wait for models.
    pub max_time_per_run: Period,
    /// Settings of the built-in providers, and further providers by name.
    pub providers: BTreeMap<String, ProviderConfig>,
    /// What taskflow cannot know of a model by itself.
    pub about: BTreeMap<ModelId, ModelFacts>,
    /// Answers in place of every provider.
    #[serde(skip)]
    pub canned: Option<CannedModel>,
}

impl Default for ModelsConfig {
    fn default() -> Self {
        Self {
            default: ModelList::default(),
            timeout: Period::seconds(5 * 60),
            max_tokens_per_run: 1_000_000,
            max_time_per_run: Period::seconds(30 * 60),
            providers: BTreeMap::new(),
            about: BTreeMap::new(),
            canned: None,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderConfig {
    /// The protocol of a provider that is not built in. OpenAI's, if not given.
    pub api: Option<Protocol>,
    pub base_url: Option<Url>,
    pub api_key: Option<SecretRef>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    OpenAi,
    Anthropic,
    Gemini,
    Ollama,
    OpenRouter,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFacts {
    pub price: Option<Price>,
    /// The most tokens of one request and its answer.
    pub context_tokens: Option<u64>,
}

impl ModelsConfig {
    /// The models to try: the step's, else those of `TASKFLOW_MODEL`, else the default. May be empty.
    pub fn select(&self, step: &ModelList, env: &Env) -> Result<Vec<ModelId>, Failure> {
        if !step.0.is_empty() {
            return Ok(step.0.clone());
        }
        let named =
            self.canned.as_ref().map(|canned| canned.name().into()).or_else(|| env.get("TASKFLOW_MODEL"));
        let listed = named.map_or_else(|| Ok(self.default.clone()), |text| text.parse());
        listed.map(|list| list.0).map_err(|error| Failure::permanent(error).within("TASKFLOW_MODEL"))
    }

    /// Every place that an API key may be read from, so that the values can be masked.
    pub fn secrets(&self) -> impl Iterator<Item = SecretRef> {
        let configured = self.providers.values().filter_map(|provider| provider.api_key.clone());
        configured.chain(super::endpoint::key_variables().map(|name| SecretRef::Env(name.to_owned())))
    }

    pub(super) fn facts(&self, model: &ModelId) -> ModelFacts {
        self.about.get(model).copied().unwrap_or_default()
    }
}
