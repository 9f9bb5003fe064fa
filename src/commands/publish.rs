use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::json;
use taskflow_clawhub::{Hub, Published, Release, Status, TERMS};

use crate::packages;
use crate::terminal::{self, inert, prompt};

/// Upload a skill folder to ClawHub, with the login of the `clawhub` CLI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  taskflow publish dist/market-brief --changelog 'Add a feed'")]
pub struct Args {
    /// A folder that `pack` wrote
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The name on ClawHub [default: the one in SKILL.md]
    #[arg(long)]
    slug: Option<String>,
    /// The version [default: the one in SKILL.md, else the next patch]
    #[arg(long)]
    version: Option<String>,
    /// What is new in this version
    #[arg(long, value_name = "TEXT")]
    changelog: Option<String>,
    /// Publish as this organisation
    #[arg(long, value_name = "HANDLE")]
    owner: Option<String>,
    /// The registry [default: the one that `clawhub` uses]
    #[arg(long, value_name = "URL")]
    registry: Option<String>,
    /// Agree to release the files under MIT-0, without being asked
    #[arg(long, visible_alias = "yes")]
    accept_license: bool,
    /// Check the folder offline, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let context = packages::context()?;
    let mut release =
        Release::prepare(&args.folder, args.slug.as_deref(), args.version.as_deref(), &context)?;
    (release.owner, release.changelog) = (args.owner, args.changelog.unwrap_or_default());
    packages::warn(&release.warnings);
    let (slug, files) = (&release.slug, release.files());
    let listing = files.join("\n  ");
    if args.dry_run {
        if args.json {
            terminal::print_json(&json!({
                "status": "would-publish", "slug": slug, "fileCount": files.len(), "files": files,
                "fingerprint": release.fingerprint(),
            }))?;
        } else {
            terminal::print(format_args!("Would publish {slug}:\n  {listing}"))?;
        }
        return Ok(ExitCode::SUCCESS);
    }

    let hub = Hub::find(args.registry.as_deref(), &context.env)?;
    terminal::note(format_args!("Publishing {slug} to {}:\n  {listing}\n{TERMS}", hub.host()));
    if !args.accept_license && !agrees()? {
        bail!("nothing was sent; to agree to these terms, answer yes at a terminal or pass --accept-license");
    }
    let published = release.publish(&hub).await?;
    if args.json {
        terminal::print_json(&published)?;
    } else {
        terminal::print(inert(&describe(&published)))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn agrees() -> io::Result<bool> {
    if !prompt::is_possible() {
        return Ok(false);
    }
    write!(io::stderr(), "Publish on these terms? [y/N] ")?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

fn describe(Published { status, slug, owner_handle, version, .. }: &Published) -> String {
    let name = format!("@{owner_handle}/{slug}");
    match status {
        Status::Published => format!("Published {name} {version}. Install it: taskflow install {name}"),
        Status::PendingPublication => format!("Uploaded {name} {version}. It is public once the scans pass."),
        Status::Unchanged => format!("{name} {version} has these files already."),
    }
}
