//! What model calls cost, for `cost_limit`.

use std::collections::HashMap;

use serde::Deserialize;
use taskflow_core::{Env, Spend};

use crate::js::JsonText;

const PRICING_VARIABLE: &str = "LOBSTER_LLM_PRICING_JSON";

/// Lobster's list, in US dollars for a million tokens in and out.
const LIST_PRICES: [(&str, f64, f64); 9] = [
    ("claude-haiku-3-5", 0.8, 4.0),
    ("claude-opus-4-20250514", 15.0, 75.0),
    ("claude-sonnet-4-5-20250514", 3.0, 15.0),
    ("gemini-1.5-flash", 0.075, 0.3),
    ("gemini-1.5-pro", 1.25, 5.0),
    ("gpt-3.5-turbo", 0.5, 1.5),
    ("gpt-4-turbo", 10.0, 30.0),
    ("gpt-4o", 2.5, 10.0),
    ("gpt-4o-mini", 0.15, 0.6),
];

/// The tokens that one call used.
#[derive(Debug, Clone, PartialEq)]
pub struct Usage {
    pub model: Option<String>,
    pub input_tokens: f64,
    pub output_tokens: f64,
}

impl Usage {
    /// The `usage` and `model` of a result item, in any provider's spelling.
    pub fn of(item: JsonText<'_>) -> Option<Self> {
        let usage = item.as_str().contains("\"usage\"").then(|| item.get("usage"))??;
        let tokens = |spellings: [&str; 3]| {
            let count = spellings.iter().find_map(|key| usage.get(key).filter(|count| !count.is_null()));
            let count = count.and_then(|count| count.as_str().trim_matches('"').parse::<f64>().ok());
            count.filter(|count| count.is_finite() && *count > 0.0).map_or(0.0, f64::floor)
        };
        usage.as_str().starts_with('{').then(|| Self {
            model: item.get("model").and_then(JsonText::as_string),
            input_tokens: tokens(["inputTokens", "input_tokens", "prompt_tokens"]),
            output_tokens: tokens(["outputTokens", "output_tokens", "completion_tokens"]),
        })
    }

    /// The price, by `LOBSTER_LLM_PRICING_JSON` and then by Lobster's list.
    pub fn price(&self, env: &Env) -> Spend {
        let model = self.model.as_deref().unwrap_or("(unnamed)");
        let listed = LIST_PRICES.iter().find(|(name, ..)| *name == model);
        let own = own_prices(env).and_then(|mut prices| prices.remove(model));
        match own.or(listed.map(|&(_, input, output)| Price { input, output })) {
            Some(price) => {
                let usd = (self.input_tokens * price.input + self.output_tokens * price.output) / 1e6;
                Spend { usd, unpriced: None }
            }
            None => Spend { usd: 0.0, unpriced: Some(model.into()) },
        }
    }
}

/// What a step's JSON output says that it spent: the usage of the value, or of each of its elements.
pub fn reported(json: &str, env: &Env) -> Spend {
    let json = json.contains("\"usage\"").then(|| JsonText::parse(json).ok()).flatten();
    let items = json.into_iter().flat_map(|json| json.elements().chain((!json.is_array()).then_some(json)));
    of_items(items, env)
}

/// The price of the items' usage. An answer that came from the cache is free.
pub(crate) fn of_items<'a>(items: impl Iterator<Item = JsonText<'a>>, env: &Env) -> Spend {
    let is_replayed = |item: JsonText| item.get("replayed").is_some_and(|flag| flag.as_str() == "true");
    let mut spend = Spend::default();
    for usage in items.filter_map(|item| Usage::of(item).filter(|_| !is_replayed(item))) {
        spend += usage.price(env);
    }
    spend
}

#[derive(Deserialize)]
struct Price {
    input: f64,
    output: f64,
}

/// As in Lobster, a malformed list is ignored. Its models then show up as unpriced.
fn own_prices(env: &Env) -> Option<HashMap<String, Price>> {
    let prices: HashMap<String, Price> = serde_json::from_str(&env.get(PRICING_VARIABLE)?).ok()?;
    prices.values().all(|price| price.input >= 0.0 && price.output >= 0.0).then_some(prices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_usage_is_priced() {
        let json = r#"[{"model":"gpt-4o","usage":{"prompt_tokens":1000000,"output_tokens":"100000"}},
            {"model":"local","usage":{"inputTokens":5}}, {"usage":7}, 3]"#;
        assert_eq!(reported(json, &Env::default()), Spend { usd: 3.5, unpriced: Some("local".into()) });
    }

    #[test]
    fn own_prices_win_unless_they_are_malformed() {
        let spent = |prices: &str| {
            let env = Env::from_iter([(PRICING_VARIABLE, prices)]);
            reported(r#"{"model":"gpt-4o","usage":{"inputTokens":2000000}}"#, &env)
        };
        assert_eq!(spent(r#"{"gpt-4o":{"input":1,"output":1}}"#), Spend { usd: 2.0, unpriced: None });
        assert_eq!(spent(r#"{"gpt-4o":{"input":-1,"output":1}}"#), Spend { usd: 5.0, unpriced: None });
    }
}
