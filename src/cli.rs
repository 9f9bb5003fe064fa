//! The commands.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use taskflow_runtime::envelope::Fault;
use taskflow_runtime::gates::Intent;

use crate::argv;
use crate::commands;
use crate::terminal::{self, Mode};

/// Runs a team's recurring briefings, defined in YAML, unattended.
#[derive(Parser)]
#[command(
    name = "taskflow",
    version,
    max_term_width = 100,
    disable_help_subcommand = true,
    args_override_self = true
)]
#[command(after_help = "Example:\n  taskflow run workflows/repo-brief.lobster --yes")]
pub enum Command {
    Init(commands::init::Args),
    Validate(commands::validate::Args),
    Test(commands::test::Args),
    Graph(commands::graph::Args),
    Schema(commands::schema::Args),
    Completions(commands::completions::Args),

    Preflight(commands::preflight::Args),

    Run(commands::run::Args),
    Resume(commands::resume::Args),

    Approvals(commands::approvals::Args),
    /// Approve a gate, so that its flow goes on
    #[command(after_help = "Example:\n  taskflow approve 3fa85f64 --comment 'Figures checked'")]
    Approve(commands::decide::Args),
    /// Reject a gate, which ends its flow
    #[command(after_help = "Example:\n  taskflow reject 3fa85f64 --comment 'Out of date'")]
    Reject(commands::decide::Args),

    Tasks(commands::tasks::Args),
    Flow(commands::flow::Args),
    Import(commands::import::Args),
    Backup(commands::backup::Args),

    Serve(commands::serve::Args),
    Worker(commands::worker::Args),
    Dashboard(commands::dashboard::Args),
    Token(commands::token::Args),
    Mcp(commands::mcp::Args),
    Service(commands::service::Args),
    Status(commands::status::Args),
    #[command(visible_alias = "automations")]
    Cron(commands::cron::Args),
    Sessions(commands::sessions::Args),

    Pack(commands::pack::Args),
    Publish(commands::publish::Args),
    Install(commands::install::Args),

    Doctor(commands::doctor::Args),
    Version(commands::version::Args),
    Help(commands::help::Args),
}

impl Command {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(args) => commands::init::run(args),
            Self::Validate(args) => commands::validate::run(&args),
            Self::Test(args) => commands::test::run(args).await,
            Self::Graph(args) => commands::graph::run(args),
            Self::Schema(_) => commands::schema::run(),
            Self::Completions(args) => commands::completions::run(&args),

            Self::Preflight(args) => commands::preflight::run(args).await,

            Self::Run(args) => commands::run::run(args).await,
            Self::Resume(args) => commands::resume::run(args).await,

            Self::Approvals(args) => commands::approvals::run(args).await,
            Self::Approve(args) => commands::decide::run(args, Intent::Approve).await,
            Self::Reject(args) => commands::decide::run(args, Intent::Cancel).await,

            Self::Tasks(args) => commands::tasks::run(args).await,
            Self::Flow(args) => commands::flow::run(args).await,
            Self::Import(args) => commands::import::run(args).await,
            Self::Backup(args) => commands::backup::run(args).await,

            Self::Serve(args) => commands::serve::run(args).await,
            Self::Worker(_) => commands::worker::run().await,
            Self::Dashboard(args) => commands::dashboard::run(&args),
            Self::Token(args) => commands::token::run(args),
            Self::Mcp(args) => commands::mcp::run(args).await,
            Self::Service(args) => commands::service::run(args),
            Self::Status(args) => commands::status::run(args).await,
            Self::Cron(args) => commands::cron::run(args).await,
            Self::Sessions(args) => commands::sessions::run(args).await,

            Self::Pack(args) => commands::pack::run(args),
            Self::Publish(args) => commands::publish::run(args).await,
            Self::Install(args) => commands::install::run(args).await,

            Self::Doctor(args) => commands::doctor::run(args).await,
            Self::Version(_) => commands::version::run(),
            Self::Help(args) => commands::help::run(&args),
        }
    }

    /// Who reads the command's errors.
    pub fn mode(&self) -> Mode {
        match self {
            Self::Run(args) => args.audience.mode(),
            Self::Approve(args) | Self::Reject(args) => args.audience.mode(),
            Self::Resume(_) | Self::Doctor(_) => Mode::Tool,
            Self::Tasks(args) => args.mode(),
            Self::Flow(args) => args.mode(),
            Self::Status(args) => Mode::for_json(args.json),
            Self::Cron(args) => args.mode(),
            Self::Sessions(args) => args.mode(),
            _ => Mode::Human,
        }
    }

    pub fn is_daemon(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Worker(_))
    }
}

/// The command, or the exit code once help or a usage error has been printed.
pub fn parse(words: impl Iterator<Item = OsString>) -> Result<Command, ExitCode> {
    let mut grammar = Command::command();
    let words = argv::normalise(&grammar, words.collect());
    let parsed = grammar.try_get_matches_from_mut(&words);
    parsed.and_then(|mut matches| Command::from_arg_matches_mut(&mut matches)).map_err(|error| {
        if !error.use_stderr() || !argv::wants_envelope(&words) {
            error.exit();
        }
        let message = error.to_string();
        terminal::report(Mode::Tool, &Fault::usage(message.trim_start_matches("error: ").trim()).into())
    })
}
