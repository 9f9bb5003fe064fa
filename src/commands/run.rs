use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::CommandFactory;
use serde_json::{Map, Value};
use taskflow_lobster::document::{self, Located};
use taskflow_lobster::pipeline::{self, Viewer};
use taskflow_lobster::workflow::Workflow;
use taskflow_lobster::{js, outline, spelling};
use taskflow_runtime::envelope::{Envelope, Fault};
use taskflow_runtime::{Definition, Error, Launch};
use taskflow_session::Session;

use crate::follow::Follower;
use crate::terminal::{self, Audience, Mode, problems, prompt};
use crate::{argv, backend, cli, packages};

/// Run a workflow file or a pipeline
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow run market-brief.lobster --arg to=slack:C0MARKETS
  taskflow run \"exec --json cat items.json | where 'score>5' | pick title\"")]
pub struct Args {
    /// A workflow file, the name of an installed package, or a pipeline
    #[arg(value_name = "FILE|PIPELINE", required_unless_present = "file")]
    target: Vec<String>,
    /// The workflow file
    #[arg(long, conflicts_with = "target")]
    file: Option<PathBuf>,
    #[command(flatten)]
    values: Values,
    /// What the run remembers, in place of the workflow's `session`
    #[arg(long, value_name = "isolated|main|session:ID")]
    session: Option<Session>,
    /// Approve gates as whoever started the run, on record
    #[arg(long, conflicts_with = "detach")]
    yes: bool,
    /// Hand the flow to the daemon, and return at once
    #[arg(long)]
    detach: bool,
    /// Print the steps with the args filled in, and run nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    pub audience: Audience,
}

/// The values of a workflow's args.
#[derive(clap::Args)]
pub struct Values {
    /// Set one of the workflow's args
    #[arg(long = "arg", value_name = "NAME=VALUE")]
    flags: Vec<String>,
    /// Set args from a JSON object
    #[arg(long, value_name = "JSON")]
    args_json: Option<String>,
}

impl Values {
    pub fn are_given(&self) -> bool {
        !self.flags.is_empty() || self.args_json.is_some()
    }

    pub fn for_workflow(&self, workflow: &Workflow) -> Result<Map<String, Value>> {
        let mut values = match self.args_json.as_deref().filter(|json| !json.is_empty()).map(js::parse) {
            None | Some(Ok(Value::Null)) => Map::new(),
            Some(Ok(Value::Object(values))) => values,
            Some(Ok(_)) => Err(Fault::usage(r#"--args-json must be an object, such as '{"name":"value"}'"#))?,
            Some(Err(error)) => Err(Fault::usage(format_args!("--args-json is not JSON: {error}")))?,
        };
        values.extend(workflow.parse_arg_flags(&self.flags).map_err(Error::from)?);
        Ok(values)
    }
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let (definition, cwd) = match args.target.as_slice() {
        [name] if packages::find(name).is_some() => packages::load(name.as_ref())?,
        _ => (args.definition()?, packages::working_directory()?),
    };
    let definition = Arc::new(definition);
    let passed = args.values.for_workflow(&definition.workflow)?;
    for warning in &definition.warnings {
        problems::show(&Located::new(warning.clone(), &definition.source));
    }
    if args.dry_run {
        return print_plan(&definition.as_written(), passed, args.audience.mode());
    }
    let backend = backend::open_for(&definition).await?;
    let engine = backend.engine();
    if !args.detach {
        engine.warm_up();
    } else if !engine.daemon_is_up() {
        terminal::note("no daemon is running; the flow starts once `taskflow serve` does");
    }
    let (pipeline, mode) = (definition.is_pipeline(), args.audience.mode());
    let prompts = mode == Mode::Human && prompt::is_possible() && !definition.emits_requests();
    let mut launch = Launch { detached: args.detach, ..Launch::new(engine, definition, passed, cwd)? };
    launch.facts.session = args.session.unwrap_or(launch.facts.session);
    launch.facts.viewer = match mode {
        Mode::Human if !args.detach && prompts => Viewer::Terminal,
        Mode::Human if !args.detach => Viewer::Reader,
        _ => Viewer::Program,
    };
    let onward = backend.start(launch).await?;
    Follower { yes: args.yes, pipeline, prompts, ..Follower::new(&backend, mode) }.follow(onward).await
}

fn print_plan(workflow: &Workflow, passed: Map<String, Value>, mode: Mode) -> Result<ExitCode> {
    let args = workflow.bind_passed(passed).map_err(Error::from)?;
    terminal::note(terminal::inert(&outline::plan(workflow, args)));
    if mode == Mode::Tool {
        terminal::print_json(&Envelope::of_items(&Value::Array(Vec::new())))?;
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn definition(&self) -> Result<Definition> {
        Ok(match (&self.file, self.target.as_slice()) {
            (Some(file), _) if !document::has_workflow_extension(file) => Err(Fault::usage(format_args!(
                "{} is not a workflow file, which ends in .lobster, .yaml, .yml or .json",
                file.display()
            )))?,
            (Some(file), _) => Definition::load(file).map_err(|error| match error {
                Error::Unreadable(_) => anyhow::Error::from(Fault::usage(error)),
                error => error.into(),
            })?,
            (None, [file]) if argv::names_a_file(file) => Definition::load(file.as_ref())?,
            (None, [file, extra, ..]) if argv::names_a_file(file) => Err(Fault::usage(format_args!(
                "unexpected `{extra}` after the workflow; set an arg with `--arg NAME=VALUE`"
            )))?,
            (None, words) => Definition::of_pipeline(&words.join(" ")).map_err(|error| {
                let slip = words.first().and_then(|word| explain_slip(word));
                slip.map_or_else(|| error.into(), |slip| anyhow::Error::from(Fault::usage(slip)))
            })?,
        })
    }
}

/// What was likely meant by a first word that is no stage: a workflow's file, or a command.
fn explain_slip(word: &str) -> Option<String> {
    let stages = pipeline::Command::all().iter().map(|stage| stage.name);
    let (file, grammar) = (format!("{word}.lobster"), cli::Command::command());
    let meant = match spelling::closest(word, stages) {
        Some(stage) if stage == word => return None,
        _ if Path::new(&file).is_file() => format!("run {file}"),
        Some(_) => return None,
        None => spelling::closest(word, grammar.get_subcommands().map(clap::Command::get_name))?.into(),
    };
    Some(format!("unknown command `{word}`; did you mean `taskflow {meant}`?"))
}
