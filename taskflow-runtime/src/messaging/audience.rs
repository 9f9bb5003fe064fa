//! Who hears from a flow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use taskflow_connectors::channels::{Content, Destination, Message, Recipient, Recipients};
use taskflow_cron::ScheduleSpec;
use taskflow_delivery::Heartbeat;
use taskflow_delivery::alerts::Watch;
use taskflow_lobster::expr::{Scope, ValueTemplate};
use taskflow_lobster::machine::Start;
use taskflow_lobster::workflow::{Action, Step};

use crate::{Definition, Engine, Error, Facts};

/// Stands for the readers of a workflow that names none before it runs, such as one that only prints its result.
pub(super) const OUTPUT: &str = "output";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Audience {
    /// What fails and recovers, from run to run: the workflow's file, or its job.
    pub subject: String,
    pub on_failure: Vec<Recipient>,
    pub heartbeat: Option<Heartbeat>,
    /// The destinations of its `deliver` steps, as a session knows them.
    pub readers: Vec<String>,
    /// Whether it has a `deliver` step.
    pub delivers: bool,
    /// The IANA zone that messages are dated in, if it is not this machine's.
    pub zone: Option<String>,
    /// Nobody waits for a scheduled run, so its deliveries are tried for longer.
    pub scheduled: bool,
    /// Where the relative paths of destinations start.
    pub folder: PathBuf,
    /// The flow that began this run. A retry keeps it, so as not to send what that flow has sent.
    pub first_flow: String,
}

impl Audience {
    /// The destinations among the readers.
    pub fn named_readers(&self) -> impl Iterator<Item = &String> {
        self.readers.iter().filter(|reader| *reader != OUTPUT)
    }

    pub(crate) fn of(definition: &Definition, start: &Start, flow_id: &str) -> Result<Self, Error> {
        let file = &definition.source.path;
        let on_failure: Recipients = definition.setting("on_failure", &start.args)?.unwrap_or_default();
        let steps = &definition.workflow.steps;
        Ok(Self {
            subject: format!("workflow:{}", file.display()),
            on_failure: on_failure.anchored(folder_of(file)),
            heartbeat: definition.setting("heartbeat", &start.args)?,
            readers: readers(steps, &Scope::new(start.args.clone())),
            delivers: !deliveries(steps, &|_| true).is_empty(),
            zone: definition.setting("schedule", &start.args)?.and_then(|schedule: ScheduleSpec| schedule.tz),
            scheduled: false,
            folder: start.cwd.clone(),
            first_flow: flow_id.to_owned(),
        })
    }

    pub(crate) fn add_reader(&mut self, destination: &Destination) {
        self.readers.retain(|reader| reader != OUTPUT);
        self.readers.push(destination.to_string());
    }
}

impl Facts {
    /// Who hears of this flow's trouble.
    pub fn watch(&self, engine: &Engine) -> Watch {
        let Audience { subject, on_failure, folder, .. } = &self.audience;
        engine.watch(subject, &self.name, on_failure.clone(), folder)
    }

    /// A message from this flow.
    pub(crate) fn message(&self, content: Content, at: Timestamp) -> Message {
        Message { zone: self.audience.zone.clone(), ..Message::new(&self.name, at, content) }
    }
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The `deliver` steps among `steps`, and inside them, that `keep` lets through.
fn deliveries<'a>(steps: &'a [Arc<Step>], keep: &impl Fn(&Step) -> bool) -> Vec<&'a ValueTemplate> {
    let of_step = |step: &'a Arc<Step>| match &step.action {
        Action::Added(added) if added.key == "deliver" => vec![&added.body],
        _ => deliveries(step.inner_steps(), keep),
    };
    steps.iter().filter(|step| keep(step)).flat_map(of_step).collect()
}

/// Leaves out a destination that depends on a step's output, and one that only some runs reach unless it is the
/// only `deliver` step's.
fn readers(steps: &[Arc<Step>], scope: &Scope) -> Vec<String> {
    let is_alone = deliveries(steps, &|_| true).len() == 1;
    let bodies = deliveries(steps, &|step| is_alone || is_certain(step, scope));
    let known = bodies.into_iter().filter_map(|body| Recipients::try_from(body.render(scope).ok()?).ok());
    let readers: Vec<_> =
        known.flat_map(|known| known.destinations().map(ToString::to_string).collect::<Vec<_>>()).collect();
    if readers.is_empty() { vec![OUTPUT.to_owned()] } else { readers }
}

/// Whether every successful run takes the step. One that is not approved does not succeed.
fn is_certain(step: &Step, scope: &Scope) -> bool {
    step.when.as_ref().is_none_or(|when| {
        let approvals = when.steps().filter(|step| step.path == ["approved"]).count();
        when.holds(scope).unwrap_or(approvals == when.references().len())
    })
}
