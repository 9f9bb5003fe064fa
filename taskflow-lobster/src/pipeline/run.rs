//! Runs a pipeline's stages in turn, and turns what is left into a step's result.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_core::{Env, Failure, FailureKind, Text};

use super::catalog::Effect;
use super::commands::{self, Produce};
use super::item::{Item, joined_strings};
use super::{Host, PipelineTemplate, Viewer};
use crate::cost;
use crate::expr::{Datum, EvalError, Items, Output, Scope};
use crate::js::JsonText;
use crate::machine::{Outcome, Question};

/// What one run of a pipeline works with.
pub struct Context<'a, H> {
    pub host: &'a H,
    pub env: &'a Env,
    /// It needs blobs if the items can be large.
    pub scope: &'a Scope,
    pub viewer: Viewer,
    pub stdin: Datum,
    /// From the [`Outcome::Ask`] that this continues.
    pub memo: Option<Value>,
    /// The answer to that, if it asked for input.
    pub response: Option<Value>,
}

/// A pipeline under way.
pub(super) struct Run<'a, H> {
    pub host: &'a H,
    pub env: &'a Env,
    pub scope: &'a Scope,
    pub viewer: Viewer,
    /// Whether it is the whole run, and not a step.
    pub alone: bool,
    pub progress: Progress,
}

/// What outlasts a pause, besides the items.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// Counted from 0.
    pub stage: usize,
    /// What `json` and `table` have written, if either has run.
    pub rendered: Option<String>,
    /// Whether a stage has changed something that a second try would change again.
    changed: bool,
    /// Whether something may have been sent, so that there must be no second try.
    pub dispatched: bool,
}

#[derive(Serialize, Deserialize)]
struct Memo {
    progress: Progress,
    items: Datum,
}

impl PipelineTemplate {
    /// Gives [`Outcome::Done`], or [`Outcome::Ask`] at a gate.
    pub async fn run<H: Host>(&self, context: Context<'_, H>) -> Result<Outcome, Failure> {
        let Context { host, env, scope, viewer, stdin, memo, response } = context;
        let stages = self.stages(scope)?;
        let Memo { progress, items } = match memo {
            Some(memo) => serde_json::from_value(memo).map_err(Failure::fatal)?,
            None => Memo { progress: Progress::default(), items: stdin },
        };
        let mut items = response.map_or_else(|| items_of(&items, scope), |answer| Ok(vec![answer.into()]))?;
        let mut run = Run { host, env, scope, viewer, alone: self.alone, progress };
        while let Some(stage) = stages.get(run.progress.stage) {
            let produce = commands::run(&mut run, stage, items).await;
            run.progress.changed |= matches!(stage.command.effect, Effect::Changes(_));
            run.progress.stage += 1;
            match produce.map_err(|failure| run.judge(failure).within(stage.command.name))? {
                Produce::Items(next) => items = next,
                Produce::Pause { question, items } => return run.pause(question, items),
            }
        }
        // Usage that came on stdin has been counted, and `llm.invoke` counts its own.
        if run.progress.changed && !stages.iter().any(|stage| stage.command.name.starts_with("llm")) {
            host.spend(cost::of_items(items.iter().filter_map(Item::json), env));
        }
        Ok(Outcome::Done(run.output(&items)?))
    }
}

fn items_of(datum: &Datum, scope: &Scope) -> Result<Vec<Item>, EvalError> {
    Ok(match datum.items(scope)? {
        Items::None => Vec::new(),
        Items::String(text) => vec![text.as_ref().into()],
        Items::Json(json) if json.trim() == "null" => Vec::new(),
        Items::Json(json) => Item::parse_all(json.into_owned())?,
    })
}

impl<H> Run<'_, H> {
    /// The first of these variables that is not blank.
    pub fn setting(&self, names: &[&str]) -> Option<String> {
        let values = names.iter().filter_map(|name| self.env.get(name));
        values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
    }

    /// The array of `items`, in any layout, stored if it is large.
    pub fn keep_all(&self, items: &[Item]) -> Result<Text, EvalError> {
        self.scope.collect(|mut out| {
            out.write_all(b"[")?;
            for (at, item) in items.iter().enumerate() {
                out.write_all(if at == 0 { b"" } else { b"," })?;
                item.write(&mut out)?;
            }
            Ok(out.write_all(b"]")?)
        })
    }

    /// `value` as compact JSON, stored if it is large.
    fn keep(&self, value: &(impl Serialize + ?Sized)) -> Result<Text, EvalError> {
        self.scope.collect(|out| {
            // Serialising makes many small writes, each of which would otherwise be a virtual call.
            let mut out = std::io::BufWriter::new(out);
            serde_json::to_writer(&mut out, value)?;
            Ok(std::io::Write::flush(&mut out)?)
        })
    }

    fn keep_text(&self, text: &str) -> Result<Text, EvalError> {
        self.scope.collect(|out| Ok(out.write_all(text.as_bytes())?))
    }

    /// Another try starts again from the first stage, so what has been done limits who may make one.
    fn judge(&self, failure: Failure) -> Failure {
        let kind = match failure.kind {
            FailureKind::Fatal => FailureKind::Fatal,
            _ if self.progress.dispatched => FailureKind::Dispatched,
            FailureKind::Transient if !self.progress.changed => FailureKind::Transient,
            _ => FailureKind::Permanent,
        };
        Failure { kind, ..failure }
    }

    fn pause(self, question: Box<Question>, items: Datum) -> Result<Outcome, Failure> {
        let memo = Memo { progress: self.progress, items: items.clone() };
        Ok(Outcome::Ask {
            question,
            content: items,
            memo: serde_json::to_value(memo).map_err(Failure::fatal)?,
        })
    }

    fn output(&self, items: &[Item]) -> Result<Output, EvalError> {
        let (stdout, json) = match (&self.progress.rendered, items) {
            (Some(_), _) if self.alone => return Ok(Output::Nothing),
            (None, _) if self.alone => return Ok(Output::Json(self.keep_all(items)?)),
            (Some(text), []) if JsonText::parse(text).is_ok() => {
                return Ok(Output::Json(self.keep_text(text)?));
            }
            (text, []) => return Ok(Output::Text(self.keep_text(text.as_deref().unwrap_or_default())?)),
            (None, [only]) if only.is_absent() => return Ok(Output::Text(Text::default())),
            (None, [only]) if only.is_nothing() => (Some(String::new()), self.keep(only)?),
            (text, [only]) => (text.clone().or_else(|| joined_strings(items)), self.keep(only)?),
            (text, _) => (text.clone().or_else(|| joined_strings(items)), self.keep(items)?),
        };
        Ok(match stdout {
            Some(stdout) => Output::Both { stdout: self.keep_text(&stdout)?, json },
            None => Output::Json(json),
        })
    }
}
