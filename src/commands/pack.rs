use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use taskflow_clawhub::Pack;

use crate::{packages, terminal};

/// Make a ClawHub skill folder from a workflow
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow pack market-brief.lobster --out dist/market-brief")]
pub struct Args {
    /// The workflow file
    file: PathBuf,
    /// The folder to write: a new one, or one that `pack` wrote before
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The name on ClawHub [default: the workflow's name]
    #[arg(long)]
    slug: Option<String>,
    /// A version such as 1.2.0 [default: the workflow's `version`]
    #[arg(long)]
    version: Option<String>,
    /// Also take this file or folder, from the workflow's folder
    #[arg(long, value_name = "PATH")]
    include: Vec<String>,
    /// The git repository that SKILL.md says to build taskflow from
    #[arg(long, value_name = "URL")]
    taskflow_url: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Args { file, out, slug, version, include, taskflow_url, json } = args;
    let packed =
        Pack { workflow: file, out, slug, version, include, taskflow_url }.write(&packages::context()?)?;
    if json {
        terminal::print_json(&packed)?;
        return Ok(ExitCode::SUCCESS);
    }
    let (folder, needs) = (packed.folder.display(), packages::describe(&packed.needs));
    terminal::print(format_args!(
        "Packed {} into {folder}:\n  {}{needs}",
        packed.slug,
        packed.files.join("\n  ")
    ))?;
    packages::warn(&packed.warnings);
    terminal::note(format_args!("Try it:   taskflow install {folder}\nShare it: taskflow publish {folder}"));
    Ok(ExitCode::SUCCESS)
}
