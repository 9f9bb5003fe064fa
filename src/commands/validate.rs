use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use taskflow_core::count;
use taskflow_lobster::document::{self, Parsed, ReadError};
use taskflow_runtime::jobs::folder;
use taskflow_runtime::review::Review;

use crate::terminal::{self, problems};

/// Report every problem in workflow files, with its place and its fix
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  taskflow validate brief.lobster\n  taskflow validate --strict ~/briefings"
)]
pub struct Args {
    /// Workflow files, or folders of them. Their child workflows are checked too
    #[arg(value_name = "FILE|DIR", required = true)]
    files: Vec<PathBuf>,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut review = Review::default();
    // A pattern such as `*.yaml` also takes in the files that are kept beside workflows.
    let is_beside =
        |file: &&PathBuf| document::has_workflow_extension(file) && !document::is_workflow_file(file);
    let (beside, named): (Vec<_>, Vec<_>) = args.files.iter().partition(is_beside);
    let workflows = named.into_iter().flat_map(|path| workflows_at(path));
    let unreadable: Vec<_> =
        workflows.filter_map(|file| file.and_then(|file| review.add(&file)).err()).collect();

    let found = || review.files().flat_map(|file| &file.problems);
    let warnings = found().filter(|problem| !problem.is_error()).count();
    let errors = found().count() - warnings + unreadable.len();
    let ok = errors == 0 && !(args.strict && warnings > 0);
    if args.json {
        let unread = unreadable.iter().map(|error| {
            json!({"file": error.path.to_string_lossy(), "valid": false, "problems": [{"severity": "error", "message": error.to_string()}]})
        });
        let files: Vec<_> = review.files().map(Parsed::report).chain(unread).collect();
        terminal::print_json(&json!({"ok": ok, "errors": errors, "warnings": warnings, "files": files}))?;
    } else {
        for file in beside {
            terminal::note(format_args!("Skipped {}, which is named as tests or a schema.", file.display()));
        }
        review.files().flat_map(Parsed::located).for_each(|problem| problems::show(&problem));
        for error in &unreadable {
            terminal::complain(&error.to_string());
        }
        let files = count(review.files().count() + unreadable.len(), "file");
        terminal::print(match errors + warnings {
            0 => format!("No problems in {files}."),
            _ => format!("{} and {} in {files}.", count(errors, "error"), count(warnings, "warning")),
        })?;
    }
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The file at `path`, or the workflows that `serve` finds in that folder.
fn workflows_at(path: &Path) -> Vec<Result<PathBuf, ReadError>> {
    if !path.is_dir() {
        return vec![Ok(path.into())];
    }
    let folder::Contents { files, unreadable } = folder::scan(path);
    let workflows = files.into_iter().filter(|file| folder::is_meant_as_workflow(file)).map(Ok);
    workflows.chain(unreadable.into_iter().map(|(path, cause)| Err(ReadError { path, cause }))).collect()
}
