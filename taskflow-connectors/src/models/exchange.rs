//! One question and its reply: within the budgets, through passing faults, on the account.

use std::time::Duration;

use jiff::Timestamp;
use taskflow_core::Spend;

use super::api::{Constraint, Reply, Request, openclaw};
use super::client::Route;
use super::config::Protocol;
use super::{Conversation, Fault, ModelError, ModelId, Models, Usage, estimate_tokens};

const BACKOFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
/// A provider that asks for more is left to a fallback, or to a later attempt of the step.
const LONGEST_WAIT: Duration = Duration::from_mins(1);

impl Models<'_> {
    pub(super) async fn exchange(
        &self,
        model: &ModelId,
        conversation: &Conversation,
        constraint: Constraint<'_>,
        max_output_tokens: u64,
    ) -> Result<Reply, ModelError> {
        let route = self.route(model)?;
        let context_tokens = self.context_tokens(model);
        let mut backoff = BACKOFF.into_iter();
        loop {
            self.check_price(model, &route)?;
            let timeout = self.check_budgets(conversation)?.min(self.config.timeout.0);
            let request = Request {
                model: model.name(),
                conversation,
                constraint,
                max_output_tokens,
                context_tokens,
                timeout,
            };
            let error = match self.timed(send(&route, &request, self.clock.now())).await {
                Ok(reply) => {
                    self.charge(model, conversation, &reply);
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let wait = match error.fault {
                Fault::Unavailable { retry_after } => backoff.next().map(|own| retry_after.unwrap_or(own)),
                Fault::TooLong { context_tokens: told } => {
                    let sent = conversation.estimated_tokens().saturating_add(max_output_tokens);
                    let smaller = told.filter(|told| *told < context_tokens);
                    self.state()
                        .contexts
                        .insert(model.clone(), smaller.unwrap_or(sent.min(context_tokens) / 2));
                    None
                }
                _ => None,
            };
            let time_left = self.check_budgets(conversation)?;
            let Some(wait) = wait.filter(|wait| *wait <= LONGEST_WAIT.min(time_left)) else {
                return Err(error);
            };
            self.warn(format!("{model} was asked again: {error}"));
            self.timed(self.clock.sleep(wait)).await;
        }
    }

    fn check_price(&self, model: &ModelId, route: &Route) -> Result<(), ModelError> {
        let is_known = self.price(model).is_some()
            || route.speaks(Protocol::OpenRouter)
            || matches!(route, Route::Canned(_));
        if self.usd_left.is_none() || is_known {
            return Ok(());
        }
        Err(Fault::Setup.because(format_args!(
            "its price is unknown, so `cost_limit` cannot be kept; add `price = {{input = …, output = …}}` \
             (USD for a million tokens) under [models.about.\"{model}\"] in config.toml"
        )))
    }

    /// The time that is left, if the run can afford this question.
    fn check_budgets(&self, conversation: &Conversation) -> Result<Duration, ModelError> {
        let own = self.usage();
        let total = |part: fn(&Usage) -> u64| {
            self.earlier.iter().chain([&own]).map(part).fold(0, u64::saturating_add)
        };
        let (max_tokens, max_time) = (self.config.max_tokens_per_run, self.config.max_time_per_run);
        let (used, asked) = (total(Usage::tokens), conversation.estimated_tokens());
        let time_left = max_time.0.saturating_sub(Duration::from_millis(total(|usage| usage.elapsed_ms)));
        let over = if used.saturating_add(asked) > max_tokens {
            format!(
                "the run has used {used} tokens and needs about {asked} more, past its budget of {max_tokens}; \
                 raise models.max_tokens_per_run in config.toml"
            )
        } else if time_left.is_zero() {
            format!("the run has waited {max_time} for models; raise models.max_time_per_run in config.toml")
        } else if self.usd_left.is_some_and(|left| own.cost.usd > left) {
            "the run has spent its `cost_limit`; raise max_usd".to_owned()
        } else {
            return Ok(time_left);
        };
        Err(Fault::OverBudget.because(over))
    }

    async fn timed<T>(&self, waiting: impl Future<Output = T>) -> T {
        let start = self.clock.now();
        let outcome = waiting.await;
        let waited = self.clock.now().as_millisecond() - start.as_millisecond();
        self.state().usage.elapsed_ms += u64::try_from(waited).unwrap_or_default();
        outcome
    }

    fn charge(&self, model: &ModelId, conversation: &Conversation, reply: &Reply) {
        let counted = reply.tokens.filter(|tokens| *tokens != (0, 0));
        let (input, output) =
            counted.unwrap_or_else(|| (conversation.estimated_tokens(), estimate_tokens(&reply.text)));
        let usd = reply.usd.or_else(|| Some(self.price(model)?.of(input, output)));
        let usage = &mut self.state().usage;
        usage.model = Some(model.to_string());
        usage.requests += 1;
        usage.input_tokens = usage.input_tokens.saturating_add(input);
        usage.output_tokens = usage.output_tokens.saturating_add(output);
        usage.estimated |= counted.is_none();
        usage.cost +=
            Spend { usd: usd.unwrap_or_default(), unpriced: usd.is_none().then(|| model.to_string()) };
    }
}

async fn send(route: &Route, request: &Request<'_>, now: Timestamp) -> Result<Reply, ModelError> {
    // Older versions of Ollama cut a long prompt even when told not to.
    if route.speaks(Protocol::Ollama) && request.conversation.estimated_tokens() > request.context_tokens {
        return Err(Fault::TooLong { context_tokens: None }.because(format_args!(
            "the input is over {} tokens; raise the model's context_tokens under [models.about] in config.toml",
            request.context_tokens
        )));
    }
    match route {
        Route::Direct(endpoint) => endpoint.complete(request, now).await,
        Route::Gateway(gateway) => openclaw::complete(gateway.clone(), request).await,
        Route::Canned(model) => model.reply(request.conversation),
    }
}
