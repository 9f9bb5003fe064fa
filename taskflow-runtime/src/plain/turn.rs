//! One question to a model.

use serde_json::json;
use taskflow_connectors::models::{Conversation, ModelList, Models};
use taskflow_core::{Failure, FailureKind};
use taskflow_session::Context;

use super::Turn;
use super::attempt::{Attempt, Outcome};
use crate::{Engine, memory};

pub(super) async fn run(attempt: &Attempt, turn: &Turn) -> Outcome {
    let engine = &attempt.engine;
    let models = engine.models(&engine.env);
    let answer = attempt.within_limits(ask(engine, &models, turn)).await;
    // No person will unblock a task, and its outcome is known.
    let answer = answer.map_err(|failure| match failure.kind {
        FailureKind::Blocked => Failure::permanent(failure),
        _ => failure,
    });
    Outcome::of(answer).with("usage", json!(models.usage()))
}

async fn ask(engine: &Engine, models: &Models<'_>, turn: &Turn) -> Result<String, Failure> {
    let named = turn.models.iter().map(|model| model.parse()).collect::<Result<_, _>>();
    let named = ModelList(named.map_err(Failure::permanent)?);
    let (session, zone) = (turn.session.clone(), memory::zone_named(turn.zone.as_deref()));
    let context = engine.store.read(move |tx| Context::load(tx, &session, &[], &zone)).await;
    let instructions = format!(
        "You are doing a task unattended, so nobody can answer a question. Reply with the result only.\n\
         The date, and what earlier runs left for this one:\n{}",
        json!(context.map_err(Failure::transient)?)
    );
    let answer = models.turn(&named, &Conversation::new(instructions, &turn.message)).await?;
    Ok(format!("{}\n", answer.trim_end()))
}
