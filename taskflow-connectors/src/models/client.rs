//! Chooses models, falls back between them, and keeps the account.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use taskflow_core::{Clock, Env, Failure, FailureKind};

use super::api::openclaw;
use super::config::Protocol;
use super::endpoint::Endpoint;
use super::{CannedModel, Conversation, Fault, ModelError, ModelId, ModelList, ModelsConfig, Price, Usage};
use crate::gateway::{Gateway, GatewayConfig};

/// Within what nearly every hosted model takes. A smaller model's refusal corrects it.
const ASSUMED_CONTEXT: u64 = 64_000;
/// Ollama reserves memory for all of the context that is asked for.
const OLLAMA_CONTEXT: u64 = 8192;

/// Does the model work of one step, and records what that used.
pub struct Models<'a> {
    pub(super) config: &'a ModelsConfig,
    gateway: &'a GatewayConfig,
    env: &'a Env,
    pub(super) clock: &'a dyn Clock,
    pub(super) earlier: Vec<Usage>,
    pub(super) usd_left: Option<f64>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub usage: Usage,
    /// Context sizes learnt from refusals.
    pub contexts: BTreeMap<ModelId, u64>,
}

pub(super) enum Route {
    Direct(Endpoint),
    Gateway(Gateway),
    Canned(CannedModel),
}

impl<'a> Models<'a> {
    /// Starts the warning that a fallback answered instead.
    pub const PASSED_OVER: &'static str = "passed over";

    pub fn new(
        config: &'a ModelsConfig,
        gateway: &'a GatewayConfig,
        env: &'a Env,
        clock: &'a dyn Clock,
    ) -> Self {
        Self { config, gateway, env, clock, earlier: Vec::new(), usd_left: None, state: Mutex::default() }
    }

    /// Counts what the run has used so far against its token and time budgets.
    pub fn after(self, earlier: Vec<Usage>) -> Self {
        Self { earlier, ..self }
    }

    /// Stops asking once this much is spent, and refuses a model whose price is unknown.
    pub fn spending_at_most(self, usd_left: Option<f64>) -> Self {
        Self { usd_left, ..self }
    }

    pub fn usage(&self) -> Usage {
        self.state().usage.clone()
    }

    /// Like [`ModelsConfig::select`], for work that cannot do without a model.
    pub fn select(&self, named: &ModelList) -> Result<Vec<ModelId>, Failure> {
        let chain = Some(self.config.select(named, self.env)?).filter(|chain| !chain.is_empty());
        chain.ok_or_else(|| {
            Failure::permanent(
                "no model is named; give one as PROVIDER/NAME in `model`, in TASKFLOW_MODEL, \
                 or as `default` under [models] in config.toml",
            )
        })
    }

    /// Checks that the provider answers and accepts the key, without buying a token.
    pub async fn probe(&self, model: &ModelId) -> Result<String, Failure> {
        if model.is_extractive() {
            return Ok("built in".to_owned());
        }
        match self.route(model)? {
            Route::Direct(endpoint) => Ok(endpoint.probe(model.name(), self.clock.now()).await?),
            Route::Canned(_) => Ok("canned".to_owned()),
            Route::Gateway(gateway) => {
                gateway.probe(openclaw::TOOL).await?;
                Ok("the gateway offers llm-task".to_owned())
            }
        }
    }

    /// One turn of plain text, from the first of the `named` or default models that answers.
    pub async fn turn(&self, named: &ModelList, conversation: &Conversation) -> Result<String, Failure> {
        self.with_fallbacks(&self.select(named)?, |model| self.text(model, conversation)).await
    }

    /// Makes the attempt with each model in turn, until one succeeds.
    pub async fn with_fallbacks<'m, T, F>(
        &self,
        chain: &'m [ModelId],
        attempt: impl Fn(&'m ModelId) -> F,
    ) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, ModelError>>,
    {
        let mut failures = Vec::new();
        for model in chain {
            match attempt(model).await {
                Ok(answer) => {
                    let usage = &mut self.state().usage;
                    usage
                        .warnings
                        .extend(failures.iter().map(|failure| format!("{} {failure}", Self::PASSED_OVER)));
                    usage.model = Some(model.to_string());
                    return Ok(answer);
                }
                Err(error) if error.fault == Fault::OverBudget => return Err(error.into()),
                Err(error) => failures.push(Failure::from(error).within(model)),
            }
        }
        // The most hopeful kind wins: one model that may recover makes a retry worth while.
        let occurs = |kind: &FailureKind| failures.iter().any(|failure| failure.kind == *kind);
        let kind = [FailureKind::Transient, FailureKind::Blocked].into_iter().find(occurs);
        let messages: Vec<_> = failures.iter().map(ToString::to_string).collect();
        Err(Failure::new(kind.unwrap_or(FailureKind::Permanent), messages.join("\n")))
    }

    /// The most tokens of one request and its answer, as far as is known by now.
    pub fn context_tokens(&self, model: &ModelId) -> u64 {
        let learnt = self.state().contexts.get(model).copied();
        let is_ollama = || self.route(model).is_ok_and(|route| route.speaks(Protocol::Ollama));
        let known = learnt.or(self.config.facts(model).context_tokens);
        known.unwrap_or_else(|| if is_ollama() { OLLAMA_CONTEXT } else { ASSUMED_CONTEXT })
    }

    /// Puts something that went wrong, and was overcome, on record once.
    pub fn warn(&self, warning: String) {
        let warnings = &mut self.state().usage.warnings;
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(super) fn price(&self, model: &ModelId) -> Option<Price> {
        self.config.facts(model).price.or_else(|| Price::listed(model))
    }

    pub(super) fn route(&self, model: &ModelId) -> Result<Route, ModelError> {
        if model.is_extractive() {
            Err(Fault::Setup.because("it only serves `summarize`; name a model as PROVIDER/NAME"))
        } else if let Some(canned) = &self.config.canned {
            Ok(Route::Canned(canned.clone()))
        } else if model.provider() == openclaw::PROVIDER {
            Ok(Route::Gateway(Gateway::find(self.gateway, self.env)?))
        } else {
            Endpoint::of(model.provider(), self.config, self.env).map(Route::Direct)
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Route {
    pub fn speaks(&self, protocol: Protocol) -> bool {
        matches!(self, Self::Direct(endpoint) if endpoint.protocol == protocol)
    }
}
