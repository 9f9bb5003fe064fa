//! What tokens cost.

use serde::Deserialize;

use super::ModelId;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "dollars")]
    pub input: f64,
    #[serde(deserialize_with = "dollars")]
    pub output: f64,
}

fn dollars<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let amount = Some(f64::deserialize(deserializer)?).filter(|amount| *amount >= 0.0);
    amount.ok_or_else(|| serde::de::Error::custom("a price is zero or more"))
}

/// List prices, as in the `genai-prices` 0.4.2 data set. Models whose price depends on the
/// prompt's length or the date are left to the configuration.
const LISTED: &[(&str, &[&str], f64, f64)] = &[
    ("openai", &["gpt-4o"], 2.5, 10.0),
    ("openai", &["gpt-4o-2024-05-13"], 5.0, 15.0),
    ("openai", &["gpt-4o-mini"], 0.15, 0.6),
    ("openai", &["gpt-4.1"], 2.0, 8.0),
    ("openai", &["gpt-4.1-mini"], 0.4, 1.6),
    ("openai", &["gpt-4.1-nano"], 0.1, 0.4),
    ("openai", &["gpt-5", "gpt-5.1"], 1.25, 10.0),
    ("openai", &["gpt-5-mini"], 0.25, 2.0),
    ("openai", &["gpt-5-nano"], 0.05, 0.4),
    ("openai", &["gpt-5.2"], 1.75, 14.0),
    ("openai", &["gpt-5.4-mini"], 0.75, 4.5),
    ("openai", &["gpt-5.4-nano"], 0.2, 1.25),
    ("openai", &["o3-mini", "o4-mini"], 1.1, 4.4),
    ("anthropic", &["claude-haiku-4-5"], 1.0, 5.0),
    ("anthropic", &["claude-sonnet-5", "claude-sonnet-5-5", "claude-sonnet-5-6"], 2.0, 10.0),
    ("anthropic", &["claude-opus-4-5", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"], 5.0, 25.0),
    ("anthropic", &["claude-opus-5-5", "claude-opus-5-6"], 4.0, 20.0),
    ("gemini", &["gemini-2.5-flash-lite"], 0.1, 0.4),
    ("gemini", &["gemini-3.1-flash-lite"], 0.25, 1.5),
    ("gemini", &["gemini-3.5-flash"], 1.5, 9.0),
    ("gemini", &["gemini-3.5-flash-lite"], 0.3, 2.5),
];

impl Price {
    /// The list price of the model, or of the one that it is a dated snapshot of.
    pub(super) fn listed(model: &ModelId) -> Option<Self> {
        if model.provider() == "ollama" {
            return (!model.name().ends_with("cloud")).then_some(Self { input: 0.0, output: 0.0 });
        }
        let find = |name: &str| {
            let row = LISTED.iter().find(|row| row.0 == model.provider() && row.1.contains(&name));
            row.map(|&(_, _, input, output)| Self { input, output })
        };
        find(model.name()).or_else(|| {
            let (family, date) = model.name().rsplit_once("-20")?;
            date.chars().all(|c| c.is_ascii_digit() || c == '-').then(|| find(family))?
        })
    }

    #[expect(clippy::cast_precision_loss, reason = "token counts are far below 2^52")]
    pub(super) fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        (input_tokens as f64 * self.input + output_tokens as f64 * self.output) / 1e6
    }
}
