use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use taskflow_connectors::channels::Destination;
use taskflow_connectors::models::ModelList;
use taskflow_core::flows::NotifyPolicy;
use taskflow_core::id::short;
use taskflow_core::tasks::TaskStatus;
use taskflow_core::{Env, Period};
use taskflow_runtime::plain::{self, Assignment, Command, Errand, Permission, Prompt, Turn, Work};
use taskflow_session::Session;

use super::logs::Tail;
use crate::backend;
use crate::terminal::{self, listing::one_of};

/// Start a command, a model turn or a prompt to an agent, and leave it running
#[derive(clap::Args)]
#[command(after_help = "Prints the task's id. It needs no daemon.

Examples:
  taskflow tasks spawn --to slack:C0OPS -- ./export-figures.sh 2026
  taskflow tasks spawn --message 'What changed this week?' --session session:market-intel --wait
  taskflow tasks spawn --acp 'my-agent --acp' --allow read --message 'Review docs/'")]
pub struct Args {
    /// The program to run, and its arguments. No shell reads them
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    #[arg(required_unless_present = "message", conflicts_with_all = ["message", "model", "acp"])]
    argv: Vec<String>,
    /// What to ask the model, or the agent
    #[arg(long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    message: Option<String>,
    /// The model, or several in order of preference
    #[arg(long, value_name = "PROVIDER/NAME", conflicts_with = "acp")]
    model: Option<ModelList>,
    /// The command line of an Agent Client Protocol agent
    #[arg(long, value_name = "COMMAND")]
    acp: Option<String>,
    /// The kinds of tool that the agent may use when it asks. Every other request is denied
    #[arg(long, value_name = "KIND", requires = "acp", value_delimiter = ',')]
    #[arg(ignore_case = true, value_parser = one_of::<Permission>())]
    allow: Vec<Permission>,
    /// The session that owns the task. A model is told what it holds, and the answer is added to it
    #[arg(long, default_value = "isolated")]
    session: Session,
    /// Where to send the result
    #[arg(long, value_name = "DESTINATION")]
    to: Option<Destination>,
    /// What to send there
    #[arg(long, value_name = "POLICY", default_value = "done_only", requires = "to")]
    #[arg(ignore_case = true, value_parser = one_of::<NotifyPolicy>())]
    notify: NotifyPolicy,
    /// A name for lists
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    label: Option<String>,
    /// Stop it after this long, such as 90s or 20m
    #[arg(long, value_name = "DURATION")]
    timeout: Option<Period>,
    /// Print its log until it ends, and exit 1 unless it succeeded
    #[arg(long)]
    wait: bool,
    /// Print the task as JSON
    #[arg(long)]
    pub json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let assignment = Assignment { work: args.work()?, timeout: args.timeout, backoff: Vec::new() };
    let Args { session, to, notify, label, wait, json, .. } = args;
    let backend = backend::open_own("tasks spawn")?;
    let task = Errand { assignment, label, session, to, notify }.spawn(backend.engine()).await?;
    let mut tail = Tail { task, printed: 0 };
    if wait {
        tail.follow(&**backend, !json).await?;
    }

    let (task, id) = (&tail.task, short(&tail.task.task_id));
    let has_failed = wait && task.status != TaskStatus::Succeeded;
    if json {
        terminal::print_json(task)?;
    } else if has_failed {
        let cause = task.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        terminal::complain(&format!("task {id} ended as {}{cause}", task.status));
    } else if !wait {
        terminal::print(&task.task_id)?;
        terminal::note(format_args!("Follow it: taskflow tasks logs {id} --follow"));
    }
    Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

pub async fn work(task_id: String) -> Result<ExitCode> {
    let backend = backend::open_own("tasks spawn")?;
    plain::take_over(backend.engine(), task_id).await?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn work(&self) -> Result<Work> {
        let cwd = std::env::current_dir().context("cannot find the working directory")?;
        Ok(match (self.message.clone(), &self.acp) {
            (None, _) => Work::Command(Command {
                argv: self.argv.clone(),
                cwd,
                env: Env::default(),
                input: None,
                longest_silence: None,
            }),
            (Some(message), None) => {
                let models = self.model.iter().flat_map(|list| &list.0).map(ToString::to_string).collect();
                Work::Turn(Turn { message, models, session: self.session.clone(), zone: None })
            }
            (Some(message), Some(agent)) => {
                let agent = shlex::split(agent).filter(|words| !words.is_empty());
                let agent = agent.context("--acp takes a command line, with every quote closed")?;
                Work::Prompt(Prompt { agent, cwd, message, allow: self.allow.clone() })
            }
        })
    }
}
