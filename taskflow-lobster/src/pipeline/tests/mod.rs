//! Pipelines on a host that only keeps a record. Lobster's own behaviour is pinned by the conformance cases.

mod data;
mod effects;
mod jq;
mod properties;

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use futures_util::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_core::{Env, Failure, Spend};

use super::jq::Query;
use super::{Context, Endpoint, Host, PipelineTemplate, Viewer};
use crate::expr::{Datum, Output, Scope, StepResult};
use crate::machine::Outcome;
use crate::shell::Invocation;

#[derive(Default)]
struct Fake {
    env: Env,
    scope: Scope,
    gateway: Option<Endpoint>,
    model: Option<String>,
    /// What processes and servers answer, in turn. After these, each says `null`.
    replies: Mutex<VecDeque<Result<String, Failure>>>,
    calls: Mutex<Vec<Value>>,
    files: Mutex<HashMap<PathBuf, String>>,
}

impl Fake {
    /// A host on which `$web.stdout` is `value`.
    fn with_value(value: &str) -> Self {
        let mut host = Self::default();
        host.scope.record("web", Output::Text(value.into()).into());
        host
    }

    fn replying(self, replies: impl IntoIterator<Item = Result<Value, Failure>>) -> Self {
        let replies = replies.into_iter().map(|reply| reply.map(|json| json.to_string()));
        Self { replies: Mutex::new(replies.collect()), ..self }
    }

    fn call(&self, call: Value) -> Result<String, Failure> {
        self.calls.lock().unwrap().push(call);
        self.replies.lock().unwrap().pop_front().unwrap_or_else(|| Ok("null".into()))
    }

    fn calls(&self) -> Vec<Value> {
        self.calls.lock().unwrap().clone()
    }

    fn context(&self, stdin: &Value) -> Context<'_, Self> {
        let (env, scope, stdin) = (&self.env, &self.scope, Datum::from(stdin));
        Context { host: self, env, scope, viewer: Viewer::Program, stdin, memo: None, response: None }
    }

    /// The items that a whole pipeline makes of `stdin`.
    fn items(&self, pipeline: &str, stdin: &Value) -> Result<Value, Failure> {
        match finish(&PipelineTemplate::command_line(pipeline)?, self.context(stdin))? {
            Outcome::Done(output) => {
                let text = StepResult::from(output).field("json").text(&self.scope)?;
                Ok(crate::js::parse(&self.scope.read(&text)?).unwrap())
            }
            paused => Err(Failure::permanent(format_args!("{paused:?}"))),
        }
    }
}

fn finish(pipeline: &PipelineTemplate, context: Context<'_, Fake>) -> Result<Outcome, Failure> {
    pipeline.run(context).now_or_never().unwrap()
}

impl Host for Fake {
    async fn run(&self, program: Invocation, stdin: String) -> Result<String, Failure> {
        self.call(json!({"argv": program.argv, "env": program.env, "stdin": stdin}))
    }

    async fn jq(&self, query: Query) -> Result<String, Failure> {
        query.answer().map_err(Failure::permanent)
    }

    async fn post(&self, to: &Endpoint, json: String) -> Result<String, Failure> {
        self.call(json!({"url": to.url, "token": to.token, "body": crate::js::parse(&json).unwrap()}))
    }

    async fn read(&self, path: &Path) -> Result<Option<String>, Failure> {
        Ok(self.files.lock().unwrap().get(path).cloned())
    }

    async fn replace(&self, path: &Path, text: String) -> Result<Option<String>, Failure> {
        Ok(self.files.lock().unwrap().insert(path.into(), text))
    }

    fn gateway(&self) -> Result<Option<Endpoint>, Failure> {
        Ok(self.gateway.clone())
    }

    fn default_model(&self) -> Option<String> {
        self.model.clone()
    }

    async fn ask_model(&self, args: Value) -> Result<Value, Failure> {
        Ok(json!({"details": {"json": crate::js::parse(&self.call(args)?).unwrap()}}))
    }

    async fn send_message(&self, place: &str, args: Value) -> Result<Value, Failure> {
        self.call(json!({"place": place, "args": args})).map(Value::from)
    }

    fn spend(&self, _: Spend) {}

    fn print(&self, _: String) {}

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }
}
