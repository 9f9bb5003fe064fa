//! The checks that follow from a workflow's built-in steps.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use taskflow_connectors::channels::Recipients;
use taskflow_connectors::models::ModelList;
use taskflow_connectors::sources::{Collect, Collector, Target};
use taskflow_core::{Failure, OneOrMany, Period};
use taskflow_lobster::workflow::{Action, Added, OnError, Step};
use taskflow_preflight::checks::{Need, Probe};

use super::probes::{self, Surroundings};
use super::{entries, known};
use crate::definition::DIALECT;
use crate::perform::llm::Shape;
use crate::perform::{Job, collect};

/// Each request has its own, shorter limit. This leaves room for many sources to queue at one host.
const SOURCES_TIMEOUT: Period = Period::seconds(10 * 60);

pub(super) fn has_checks(step: &Step) -> bool {
    matches!(step.action, Action::Added(Added { key: "collect" | "summarize" | "llm" | "deliver", .. }))
}

pub(super) fn is_source(kind: &str) -> bool {
    Target::KINDS.contains(&kind)
}

pub(super) fn probes(job: &Job) -> Vec<Probe<'_>> {
    let mut probes = Vec::new();
    let mut may_find_new_files = false;
    for outer in &job.work.workflow().steps {
        let inner = outer.inner_steps().iter().map(|inner| vec![outer, inner]);
        for nest in [vec![outer]].into_iter().chain(inner) {
            let Some(planned) = Planned::of(job, &nest, may_find_new_files) else { continue };
            probes.extend(planned.probes());
            may_find_new_files |= matches!(
                planned.step.action,
                Action::Shell(_)
                    | Action::Pipeline(_)
                    | Action::Child(_)
                    | Action::Wait(_)
                    | Action::Input(_)
            );
        }
    }
    probes.extend(probes::failure_destinations(job).into_iter().map(|probe| probe.need(Need::Optional)));
    probes
}

/// A step that may run, as far as it is known beforehand.
struct Planned<'a> {
    job: &'a Job,
    step: &'a Step,
    /// `None` if its environment takes something from an earlier step.
    at: Option<Surroundings>,
    /// Whether the flow cannot succeed without it.
    is_vital: bool,
    may_find_new_files: bool,
}

impl<'a> Planned<'a> {
    /// `nest` is the step, after the loop or group that it is in. `None` if the args switch it off.
    fn of(job: &'a Job, nest: &[&'a Arc<Step>], may_find_new_files: bool) -> Option<Self> {
        let (mut is_vital, mut is_placed) = (true, true);
        for step in nest {
            if let Some(when) = &step.when {
                if when.steps().next().is_none() && !when.holds(&job.work.scope).unwrap_or(true) {
                    return None;
                }
                is_vital &= when.steps().all(|decided| decided.path == ["approved"]);
            }
            let has_rivals = matches!(&step.action, Action::Parallel(group) if group.first_success_wins);
            is_vital &= step.on_error == OnError::Stop && !has_rivals;
            is_placed &= step.place.env.values().all(|value| known(job, &value.source().into()).is_some());
        }
        let at = job.work.surroundings_of(nest).ok().filter(|_| is_placed).map(Arc::new);
        Some(Self { job, step: nest.last()?, at, is_vital, may_find_new_files })
    }

    fn probes(&self) -> Vec<Probe<'a>> {
        let Some(at) = &self.at else { return Vec::new() };
        let mut probes = Vec::new();
        if let Action::Added(added) = &self.step.action {
            let body = &added.body.0;
            probes.extend(self.settings(added));
            probes.extend(match added.key {
                "collect" => self.sources(at, body),
                "summarize" | "llm" => self.models(at, added).into_iter().chain(self.schema(body)).collect(),
                "deliver" => self.destinations(at, "deliver", body),
                _ => Vec::new(),
            });
        }
        let gate = match (&self.step.approval, &self.step.action) {
            (Some(approval), _) => approval.options.added.as_slice(),
            (_, Action::Input(input)) => input.options.added.as_slice(),
            _ => &[],
        };
        // A gate can be answered without its notice.
        let notices = gate.iter().flat_map(|notify| self.destinations(at, notify.key, &notify.body.0));
        probes.extend(notices.map(|probe| probe.need(Need::Optional)));
        if self.is_vital {
            probes
        } else {
            probes.into_iter().map(|probe| probe.need(Need::Optional)).collect()
        }
    }

    /// A passed arg can make a step invalid that was valid with the defaults.
    fn settings(&self, added: &Added) -> Option<Probe<'a>> {
        let key = DIALECT.actions.iter().find(|key| key.name == added.key)?;
        let problem = (key.check)(&known(self.job, &added.body.0)?).err()?;
        let failure = Failure::permanent(format_args!("{problem}; check the args that it uses"));
        Some(Probe::known("step", &self.step.id, Err(failure)))
    }

    fn sources(&self, at: &Surroundings, body: &Value) -> Vec<Probe<'a>> {
        let known: Vec<Collect> = entries(body).iter().filter_map(|entry| self.read(entry)).collect();
        let is_whole = known.len() == entries(body).len();
        let step = Arc::new(Collect(OneOrMany(known.into_iter().flat_map(|known| known.0.0).collect())));
        let targets = step.targets();
        // A source that cannot be asked yet may be the one that answers.
        let may_gain_one = !is_whole || self.may_find_new_files && targets.iter().any(Target::is_local);
        let need = if may_gain_one { Need::Optional } else { Need::OneOf(self.step.id.clone()) };

        let collector = Arc::new(collect::collector(self.job, at.0.clone(), at.1.clone()));
        let probe = |(index, target): (usize, &Target)| {
            let parts = (Arc::clone(&collector), Arc::clone(&step));
            let ask = move |(collector, step): (Arc<Collector>, Arc<Collect>)| async move {
                let target = step.targets()[index];
                collector.probe(target).await
            };
            Probe::about(target.kind(), target.name(), parts, ask).need(need.clone()).timeout(SOURCES_TIMEOUT)
        };
        let mut probes: Vec<_> = targets.iter().enumerate().map(probe).collect();
        if targets.iter().any(Target::needs_browser) {
            let is_only_way = is_whole && targets.iter().all(Target::needs_browser);
            let need = if is_only_way { Need::Required } else { Need::Optional };
            probes.push(probes::managed_browser(self.job).need(need));
        }
        probes
    }

    fn models(&self, at: &Surroundings, added: &Added) -> Vec<Probe<'a>> {
        let Some(named) = self.read::<ModelList>(&added.body.0["model"]).filter(|_| added.body.0.is_object())
        else {
            return Vec::new();
        };
        let chain = match added.key {
            "summarize" => self.job.engine.config.models.select(&named, &at.0),
            _ => self.job.engine.models(&at.0).select(&named),
        };
        let probe = |model| probes::model(self.job, at, model).need(Need::OneOf(self.step.id.clone()));
        match chain {
            Ok(chain) => chain.into_iter().map(probe).collect(),
            Err(failure) => vec![Probe::known("step", &self.step.id, Err(failure))],
        }
    }

    fn schema(&self, body: &Value) -> Option<Probe<'a>> {
        let path = body["schema"].as_str().filter(|_| !self.may_find_new_files)?;
        let failure = self.read::<Shape>(&body["schema"])?.load(self.job.work.folder()).err()?;
        Some(Probe::known("schema", path, Err(failure)))
    }

    fn destinations(&self, at: &Surroundings, kind: &'static str, body: &Value) -> Vec<Probe<'a>> {
        let known: Vec<Recipients> = entries(body).iter().filter_map(|entry| self.read(entry)).collect();
        known
            .iter()
            .flat_map(Recipients::destinations)
            .map(|to| probes::destination(self.job, kind, at, to))
            .collect()
    }

    /// `None` if it is not known yet, or is invalid, which [`Self::settings`] reports.
    fn read<T: DeserializeOwned>(&self, written: &Value) -> Option<T> {
        serde_json::from_value(known(self.job, written)?).ok()
    }
}
