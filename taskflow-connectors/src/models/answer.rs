//! Gets a usable answer out of one model: constrained if it can be, checked, and repaired.

use std::fmt::Write;

use serde_json::Value;

use super::api::{Constraint, Ending, Reply};
use super::{Conversation, Fault, Message, ModelError, ModelId, Models, OutputSchema, estimate_tokens};

/// How often an answer is sent back with its faults.
const REPAIRS: usize = 2;
/// How often a question is made smaller.
const REFITS: usize = 3;
/// The first limit on an answer. It includes a model's reasoning.
const OUTPUT_TOKENS: u64 = 4096;
/// The limit for the one further try of an answer that was cut off.
const MOST_OUTPUT_TOKENS: u64 = 16_384;
/// No model in use has fewer tokens, so an answer that stops sooner had another reason.
const SMALLEST_CONTEXT: u64 = 2000;
const MAX_QUOTED_PROBLEMS: usize = 10;

/// What a check made of an answer that fits its schema.
#[derive(Debug)]
pub struct Review<T> {
    /// What could be used as it is, and a measure of how much that is.
    pub usable: Option<(T, usize)>,
    /// What the model should correct.
    pub problems: Vec<String>,
}

impl<T> Review<T> {
    pub fn accept(answer: T) -> Self {
        Self { usable: Some((answer, 1)), problems: Vec::new() }
    }

    pub fn reject(problems: Vec<String>) -> Self {
        Self { usable: None, problems }
    }
}

impl Models<'_> {
    /// The tokens that a question may have, leaving room for an answer and its repair.
    pub fn room_for_question(&self, model: &ModelId) -> u64 {
        self.context_tokens(model) - 2 * self.output_tokens(model)
    }

    /// Tells the attempt how many tokens a question may have, and repeats it with fewer if the
    /// model turns out to be smaller than was thought.
    pub async fn fitted<T, F>(&self, model: &ModelId, attempt: impl Fn(u64) -> F) -> Result<T, ModelError>
    where
        F: Future<Output = Result<T, ModelError>>,
    {
        for _ in 0..REFITS {
            match attempt(self.room_for_question(model)).await {
                Err(error) if error.is_too_long() => self.warn(format!("{model} was given less: {error}")),
                outcome => return outcome,
            }
        }
        attempt(self.room_for_question(model)).await
    }

    /// One turn of plain text.
    pub async fn text(&self, model: &ModelId, conversation: &Conversation) -> Result<String, ModelError> {
        let text = self.whole_answer(model, conversation, &mut Constraint::Text).await?;
        let text = Some(without_reasoning(&text)).filter(|text| !text.is_empty());
        text.map(str::to_owned).ok_or_else(|| Fault::Unusable.because("the answer was empty"))
    }

    /// JSON that fits the schema.
    pub async fn json(
        &self,
        model: &ModelId,
        conversation: &Conversation,
        schema: Option<&OutputSchema>,
    ) -> Result<Value, ModelError> {
        self.reviewed(model, conversation, schema, Review::accept).await
    }

    /// JSON that fits the schema and passes `review`, or else the most that was usable of any attempt.
    pub async fn reviewed<T>(
        &self,
        model: &ModelId,
        conversation: &Conversation,
        schema: Option<&OutputSchema>,
        review: impl Fn(Value) -> Review<T>,
    ) -> Result<T, ModelError> {
        let mut asked = asking_for_json(conversation, schema);
        let mut constraint = schema.map_or(Constraint::Asked, Constraint::Schema);
        let mut best: Option<(T, usize)> = None;
        let mut problems = Vec::new();
        for repairs_left in (0..=REPAIRS).rev() {
            let text = match self.whole_answer(model, &asked, &mut constraint).await {
                Ok(text) => text,
                Err(error) if best.is_none() => return Err(error),
                Err(error) => {
                    self.warn(format!("{model} could not repair its answer: {error}"));
                    break;
                }
            };
            let reviewed = parse(&text, schema).map_or_else(Review::reject, &review);
            problems = reviewed.problems;
            problems.truncate(MAX_QUOTED_PROBLEMS);
            match reviewed.usable {
                Some((answer, _)) if problems.is_empty() => return Ok(answer),
                usable => best = best.into_iter().chain(usable).max_by_key(|(_, worth)| *worth),
            }
            if repairs_left > 0 {
                self.warn(format!("{model} was asked to repair: {}", problems.join("; ")));
                asked.messages.truncate(conversation.messages.len());
                asked.messages.extend(repair_request(text, &problems));
            }
        }
        best.map(|(answer, _)| answer).ok_or_else(|| {
            Fault::Unusable
                .because(format_args!("no usable answer after {REPAIRS} repairs: {}", problems.join("; ")))
        })
    }

    /// An answer that ran to its end. A constraint that the provider refuses is loosened.
    async fn whole_answer(
        &self,
        model: &ModelId,
        conversation: &Conversation,
        constraint: &mut Constraint<'_>,
    ) -> Result<String, ModelError> {
        let mut limit = conversation.max_output_tokens.unwrap_or_else(|| self.output_tokens(model));
        let mut may_grow = conversation.max_output_tokens.is_none();
        loop {
            match (self.exchange(model, conversation, *constraint, limit).await, looser(*constraint)) {
                (Ok(Reply { ending: Ending::Complete, text, .. }), _) => return Ok(text),
                (Ok(Reply { ending: Ending::Refused(reason), .. }), _) => {
                    return Err(
                        Fault::Unusable.because(format_args!("the model refused to answer: {reason}"))
                    );
                }
                // Short of its limit, an answer is cut off by the end of the context.
                (Ok(Reply { ending: Ending::CutOff, tokens: Some((input, output)), .. }), _)
                    if output < limit - limit / 10 && input.saturating_add(output) >= SMALLEST_CONTEXT =>
                {
                    let full = input.saturating_add(output);
                    self.state().contexts.insert(model.clone(), full);
                    let fault = Fault::TooLong { context_tokens: Some(full) };
                    return Err(fault.because(format_args!("its context was full at {full} tokens")));
                }
                (Ok(Reply { ending: Ending::CutOff, tokens, .. }), _) => {
                    let input = tokens.map_or_else(|| conversation.estimated_tokens(), |(input, _)| input);
                    let room = self.context_tokens(model).saturating_sub(input).min(MOST_OUTPUT_TOKENS);
                    let cut = format!("the answer was cut off at {limit} tokens");
                    if !std::mem::take(&mut may_grow) || room <= limit {
                        return Err(Fault::Unusable.because(format_args!("{cut}; ask for a shorter one")));
                    }
                    self.warn(format!("{model} was given more room: {cut}"));
                    limit = room;
                }
                (Err(error), Some(looser)) if error.fault == Fault::Rejected => {
                    self.warn(format!("{model} was asked again with a looser constraint: {error}"));
                    *constraint = looser;
                }
                (Err(error), _) => return Err(error),
            }
        }
    }

    fn output_tokens(&self, model: &ModelId) -> u64 {
        OUTPUT_TOKENS.min(self.context_tokens(model) / 5)
    }
}

impl OutputSchema {
    /// The tokens that showing this schema adds to a question.
    pub fn estimated_tokens(&self) -> u64 {
        estimate_tokens(&asking_for_json(&Conversation::default(), Some(self)).instructions)
    }
}

fn looser(constraint: Constraint<'_>) -> Option<Constraint<'static>> {
    match constraint {
        Constraint::Schema(schema) if schema.wants_object() => Some(Constraint::Object),
        Constraint::Schema(_) | Constraint::Object => Some(Constraint::Asked),
        Constraint::Asked | Constraint::Text => None,
    }
}

/// The whole schema is always shown, since a native constraint carries only part of it.
fn asking_for_json(conversation: &Conversation, schema: Option<&OutputSchema>) -> Conversation {
    let mut asked = conversation.clone();
    asked.instructions.push_str("\n\nAnswer with one JSON value and nothing else.");
    if let Some(schema) = schema {
        let _ = write!(asked.instructions, " It must match this JSON Schema: {}", schema.source());
    }
    asked
}

fn repair_request(answer: String, problems: &[String]) -> [Message; 2] {
    let request = serde_json::json!({"task": "Give the whole answer again, corrected.", "errors": problems});
    // Providers refuse an empty turn.
    let answer = if answer.trim().is_empty() { "(nothing)".to_owned() } else { answer };
    [Message::Assistant(answer), Message::User(request.to_string())]
}

fn parse(text: &str, schema: Option<&OutputSchema>) -> Result<Value, Vec<String>> {
    let text = without_reasoning(text);
    let value = serde_json::from_str(text)
        .or_else(|error| fenced(text).map_or(Err(error), serde_json::from_str))
        .map_err(|error| vec![format!("the answer is not JSON: {error}")])?;
    let errors = schema.map(|schema| schema.errors(&value)).unwrap_or_default();
    if errors.is_empty() { Ok(value) } else { Err(errors) }
}

/// The inside of a Markdown code fence.
fn fenced(text: &str) -> Option<&str> {
    let (inside, _) = text.split_once("```")?.1.rsplit_once("```")?;
    Some(inside.strip_prefix("json").unwrap_or(inside))
}

/// Self-hosted reasoning models think aloud before they answer.
fn without_reasoning(text: &str) -> &str {
    let thought = text.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    thought.map_or(text, |(_, answer)| answer).trim()
}
