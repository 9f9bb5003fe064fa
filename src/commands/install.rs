use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Result;
use taskflow_clawhub::{Activity, Install, Installed, Shelf};
use taskflow_runtime::Home;

use crate::packages;
use crate::terminal::{self, inert};

/// Install a workflow package, without running or scheduling it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  taskflow install @desk/market-brief
  taskflow install https://git.example/desk/briefs.git --workflow market.lobster")]
pub struct Args {
    /// A folder, a zip file, a git URL[#BRANCH], or a ClawHub slug: [@OWNER/]SLUG[@VERSION]
    source: String,
    /// The name to run it by [default: the package's own]
    #[arg(long)]
    name: Option<String>,
    /// Which file to run, in a package that holds several
    #[arg(long, value_name = "PATH")]
    workflow: Option<String>,
    /// The registry [default: the one that `clawhub` uses]
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// Replace another version, or take a package that ClawHub flags as suspicious
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let Args { source, name, workflow, registry, force, json } = args;
    let context = packages::context()?;
    let home = Home::locate(&context.env)?;
    home.create()?;
    let install = Install { source, name, workflow, registry, force };
    let installed = Shelf::new(home.packages()).install(&install, &context).await?;
    if json {
        terminal::print_json(&installed)?;
        return Ok(ExitCode::SUCCESS);
    }
    terminal::print(inert(&describe(&installed)?))?;
    packages::warn(&installed.warnings);
    let name = installed.name;
    terminal::note(format_args!(
        "Nothing has been run or scheduled.\n  Run it:      taskflow run {name}\n  Schedule it: taskflow cron add --workflow {name}"
    ));
    Ok(ExitCode::SUCCESS)
}

/// Commands are shown whole: this is what the user decides to trust.
fn describe(installed: &Installed) -> Result<String> {
    let Installed { name, source, folder, files, runs, needs, .. } = installed;
    let mut text =
        format!("Installed {name} from {source}\ninto {}: {}\n", folder.display(), files.join(", "));
    for of_file in runs.chunk_by(|one, next| one.file == next.file) {
        writeln!(text, "\nWhat {} does:", of_file[0].file)?;
        let width = of_file.iter().map(|activity| activity.step.len()).max().unwrap_or_default();
        for Activity { step, action, detail, .. } in of_file {
            let detail = detail.trim().replace('\n', &format!("\n  {:width$}    ", ""));
            writeln!(text, "  {step:width$}  {action}: {detail}")?;
        }
    }
    Ok(format!("{text}{}", packages::describe(needs)).trim_end().into())
}
