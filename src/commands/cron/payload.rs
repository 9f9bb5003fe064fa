//! The flags that say what a job does.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use taskflow_connectors::models::ModelId;
use taskflow_cron::{Command, Message, Payload, Workflow};
use taskflow_runtime::Definition;

use crate::commands::run::Values;
use crate::packages;

#[derive(clap::Args)]
#[command(next_help_heading = "Payload")]
pub struct PayloadFlags {
    /// Run a workflow file or an installed package, in the present folder or the package's
    #[arg(long, value_name = "FILE|NAME", group = "payload")]
    workflow: Option<PathBuf>,
    #[command(flatten)]
    values: Values,
    /// Ask a model this. Beside --workflow, a standing instruction to its model steps
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["command", "command_argv", "system_event"])]
    pub message: Option<String>,
    #[command(flatten)]
    turn: TurnFlags,
    /// Run this with `sh -c`
    #[arg(long, value_name = "SHELL", group = "payload")]
    command: Option<String>,
    /// Run this program and its arguments, given as a JSON array
    #[arg(long, value_name = "JSON", group = "payload")]
    command_argv: Option<String>,
    #[command(flatten)]
    process: ProcessFlags,
    /// Send this fixed reminder
    #[arg(long, value_name = "TEXT", group = "payload")]
    system_event: Option<String>,
}

#[derive(clap::Args, Default, PartialEq)]
struct TurnFlags {
    /// The model for --message
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// The models to try after it, separated by commas
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    fallbacks: Vec<String>,
    /// Hand --message to this agent, through `openclaw agent`
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    #[arg(long, hide = true, conflicts_with_all = ["model", "fallbacks"])]
    clear_model: bool,
    #[arg(long, hide = true, conflicts_with = "fallbacks")]
    clear_fallbacks: bool,
    /// Go back to asking a model
    #[arg(long, conflicts_with = "agent")]
    clear_agent: bool,
}

#[derive(clap::Args, Default, PartialEq)]
struct ProcessFlags {
    /// Where the command runs [default: the present folder]
    #[arg(long, value_name = "DIR")]
    command_cwd: Option<PathBuf>,
    /// A variable for the command. It is stored, so keep secrets in the daemon's environment
    #[arg(long, value_name = "NAME=VALUE")]
    command_env: Vec<String>,
    /// The command's stdin
    #[arg(long, value_name = "TEXT")]
    command_input: Option<String>,
    /// Stop the command once it has printed nothing for this long
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    no_output_timeout_seconds: Option<u64>,
}

impl PayloadFlags {
    /// A new payload, or `earlier` with whatever the flags name changed.
    pub fn into_payload(self, earlier: Option<&Payload>) -> Result<Payload> {
        let mut payload = self.kind(earlier)?;
        let Self { values, message, turn, process, .. } = self;
        let (is_turn, is_command) =
            (matches!(payload, Payload::Message(_)), matches!(payload, Payload::Command(_)));
        if !is_turn && turn != TurnFlags::default() {
            bail!(
                "--model, --fallbacks and --agent are for a --message alone; a workflow names its own models"
            );
        }
        if !is_command && process != ProcessFlags::default() {
            bail!(
                "--command-cwd, --command-env, --command-input and --no-output-timeout-seconds need a --command"
            );
        }
        match &mut payload {
            Payload::Workflow(workflow) => {
                if values.are_given() {
                    workflow.args.extend(values.for_workflow(&Definition::load(&workflow.path)?.workflow)?);
                }
                workflow.message = message.or(workflow.message.take()).filter(|text| !text.trim().is_empty());
            }
            _ if values.are_given() => bail!("--arg and --args-json need a --workflow"),
            Payload::Command(command) => process.apply(command)?,
            Payload::Message(asked) => turn.apply(asked, message)?,
            Payload::Reminder { .. } => {}
        }
        if payload.to_string().trim().is_empty() {
            bail!("the job's command or text is empty");
        }
        Ok(payload)
    }

    /// The payload with its main part in place. It keeps the settings of an `earlier` one of the same kind.
    fn kind(&self, earlier: Option<&Payload>) -> Result<Payload> {
        let here = || std::env::current_dir().context("cannot find the working directory");
        Ok(match (&self.workflow, self.argv()?, &self.system_event, earlier) {
            (Some(named), _, _, earlier) => {
                let (definition, cwd) = packages::load(named)?;
                let kept = if let Some(Payload::Workflow(kept)) = earlier {
                    kept.clone()
                } else {
                    Workflow::default()
                };
                Payload::Workflow(Workflow { path: definition.source.path, cwd, ..kept })
            }
            (_, Some(argv), _, Some(Payload::Command(kept))) => {
                Payload::Command(Command { argv, ..kept.clone() })
            }
            (_, Some(argv), ..) => Payload::Command(Command { argv, cwd: here()?, ..Command::default() }),
            (_, _, Some(text), _) => Payload::Reminder { text: text.clone() },
            (.., Some(kept @ (Payload::Workflow(_) | Payload::Message(_)))) => kept.clone(),
            _ if self.message.is_some() => Payload::Message(Message::default()),
            (.., Some(kept)) => kept.clone(),
            (.., None) => {
                bail!("say what the job does, with --workflow, --command, --message or --system-event")
            }
        })
    }

    fn argv(&self) -> Result<Option<Vec<String>>> {
        let advice = r#"--command-argv takes a JSON array of strings, such as '["./probe","--all"]'"#;
        let listed = self.command_argv.as_deref().map(serde_json::from_str).transpose().context(advice)?;
        Ok(listed.or_else(|| Some(vec!["/bin/sh".into(), "-c".into(), self.command.clone()?])))
    }
}

impl TurnFlags {
    fn apply(self, turn: &mut Message, message: Option<String>) -> Result<()> {
        let mut models = std::mem::take(&mut turn.models).into_iter().filter(|_| !self.clear_model);
        let first = self.model.or(models.next());
        let rest = if self.fallbacks.is_empty() && !self.clear_fallbacks {
            models.collect()
        } else {
            self.fallbacks
        };
        turn.agent = self.agent.or(turn.agent.take()).filter(|_| !self.clear_agent);
        if !rest.is_empty() && (first.is_none() || turn.agent.is_some()) {
            bail!("--fallbacks needs a --model to fall back from, and no --agent");
        }
        turn.models = first.into_iter().chain(rest).map(|model| model.trim().to_owned()).collect();
        turn.message = message.unwrap_or(std::mem::take(&mut turn.message));
        for model in turn.models.iter().filter(|_| turn.agent.is_none()) {
            model.parse::<ModelId>()?;
        }
        Ok(())
    }
}

impl ProcessFlags {
    fn apply(self, command: &mut Command) -> Result<()> {
        if let Some(cwd) = self.command_cwd {
            command.cwd = cwd.canonicalize().with_context(|| format!("cannot find {}", cwd.display()))?;
        }
        for setting in &self.command_env {
            let pair = setting.split_once('=').filter(|(name, _)| !name.is_empty());
            let (name, value) = pair.context("--command-env takes NAME=VALUE")?;
            command.env.insert(name.into(), value.into());
        }
        command.input = self.command_input.or(command.input.take());
        command.no_output_timeout_seconds =
            self.no_output_timeout_seconds.or(command.no_output_timeout_seconds);
        Ok(())
    }
}
