use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use taskflow_lobster::document;
use taskflow_runtime::Error;
use taskflow_runtime::definition::DIALECT;

use crate::terminal;

const SCHEMA_FILE: &str = "taskflow.schema.json";

#[derive(Clone, Copy)]
struct Template {
    name: &'static str,
    workflow: &'static str,
    tests: &'static str,
}

macro_rules! templates {
    ($($name:literal),*) => {
        &[$(Template {
            name: $name,
            workflow: include_str!(concat!("../../workflows/", $name, ".lobster")),
            tests: include_str!(concat!("../../workflows/", $name, ".test.yaml")),
        }),*]
    };
}

const TEMPLATES: &[Template] =
    templates!["news-digest", "market-brief", "release-watch", "repo-brief", "weekly-report"];

/// Start from a ready briefing: write the workflow, its tests and the schema for editors
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  taskflow init\n  taskflow init release-watch --dir briefings")]
pub struct Args {
    /// The briefing to start from
    #[arg(default_value = TEMPLATES[0].name, value_parser = by_name(), next_line_help = true)]
    template: Template,
    /// Write to this folder, and create it if need be
    #[arg(long)]
    dir: Option<PathBuf>,
}

fn by_name() -> impl TypedValueParser<Value = Template> {
    let described = TEMPLATES.iter().map(|template| {
        let description = template.workflow.lines().find_map(|line| line.strip_prefix("description: "));
        PossibleValue::new(template.name).help(description.unwrap_or_default())
    });
    let find =
        |name: String| TEMPLATES.iter().copied().find(|template| template.name == name).ok_or("unknown");
    PossibleValuesParser::new(described).try_map(find)
}

pub fn run(Args { template, dir }: Args) -> Result<ExitCode> {
    let folder = dir.unwrap_or_default();
    let workflow = folder.join(template.name).with_extension("lobster");
    let tests = document::test_file_of(&workflow);
    if let Some(taken) = [&workflow, &tests].into_iter().find(|file| file.symlink_metadata().is_ok()) {
        bail!("{} already exists; move it, or choose another folder with --dir", taken.display());
    }
    fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
    let schema = format!("{:#}\n", document::schema(&DIALECT));
    for (file, text) in
        [(&workflow, template.workflow), (&tests, template.tests), (&folder.join(SCHEMA_FILE), &schema)]
    {
        fs::write(file, text).map_err(Error::io("write", file))?;
        terminal::print(format_args!("Wrote {}", file.display()))?;
    }
    terminal::note(next_steps(template, &workflow, &folder));
    Ok(ExitCode::SUCCESS)
}

fn next_steps(template: Template, workflow: &Path, folder: &Path) -> String {
    let word = |path: &Path| match path.to_string_lossy() {
        text if text.is_empty() => ".".to_owned(),
        text => shlex::try_quote(&text).unwrap_or_default().into_owned(),
    };
    let (file, folder) = (word(workflow), word(folder));
    let schedule = if template.workflow.contains("\nschedule:") {
        format!("taskflow serve {folder}")
    } else {
        format!("taskflow cron add --name {} --cron '0 9 * * 1' --workflow {file}", template.name)
    };
    format!(
        "\nSet your own defaults under `args` in {file}. Then:
  Check it:     taskflow validate {file}
  Test it:      taskflow test {file}
  Run it now:   taskflow run {file}
  Schedule it:  {schedule}"
    )
}
