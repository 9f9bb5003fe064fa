//! Language models behind one interface, and a summariser that needs none.
//!
//! ```no_run
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! use serde_json::json;
//! use taskflow_connectors::gateway::GatewayConfig;
//! use taskflow_connectors::models::{Conversation, ModelList, Models, ModelsConfig, OutputSchema};
//! use taskflow_core::{Env, SystemClock};
//!
//! let (config, gateway, env) = (ModelsConfig::default(), GatewayConfig::default(), Env::default());
//! let models = Models::new(&config, &gateway, &env, &SystemClock);
//! let chain = models.select(&"openai/gpt-5-mini, ollama/llama3.2".parse::<ModelList>()?)?;
//! let schema = OutputSchema::new(json!({"type": "object", "properties": {"city": {"type": "string"}}}))?;
//! let question = Conversation::new("Be brief.", "Where is the ECB?");
//! let answer = models.with_fallbacks(&chain, |model| models.json(model, &question, Some(&schema))).await?;
//! println!("{answer} for ${}", models.usage().cost.usd);
//! # Ok(()) }
//! ```

mod answer;
mod api;
mod canned;
mod client;
mod config;
mod conversation;
mod endpoint;
mod error;
mod exchange;
pub mod extractive;
mod id;
mod prices;
mod schema;
mod task;
mod usage;

pub use answer::Review;
pub use canned::{CannedModel, Responder};
pub use client::Models;
pub use config::{ModelFacts, ModelsConfig, Protocol, ProviderConfig};
pub use conversation::{BYTES_PER_TOKEN, Conversation, Message, estimate_tokens};
pub use endpoint::url_variables;
pub use error::{Fault, ModelError};
pub use id::{ModelId, ModelIdError, ModelList};
pub use prices::Price;
pub use schema::{OutputSchema, SchemaError};
pub use task::LlmTask;
pub use usage::Usage;

#[cfg(test)]
mod tests;
