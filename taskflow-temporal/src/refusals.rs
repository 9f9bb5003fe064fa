//! What cannot be done when workers share no disk.

use std::time::Duration;

use serde::Deserialize;
use taskflow_connectors::channels::{Destination, Recipient, Recipients};
use taskflow_connectors::sources::Collect;
use taskflow_cron::{Job, Payload, Timing};
use taskflow_lobster::expr::Scope;
use taskflow_lobster::workflow::{Action, Added, Step};
use taskflow_runtime::{Config, Definition, Error, Launch};

const STATEFUL_COMMANDS: [&str; 4] = ["state.get", "state.set", "diff.last", "workflows.run"];
/// Temporal's schedules count in whole seconds.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

/// Looks at all that is known before the flow runs. A worker looks again at each step, with its values.
pub fn check_launch(config: &Config, Launch { definition, facts, start, .. }: &Launch) -> Result<(), Error> {
    let children = Definition::children_in(start);
    let scopes = children.iter().map(|child| (child, Scope::new(child.workflow.default_args())));
    for (definition, scope) in [(&**definition, Scope::new(start.args.clone()))].into_iter().chain(scopes) {
        let is_off =
            |step: &Step| step.when.as_ref().is_some_and(|when| when.holds(&scope).is_ok_and(|holds| !holds));
        for step in definition.workflow.all_steps().filter(|step| !is_off(step)) {
            let refusal = |problem| {
                Error::refused(format_args!("{}: step `{}`: {problem}", definition.name(), step.id))
            };
            check_step(config, step, &scope).map_err(refusal)?;
        }
    }
    let local = file_among(config, facts.audience.on_failure.iter());
    require_shared(config, local).map_err(|problem| Error::refused(format_args!("`on_failure`: {problem}")))
}

pub fn check_step(config: &Config, step: &Step, scope: &Scope) -> Result<(), String> {
    let of_action = match &step.action {
        Action::Pipeline(pipeline) => {
            pipeline.commands().into_iter().find(|name| STATEFUL_COMMANDS.contains(name))
        }
        Action::Added(added) => local_part(config, added, scope),
        Action::Input(input) => {
            input.options.added.iter().find_map(|notify| local_part(config, notify, scope))
        }
        _ => None,
    };
    let mut of_gate = step.approval.iter().flat_map(|approval| &approval.options.added);
    require_shared(config, of_action.or_else(|| of_gate.find_map(|notify| local_part(config, notify, scope))))
}

/// `launch` is what a run of the job would start with.
pub fn check_job(config: &Config, job: &Job, launch: Option<&Launch>) -> Result<(), Error> {
    let (spec, refusal) =
        (&job.spec, |problem: &str| Error::refused(format_args!("{}: {problem}", job.spec.name)));
    if !matches!(spec.payload, Payload::Workflow(_)) {
        return Err(refusal(
            "on Temporal a job runs a workflow; put the command, message or reminder in a workflow file",
        ));
    }
    if matches!(spec.schedule.timing, Timing::Every { every_ms, .. } if Duration::from_millis(every_ms.get()) < SHORTEST_INTERVAL)
    {
        return Err(refusal("on Temporal `every` must be at least 1s"));
    }
    let named = spec.delivery.iter().map(|delivery| &delivery.destination).chain(&spec.on_failure);
    let recipients: Vec<_> =
        named.filter_map(|to| to.parse::<Destination>().ok()).map(Recipient::from).collect();
    require_shared(config, file_among(config, recipients.iter())).map_err(|problem| refusal(&problem))?;
    launch.map_or(Ok(()), |launch| check_launch(config, launch))
}

fn local_part(config: &Config, added: &Added, scope: &Scope) -> Option<&'static str> {
    let body = added.body.render(scope).ok()?;
    match added.key {
        "collect" => {
            let sources = Collect::deserialize(body).ok()?;
            sources.targets().iter().find(|target| target.is_local()).map(|target| match target.kind() {
                kind @ ("git" | "files") => kind,
                _ => "collect: PATH",
            })
        }
        "deliver" | "notify" => file_among(config, Recipients::deserialize(body).ok()?.as_slice().iter()),
        _ => None,
    }
}

fn file_among<'a>(
    config: &Config,
    mut recipients: impl Iterator<Item = &'a Recipient>,
) -> Option<&'static str> {
    let is_file = |recipient: &Recipient| match &recipient.to {
        Destination::Named(name) => {
            config.destinations.get(name).is_some_and(|named| matches!(named.to, Some(Destination::File(_))))
        }
        to => matches!(to, Destination::File(_)),
    };
    recipients.any(is_file).then_some("file:")
}

fn require_shared(config: &Config, local: Option<&str>) -> Result<(), String> {
    let Some(name) = local.filter(|_| config.temporal.shared.is_none()) else { return Ok(()) };
    Err(format!(
        "`{name}` depends on one machine's files, and on Temporal any worker may take the step; if the workers \
         share a folder, name it with `shared` under `[temporal]`"
    ))
}
