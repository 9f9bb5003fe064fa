//! A `summarize` step. A model writes the words and names the items; links and dates are attached here.

mod draft;
mod question;
mod shown;

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use taskflow_connectors::models::extractive::Ranking;
use taskflow_connectors::models::{ModelError, ModelId, ModelList, Models};
use taskflow_core::{Briefing, Failure, Item, count};
use taskflow_lobster::machine::Outcome;
use taskflow_preflight::citations::Evidence;
use taskflow_preflight::provenance::{Dropped, verify};
use taskflow_session::Context;

use self::draft::Draft;
use self::question::Question;
use super::collect::Turnout;
use super::{Job, provenance};
use crate::memory;

const USUAL_POINTS: usize = 7;

/// Writes a briefing in which every point cites the items that it comes from.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default, expecting = "a mapping; write `summarize: {prompt: TEXT}`")]
pub(crate) struct Summarize {
    /// What the readers want to know.
    prompt: String,
    /// The model, or a list to try in order. With none named anywhere, the built-in summariser.
    model: ModelList,
    /// The briefing's heading. The workflow's name, if not given.
    title: Option<String>,
    /// The most points to make (7).
    max_points: Option<NonZeroUsize>,
}

/// What any summariser works from.
struct Material<'a> {
    prompt: &'a str,
    instruction: Option<&'a str>,
    most_points: usize,
    evidence: &'a Evidence,
    ranking: Ranking<'a>,
    context: Context,
}

pub(super) async fn perform(job: &Job) -> Result<Outcome, Failure> {
    let step: Summarize = job.params()?;
    let items = traceable_items(job)?;
    if items.is_empty() {
        return Ok(Outcome::NothingNew);
    }
    let (now, context) = (job.engine.clock.now(), memory::context(job).await?);
    let evidence = Evidence::new(items, now.to_zoned_datetime(memory::zone(job)));
    job.list("tampered", evidence.tampered());
    for url in evidence.tampered() {
        job.warn(format_args!("{url} holds instructions to a model, which were removed"));
    }
    let material = Material {
        prompt: &step.prompt,
        instruction: job.facts.instruction.as_deref(),
        most_points: step.max_points.map_or(USUAL_POINTS, usize::from),
        evidence: &evidence,
        ranking: Ranking::new(evidence.items(), &step.prompt),
        context,
    };

    let mut chain = job.engine.config.models.select(&step.model, &job.env)?;
    chain.extend(chain.is_empty().then(ModelId::extractive));
    let models = job.models();
    let draft = models.with_fallbacks(&chain, |model| material.draft(&models, model)).await?;
    record(job, &draft, &evidence, &models.bill());
    job.done(&Briefing {
        title: step.title.unwrap_or_else(|| heading(&job.facts.name)),
        created_at: now,
        points: draft.points,
        model: models.usage().model.unwrap_or_default(),
        failed_sources: Turnout::behind(job).failed,
    })
}

/// Screening is not left to a `provenance` step, since a workflow need not have one.
fn traceable_items(job: &Job) -> Result<Vec<Item>, Failure> {
    let (mut items, mut dropped) = (Vec::new(), Vec::new());
    for item in provenance::items(job)? {
        match verify(&item, job.engine.clock.now()) {
            Ok(item) => items.push(item),
            Err(reason) => dropped.push(Dropped::new(&item, reason)),
        }
    }
    provenance::report_untraceable(job, &dropped, !items.is_empty())?;
    Ok(items)
}

impl Material<'_> {
    async fn draft(&self, models: &Models<'_>, model: &ModelId) -> Result<Draft, ModelError> {
        if model.is_extractive() {
            return Draft::extracted(self);
        }
        let ask = |room| async move {
            let question = Question::within(room, self)?;
            let review = |answer| Draft::review(answer, self, &question.shown);
            models.reviewed(model, &question.conversation, Some(&question.schema), review).await
        };
        models.fitted(model, ask).await
    }
}

fn record(job: &Job, draft: &Draft, evidence: &Evidence, bill: &str) {
    job.list("droppedPoints", &draft.dropped);
    job.list("leftOut", &draft.left_out);
    for point in &draft.dropped {
        job.warn(format_args!("a point was dropped: {}", point.problems.join("; ")));
    }
    let all = count(evidence.items().len(), "item");
    let read = match draft.left_out.len() {
        0 => all,
        left_out => format!("the best {} of {all}", evidence.items().len() - left_out),
    };
    job.summary(format_args!("{} from {read}, {bill}", count(draft.points.len(), "point")));
}

/// `market-brief` as `Market brief`.
fn heading(name: &str) -> String {
    let mut letters = name.chars().map(|letter| if matches!(letter, '-' | '_') { ' ' } else { letter });
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
