//! A `collect` step.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use taskflow_connectors::sources::{Cache, Collect, Collector, Harvest};
use taskflow_core::{Env, FailedSource, Failure, count};
use taskflow_lobster::expr::Stdin;
use taskflow_lobster::machine::{Note, Outcome, Work};

use super::Job;

/// How a step's sources fared, which its items alone do not tell.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Turnout {
    pub answered: usize,
    pub failed: Vec<FailedSource>,
}

pub(super) async fn perform(job: &Job) -> Result<Outcome, Failure> {
    let step: Collect = job.params()?;
    let Harvest { collected, answered } =
        collector(job, job.env.clone(), job.cwd.clone()).collect(&step).await?;
    let mut failed = collected.failed;
    for FailedSource { source, reason } in &mut failed {
        // Readers see these too.
        (*source, *reason) = (job.masker.mask(source), job.masker.mask(reason));
        job.degrade(format_args!("{source}: {reason}"));
    }
    job.list("failedSources", &failed);
    job.summary(format_args!("{} from {}", count(collected.items.len(), "item"), count(answered, "source")));
    job.note(Turnout::NOTE, &Turnout { answered, failed });
    job.done(&collected.items)
}

pub(super) fn collector(job: &Job, env: Env, dir: PathBuf) -> Collector {
    let mut collector = Collector::new(dir);
    collector.env = env;
    collector.clock = Arc::clone(&job.engine.clock);
    collector.browser = job.engine.config.browser.clone();
    collector.cache = Some(Cache { dir: job.engine.home.cache(), run: Some(job.facts.flow_id.clone()) });
    collector
}

impl Turnout {
    pub const NOTE: &str = "sources";

    /// That of the `collect` step which feeds this one or, if that cannot be told, of all the earlier ones.
    pub fn behind(job: &Job) -> Self {
        let notes = origin(&job.work).map_or(job.work.notes.as_slice(), std::slice::from_ref);
        let mut all = Self::default();
        for turnout in notes.iter().filter_map(|note| Self::deserialize(note.value.get(Self::NOTE)?).ok()) {
            all.answered += turnout.answered;
            all.failed.extend(turnout.failed);
        }
        all
    }
}

/// Follows `stdin` back from step to step, as far as a `collect`.
fn origin(work: &Work) -> Option<&Note> {
    let mut step = &work.step;
    while let Some(Stdin::Step(from)) = &step.stdin {
        // In a loop, the same step has left a note for each item.
        let is_its_note = |note: &&Note| {
            let place =
                note.step.strip_suffix(&from.step).filter(|place| place.is_empty() || place.ends_with('/'));
            note.value.get(Turnout::NOTE).is_some()
                && place.is_some_and(|place| work.path().starts_with(place))
        };
        if let Some(note) = work.notes.iter().rfind(is_its_note) {
            return Some(note);
        }
        let mut earlier = work.workflow().all_steps().filter(|other| other.span.start < step.span.start);
        step = earlier.find(|other| other.id == from.step)?;
    }
    None
}
