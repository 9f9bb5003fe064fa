//! Installs packages, each in a folder of its own. Nothing in a package is run or scheduled.

mod archive;
mod source;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use taskflow_lobster::workflow::Source as Text;
use taskflow_lobster::{document, pipeline};

use self::source::{Fetched, Source};
use crate::manifest::Manifest;
use crate::package::{self, Package};
use crate::rules::slug;
use crate::{Activity, Context, Error, Finding, Needs, Survey};

/// No package can bring a file of this name, since dot files are left out.
const RECEIPT: &str = ".installed.json";

/// The folder that holds the installed packages.
#[derive(Debug, Clone)]
pub struct Shelf(PathBuf);

/// An installed workflow, and the folder to run it in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shelved {
    pub workflow: PathBuf,
    pub folder: PathBuf,
}

#[derive(Debug, Clone, Default)]
pub struct Install {
    /// A folder, a zip file, a git URL or a ClawHub slug.
    pub source: String,
    /// The name to run it by, in place of the package's own.
    pub name: Option<String>,
    /// Which file to run, if the package does not say.
    pub workflow: Option<String>,
    pub registry: Option<String>,
    /// Replace another version, and accept a package that ClawHub has flagged as suspicious.
    pub force: bool,
}

#[derive(Debug, Serialize)]
pub struct Installed {
    pub name: String,
    pub source: String,
    pub folder: PathBuf,
    pub workflow: PathBuf,
    pub files: Vec<String>,
    pub fingerprint: String,
    pub runs: Vec<Activity>,
    pub needs: Needs,
    pub warnings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Receipt {
    source: String,
    workflow: String,
    fingerprint: String,
    files: Vec<String>,
}

impl Shelf {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self(folder.into())
    }

    pub fn find(&self, name: &str) -> Option<Shelved> {
        let folder = slug::is_well_formed(name).then(|| self.0.join(name))?;
        Some(Shelved { workflow: folder.join(receipt(&folder)?.workflow), folder })
    }

    pub async fn install(&self, install: &Install, context: &Context) -> Result<Installed, Error> {
        let source = Source::parse(&install.source)?;
        fs::create_dir_all(&self.0).map_err(Error::io("create", &self.0))?;
        let scratch = tempfile::tempdir_in(&self.0).map_err(Error::io("write to", &self.0))?;
        let Fetched { package, origin, slug } =
            source.fetch(install, &context.env, &scratch.path().join("clone")).await?;
        let manifest = Manifest::of(&package)?.unwrap_or_default();
        let chosen = install.workflow.clone().or_else(|| Some(manifest.contents()?.workflow));
        let workflow = entry(&package, chosen, context)?;

        // Only what will be installed is looked at, and an earlier version is untouched until that is done.
        let trial = scratch.path().join("trial");
        package.write(&trial, &[], &BTreeSet::new())?;
        let survey = Survey::of(&trial, &workflow, &[], context)?;

        let stem = Path::new(&workflow).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let own_name = slug.or(manifest.name).or(survey.workflow.name).unwrap_or(stem);
        let name = install.name.clone().unwrap_or_else(|| slug::of(&own_name));
        if !slug::is_well_formed(&name) || pipeline::is_command(&name) {
            let fix = "pass a --name of a-z, 0-9 and single inner hyphens that is no pipeline command";
            return Err(Error::refused(format_args!("`{name}` cannot be a package's name; {fix}")));
        }

        let folder = self.0.join(&name);
        let new =
            Receipt { source: origin, workflow, fingerprint: package.fingerprint(), files: package.paths() };
        let replaced = match receipt(&folder) {
            Some(old)
                if !install.force
                    && (&old.fingerprint, &old.workflow) != (&new.fingerprint, &new.workflow) =>
            {
                let fix = "pass --force to replace it, or --name to keep both";
                return Err(Error::refused(format_args!(
                    "another `{name}` is installed, from {}; {fix}",
                    old.source
                )));
            }
            old => old.map(|old| old.files).unwrap_or_default(),
        };
        package.write(&folder, &replaced, &survey.executables)?;
        package::replace(
            &folder.join(RECEIPT),
            &serde_json::to_vec_pretty(&new).map_err(Error::refused)?,
            0o644,
        )?;
        Ok(Installed {
            name,
            source: new.source,
            workflow: folder.join(new.workflow),
            folder,
            files: new.files,
            fingerprint: new.fingerprint,
            runs: survey.activities,
            needs: survey.needs,
            warnings: [survey.findings.errors, survey.findings.warnings].concat(),
        })
    }
}

fn receipt(folder: &Path) -> Option<Receipt> {
    serde_json::from_slice(&fs::read(folder.join(RECEIPT)).ok()?).ok()
}

/// The package's workflow: the `chosen` one, or the only one that is nearest to its root.
fn entry(package: &Package, chosen: Option<String>, context: &Context) -> Result<String, Error> {
    if let Some(chosen) = chosen {
        let missing = Error::refused(format_args!("the package has no file `{}`", chosen.escape_debug()));
        return package.get(&chosen).map(|_| chosen).ok_or(missing);
    }
    let is_workflow = |(path, bytes): &(&str, &[u8])| {
        let text = || Text { path: path.into(), text: String::from_utf8_lossy(bytes).into() };
        package::extension(path) == "lobster"
            || document::has_workflow_extension(path.as_ref())
                && !document::is_test_file(path.as_ref())
                && document::parse(&text(), &context.dialect).workflow.is_some()
    };
    let mut found: Vec<_> = package.files().filter(is_workflow).map(|(path, _)| path).collect();
    let depth = |path: &&str| path.matches('/').count();
    let least = found.iter().map(depth).min();
    found.retain(|path| Some(depth(path)) == least);
    match found[..] {
        [only] => Ok(only.to_owned()),
        [] => Err(Error::refused("the package holds no workflow")),
        _ => Err(Error::refused(format_args!(
            "the package holds {}; choose one with --workflow",
            found.join(", ")
        ))),
    }
}
