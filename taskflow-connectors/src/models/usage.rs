//! What a piece of work used, for its task and for the run's budgets.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use taskflow_core::Spend;

/// Every request counts, whether or not its answer was used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    /// The model that answered last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub requests: u32,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// A provider reported no token counts, so they were guessed from the text.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimated: bool,
    pub cost: Spend,
    /// Time spent waiting for models.
    pub elapsed_ms: u64,
    /// What went wrong on the way: retries, repairs, refused constraints, fallbacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, later: Self) {
        self.model = later.model.or(self.model.take());
        self.requests += later.requests;
        self.input_tokens = self.input_tokens.saturating_add(later.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(later.output_tokens);
        self.estimated |= later.estimated;
        self.cost += later.cost;
        self.elapsed_ms += later.elapsed_ms;
        self.warnings.extend(later.warnings);
    }
}
