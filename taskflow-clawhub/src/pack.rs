//! Makes a skill folder from a workflow.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use taskflow_lobster::{document, js};

use crate::manifest::{self, Manifest};
use crate::package::{self, Package};
use crate::rules::{self, slug};
use crate::skill::{self, Skill};
use crate::{Context, Error, Finding, Needs, Survey};

/// The files beside a workflow whose text goes into the "Set up" section.
const NOTES: [&str; 2] = ["SETUP.md", manifest::FILE];

#[derive(Debug, Clone, Default)]
pub struct Pack {
    pub workflow: PathBuf,
    /// The skill's folder. It must be new, empty, or made by an earlier `pack`.
    pub out: PathBuf,
    /// In place of the workflow's name.
    pub slug: Option<String>,
    /// In place of the workflow's `version`.
    pub version: Option<String>,
    /// More files and folders, from the workflow's folder.
    pub include: Vec<String>,
    /// The git URL that an agent is told to build taskflow from.
    pub taskflow_url: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Packed {
    pub slug: String,
    pub version: Option<String>,
    pub folder: PathBuf,
    pub files: Vec<String>,
    pub fingerprint: String,
    pub needs: Needs,
    pub warnings: Vec<Finding>,
}

impl Pack {
    /// Writes nothing unless the package passes every rule.
    pub fn write(&self, context: &Context) -> Result<Packed, Error> {
        let source = document::read(&self.workflow)?;
        let file = std::path::absolute(&self.workflow).map_err(Error::io("find", &self.workflow))?;
        let (root, entry) = (file.with_file_name(""), file.file_name().unwrap_or_default().to_string_lossy());
        let mut survey = Survey::of(&root, &entry, &self.include, context)?;

        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let slug =
            self.slug.clone().unwrap_or_else(|| slug::of(survey.workflow.name.as_deref().unwrap_or(&stem)));
        slug::check(&slug)?;
        let version = self.version.clone().or_else(|| stated_version(&source.text));
        let version = version.as_deref().map(rules::version).transpose()?;

        let Earlier { mut package, manifest, replaced } = self.earlier(&root)?;
        if let Some(out) = inside(&root, &self.out) {
            survey.files.retain(|path| !Path::new(path).starts_with(&out));
        }
        for path in &survey.files {
            package.add_file(&root, path)?;
        }
        let skill = Skill {
            slug: &slug,
            version: version.as_ref(),
            workflow: &entry,
            survey: &survey,
            taskflow_url: self.taskflow_url.as_deref(),
            notes: &notes(&root)?,
            kept: &skill::authored(&manifest.body),
        };
        let text = skill.render()?;
        package.add(manifest::FILE, text.as_bytes())?;

        rules::check(
            &package,
            &Manifest::parse(&text)?,
            &survey.secret_values(context),
            &mut survey.findings,
        );
        let warnings = survey.findings.verdict()?;
        package.write(&self.out, &replaced, &survey.executables)?;
        Ok(Packed {
            slug,
            version: version.map(|version| version.to_string()),
            folder: self.out.clone(),
            files: package.paths(),
            fingerprint: package.fingerprint(),
            needs: survey.needs,
            warnings,
        })
    }

    fn earlier(&self, root: &Path) -> Result<Earlier, Error> {
        if !self.out.exists() {
            return Ok(Earlier::default());
        }
        let refuse = |problem| {
            Err(Error::refused(format_args!("{} {problem}; give --out a new folder", self.out.display())))
        };
        if !self.out.is_dir() || inside(&self.out, root).is_some() {
            return refuse("is a file, or holds the workflow itself");
        }
        let mut package = Package::read(&self.out)?;
        let manifest = Manifest::of(&package)?.unwrap_or_default();
        let contents = manifest.contents();
        if contents.is_none() && !package::list(&self.out)?.iter().all(|path| manifest::is_manifest(path)) {
            return refuse("holds files that `pack` did not write");
        }
        let mut replaced = contents.map(|contents| contents.files).unwrap_or_default();
        replaced.extend(package.paths().into_iter().filter(|path| manifest::is_manifest(path)));
        for path in &replaced {
            package.remove(path);
        }
        Ok(Earlier { package, manifest, replaced })
    }
}

/// What is in the output folder already.
#[derive(Default)]
struct Earlier {
    /// The files that the author added there, which stay part of the package.
    package: Package,
    manifest: Manifest,
    /// The files that the last `pack` wrote.
    replaced: Vec<String>,
}

/// The path of `inner` from `outer`, if it is in there.
fn inside(outer: &Path, inner: &Path) -> Option<PathBuf> {
    Some(inner.canonicalize().ok()?.strip_prefix(outer.canonicalize().ok()?).ok()?.to_owned())
}

/// The workflow's `version`, which means nothing to the engine.
fn stated_version(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<Value>,
    }
    serde_saphyr::from_str::<Versioned>(text).ok()?.version.as_ref().map(js::text_of)
}

fn notes(root: &Path) -> Result<String, Error> {
    let mut notes = Vec::new();
    for path in NOTES.iter().map(|name| root.join(name)).filter(|path| path.is_file()) {
        if inside(root, &path).is_none() {
            return Err(Error::refused(format_args!(
                "{} links outside its folder; use a copy",
                path.display()
            )));
        }
        let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        notes.push(skill::authored(&Manifest::parse(&text)?.body));
    }
    Ok(notes.join("\n\n"))
}
