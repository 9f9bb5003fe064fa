//! A workflow file in taskflow's dialect: Lobster's keys, and those that the other layers add.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::{self, DeserializeOwned};
use taskflow_connectors::channels::Recipients;
use taskflow_connectors::sources::Collect;
use taskflow_core::OneOrMany;
use taskflow_cron::ScheduleSpec;
use taskflow_delivery::Heartbeat;
use taskflow_lobster::document::{self, Parsed, Problem};
use taskflow_lobster::expr::{Args, Scope};
use taskflow_lobster::machine::{Compiler, Start};
use taskflow_lobster::pipeline::PipelineTemplate;
use taskflow_lobster::workflow::{Action, Added, Source, Step, Workflow};
use taskflow_lobster::{AddedKey, Dialect};
use taskflow_preflight::checks::Preflight;
use taskflow_preflight::provenance::Provenance;
use taskflow_session::Session;

use crate::Error;
use crate::perform::{Llm, Summarize, preflight};

/// The id of the step that runs a workflow's preflight checks before its own first step.
pub const PREFLIGHT_STEP: &str = "(preflight)";
/// The id of the one step that a bare pipeline runs as.
const PIPELINE_STEP: &str = "pipeline";

pub static DIALECT: LazyLock<Dialect> = LazyLock::new(|| Dialect {
    actions: vec![
        AddedKey::of::<Collect>("collect", "Gathers items from feeds, JSON APIs, pages, commits and files."),
        AddedKey::of::<Provenance>("provenance", "Passes on the items that are sourced, fresh and distinct."),
        AddedKey::of::<Summarize>("summarize", "Writes a briefing whose every point cites its items."),
        AddedKey::of::<Llm>("llm", "Asks a model for JSON, and checks the answer."),
        AddedKey::of::<Recipients>("deliver", "Sends the step's `stdin` to each destination, once."),
    ],
    top_level: vec![
        AddedKey::of::<Preflight>(preflight::KEY, "Checks to make before the first step."),
        AddedKey {
            check: |value| {
                let schedule = ScheduleSpec::deserialize(value)?.resolve(Timestamp::UNIX_EPOCH);
                schedule.map(drop).map_err(de::Error::custom)
            },
            ..AddedKey::of::<ScheduleSpec>("schedule", "When `taskflow serve` runs the workflow.")
        },
        AddedKey::of::<Session>("session", "What runs remember: `isolated`, `main` or `session:ID`."),
        AddedKey::of::<Recipients>("on_failure", "Where alerts go, in place of the configured default."),
        AddedKey::of::<Heartbeat>(
            "heartbeat",
            "A URL, or a destination's name, to post to after each run that succeeds.",
        ),
        AddedKey::of::<OneOrMany<String>>("secrets", "Environment variables whose values are never shown."),
    ],
    gate: vec![AddedKey::of::<Recipients>(
        "notify",
        "Where to send the request, with the content as readers will see it.",
    )],
});

#[derive(Debug, Clone)]
pub struct Definition {
    /// The path is absolute, or empty for a bare pipeline.
    pub source: Source,
    pub workflow: Arc<Workflow>,
    pub warnings: Vec<Problem>,
}

impl Definition {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let path = std::path::absolute(path).map_err(Error::io("find", path))?;
        Self::compile(&document::read(&path)?)
    }

    /// A pipeline from the command line, as a workflow of one step.
    pub fn of_pipeline(text: &str) -> Result<Self, Error> {
        Self::compile(&Source { path: PathBuf::new(), text: text.into() })
    }

    /// Depends on nothing but `source`, so that a stored flow compiles alike in any process.
    pub fn compile(source: &Source) -> Result<Self, Error> {
        if source.path.as_os_str().is_empty() {
            let action = Action::Pipeline(PipelineTemplate::command_line(&source.text)?);
            let step = Arc::new(Step { id: PIPELINE_STEP.into(), action, ..Step::default() });
            let workflow = Arc::new(Workflow { steps: vec![step], ..Workflow::default() });
            return Ok(Self { source: source.clone(), workflow, warnings: Vec::new() });
        }
        let parsed = check(source);
        let warnings = parsed.problems.clone();
        let mut workflow = parsed.into_workflow()?;
        if let Some(checks) = preflight::step_for(&workflow) {
            workflow.steps.insert(0, Arc::new(checks));
        }
        Ok(Self { source: source.clone(), workflow: Arc::new(workflow), warnings })
    }

    /// Those of a flow's known child workflows that compile.
    pub fn children_in(start: &Start) -> Vec<Self> {
        let sources =
            start.children.iter().map(|(path, text)| Source { path: path.clone(), text: Arc::clone(text) });
        sources.filter_map(|source| Self::compile(&source).ok()).collect()
    }

    /// The workflow without the step that compiling adds.
    pub fn as_written(&self) -> Workflow {
        let mut workflow = Workflow::clone(&self.workflow);
        workflow.steps.retain(|step| step.id != PREFLIGHT_STEP);
        workflow
    }

    pub fn is_pipeline(&self) -> bool {
        self.source.path.as_os_str().is_empty()
    }

    /// Whether it is a bare pipeline that wants its gates printed, and not asked on a terminal.
    pub fn emits_requests(&self) -> bool {
        let emits = |step: &Arc<Step>| matches!(&step.action, Action::Pipeline(it) if it.emits_requests());
        self.is_pipeline() && self.workflow.steps.iter().any(emits)
    }

    /// Its `name`, else its file's.
    pub fn name(&self) -> String {
        let stem = self.source.path.file_stem().map_or(PIPELINE_STEP.into(), |stem| stem.to_string_lossy());
        self.workflow.name.clone().filter(|name| !name.trim().is_empty()).unwrap_or_else(|| stem.into())
    }

    /// The value of an added top-level key, with `args` filled in.
    pub fn setting<T: DeserializeOwned>(&self, key: &str, args: &Args) -> Result<Option<T>, Error> {
        let Some(added) = self.workflow.added(key) else { return Ok(None) };
        let value = added.body.render(&Scope::new(args.clone()));
        let typed = value.and_then(|value| Ok(serde_json::from_value(value)?));
        typed.map_err(|problem| {
            Error::refused(format_args!("{}: `{key}`: {problem}", self.source.path.display()))
        })
    }
}

/// Every problem that can be seen in the file alone.
pub fn check(source: &Source) -> Parsed {
    document::parse(source, &DIALECT)
}

/// The steps whose action is the added key `action`.
pub(crate) fn added_steps<'a>(
    workflow: &'a Workflow,
    action: &'a str,
) -> impl Iterator<Item = (&'a Step, &'a Added)> {
    workflow.all_steps().filter_map(move |step| match &step.action {
        Action::Added(added) if added.key == action => Some((&**step, added)),
        _ => None,
    })
}

/// Compiles child workflows for the step machine.
pub fn compiler() -> Compiler {
    Arc::new(|source| match Definition::compile(source) {
        Ok(child) => Ok(Arc::unwrap_or_clone(child.workflow)),
        Err(error) => Err(error.to_string()),
    })
}
