mod accounting;
mod answers;
mod providers;

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::{Clock, Env, Failure, Sleep};
use taskflow_testkit::{Reply, Server};

use super::{Conversation, ModelList, Models, ModelsConfig, OutputSchema, Usage};
use crate::gateway::GatewayConfig;

/// Jumps to the end of each short wait. A deadline that is hours off never comes.
#[derive(Debug, Default)]
struct Hurried(Arc<Mutex<Timestamp>>);

impl Clock for Hurried {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }

    fn sleep_until(&self, deadline: Timestamp) -> Sleep {
        if self.now().duration_until(deadline).as_hours() > 0 {
            return Box::pin(std::future::pending());
        }
        let now = Arc::clone(&self.0);
        Box::pin(async move { *now.lock().unwrap() = deadline })
    }
}

/// Every provider, pointed at one scripted server.
struct Bench {
    server: Server,
    config: ModelsConfig,
    gateway: GatewayConfig,
    env: Env,
    clock: Hurried,
}

impl Bench {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        let server = Server::scripted(replies);
        let mut env = Env::from_iter([("TASKFLOW_MODEL", "")]);
        env.extend(["OPENAI_BASE_URL", "OPENROUTER_BASE_URL"].map(|name| (name, server.url("/v1/"))));
        env.extend(
            ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENCLAW_URL"]
                .map(|name| (name, server.url(""))),
        );
        env.extend(
            ["OPENAI", "ANTHROPIC", "GEMINI", "OLLAMA", "OPENROUTER"]
                .map(|name| (format!("{name}_API_KEY"), "sk-1")),
        );
        env.set("OLLAMA_HOST", server.address().to_string());
        let (config, gateway, clock) = Default::default();
        Self { server, config, gateway, env, clock }
    }

    fn configured(self, config: Value) -> Self {
        Self { config: serde_json::from_value(config).unwrap(), ..self }
    }

    fn models(&self) -> Models<'_> {
        Models::new(&self.config, &self.gateway, &self.env, &self.clock)
    }

    async fn ask(&self, chain: &str) -> (Result<Value, Failure>, Usage) {
        ask(&self.models(), chain).await
    }

    fn bodies(&self) -> Vec<Value> {
        self.server.requests().iter().map(taskflow_testkit::Request::json).collect()
    }
}

async fn ask(models: &Models<'_>, chain: &str) -> (Result<Value, Failure>, Usage) {
    let chain: ModelList = chain.parse().unwrap();
    let schema =
        json!({"type": "object", "required": ["n"], "properties": {"n": {"type": "integer", "minimum": 1}}});
    let (schema, question) = (OutputSchema::new(schema).unwrap(), Conversation::new("Count.", "How many?"));
    let answer = models.with_fallbacks(&chain.0, |model| models.json(model, &question, Some(&schema))).await;
    (answer, models.usage())
}

const GOOD: &str = r#"{"n": 3}"#;

fn says(text: &str) -> Reply {
    ends(text, "stop")
}

fn ends(text: &str, reason: &str) -> Reply {
    Reply::json(&json!({
        "choices": [{"message": {"content": text}, "finish_reason": reason}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }))
}

fn fails(status: u16, message: &str) -> Reply {
    Reply::status(status).json_body(&json!({"error": {"message": message}}))
}
