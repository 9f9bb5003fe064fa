use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;
use taskflow_lobster::pipeline::Command as Stage;
use taskflow_runtime::envelope::Fault;

use crate::cli::Command;
use crate::terminal;

/// Describe a command or a pipeline stage
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  taskflow help flow retry\n  taskflow help where\n  taskflow help pipelines"
)]
pub struct Args {
    /// A command, a stage, or `pipelines` for the list of stages
    topic: Vec<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut grammar = Command::command();
    grammar.build();
    let command = args.topic.iter().try_fold(&grammar, |command, word| command.find_subcommand(word));
    let topic = args.topic.join(" ");
    // `approve` is both.
    let pages = [
        command.map(|command| command.clone().render_help().to_string().trim_end().to_owned()),
        Stage::named(&topic).ok().map(|stage| format!("The pipeline stage `{topic}`: {stage}")),
        (topic == "pipelines").then(stage_list),
    ];
    let pages: Vec<_> = pages.into_iter().flatten().collect();
    if pages.is_empty() {
        let hint = "`taskflow help` lists the commands, and `taskflow help pipelines` the stages";
        Err(Fault::usage(format_args!("there is no command or stage `{topic}`; {hint}")))?;
    }
    terminal::print(pages.join("\n\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn stage_list() -> String {
    let lines = Stage::all().iter().map(|stage| format!("{:18}{}", stage.name, stage.summary));
    lines.collect::<Vec<_>>().join("\n")
}
