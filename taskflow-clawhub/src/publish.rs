//! Uploads a skill folder to ClawHub.

use std::path::Path;

use semver::{Prerelease, Version};
use serde::Serialize;
use serde_json::json;

use crate::manifest::{self, Manifest};
use crate::package::Package;
use crate::rules::{self, slug};
use crate::{Context, Error, Finding, Hub, Survey};

/// What a publisher must agree to.
pub const TERMS: &str = "ClawHub releases every skill under the MIT-0 licence (https://spdx.org/licenses/MIT-0.html): \
    anyone may use, change, sell and pass on these files, without credit, and the licence cannot be withdrawn.";

/// A skill folder that has passed the rules. The files are held, so what was checked is what is sent.
#[derive(Debug)]
pub struct Release {
    package: Package,
    pub slug: String,
    /// With none, the first is 1.0.0 and each later one is the next patch.
    pub version: Option<Version>,
    /// The publisher, if it is not the user who is logged in.
    pub owner: Option<String>,
    pub changelog: String,
    pub warnings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Published {
    pub status: Status,
    pub slug: String,
    pub owner_handle: String,
    pub version: String,
    pub file_count: usize,
    pub fingerprint: String,
}

/// Spelled in JSON as the `clawhub` CLI spells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Published,
    /// Not public until ClawHub's scans have passed it.
    PendingPublication,
    /// ClawHub had these very files already.
    Unchanged,
}

impl Release {
    /// Reads and checks `folder`, offline. `slug` and `version` replace those of its `SKILL.md`.
    pub fn prepare(
        folder: &Path,
        slug: Option<&str>,
        version: Option<&str>,
        context: &Context,
    ) -> Result<Self, Error> {
        let package = Package::read(folder)?;
        let Some(manifest) = Manifest::of(&package)? else {
            let folder = folder.display();
            let fix = "make one with `taskflow pack FILE --out DIR`";
            return Err(Error::refused(format_args!(
                "{folder} is not a folder with a {}; {fix}",
                manifest::FILE
            )));
        };
        let slug = slug.map_or_else(|| slug::of(manifest.name.as_deref().unwrap_or_default()), String::from);
        slug::check(&slug)?;
        let version = version.or(manifest.version.as_deref()).map(rules::version).transpose()?;

        let survey = manifest.contents().map(|it| Survey::of(folder, &it.workflow, &it.files, context));
        let mut survey = survey.transpose()?.unwrap_or_default();
        for path in survey.files.iter().filter(|path| package.get(path).is_none()) {
            survey
                .findings
                .refuse(path, "would be left out by ClawHub: it is a link, or an ignore file matches it");
        }
        rules::check(&package, &manifest, &survey.secret_values(context), &mut survey.findings);
        let warnings = survey.findings.verdict()?;
        Ok(Self { package, slug, version, owner: None, changelog: String::new(), warnings })
    }

    pub fn files(&self) -> Vec<String> {
        self.package.paths()
    }

    pub fn fingerprint(&self) -> String {
        self.package.fingerprint()
    }

    /// Uploads the release, and tells ClawHub that the user accepts [`TERMS`]: ask them first.
    pub async fn publish(&self, hub: &Hub) -> Result<Published, Error> {
        let owner = match &self.owner {
            Some(owner) => owner.trim_start_matches('@').to_owned(),
            None => hub.whoami().await?,
        };
        let fingerprint = self.fingerprint();
        let known = hub.resolve(&self.slug, &owner, &fingerprint).await?;
        let published = |status, version| Published {
            status,
            slug: self.slug.clone(),
            owner_handle: owner.clone(),
            version,
            file_count: self.package.files().count(),
            fingerprint,
        };
        if let Some(same) = known.r#match
            && self.version.as_ref().is_none_or(|wanted| wanted.to_string() == same.version)
        {
            return Ok(published(Status::Unchanged, same.version));
        }
        let latest = known.latest_version.map(|latest| rules::version(&latest.version)).transpose()?;
        let version = self.version_after(latest)?.to_string();

        let mut files: Vec<_> = self.package.files().collect();
        files.sort_by_key(|(path, _)| Path::new(*path));
        let mut uploaded = Vec::new();
        for (path, bytes) in files {
            uploaded.push(hub.upload(path, bytes).await?);
        }
        let release = json!({
            "slug": self.slug,
            "displayName": slug::title(&self.slug),
            "ownerHandle": owner,
            "version": version,
            "changelog": self.changelog,
            "acceptLicenseTerms": true,
            "tags": ["latest"],
            "files": uploaded,
        });
        let is_public =
            hub.publish(&release).await?.publication_status.is_some_and(|status| status == "published");
        Ok(published(if is_public { Status::Published } else { Status::PendingPublication }, version))
    }

    fn version_after(&self, latest: Option<Version>) -> Result<Version, Error> {
        match (&self.version, latest) {
            (Some(wanted), Some(latest)) if *wanted == latest => Err(Error::refused(format_args!(
                "{} {latest} is published already, with other files; raise the version, or pass --version",
                self.slug
            ))),
            (Some(wanted), _) => Ok(wanted.clone()),
            (None, None) => Ok(Version::new(1, 0, 0)),
            (None, Some(Version { major, minor, patch, pre, .. })) => {
                Ok(Version::new(major, minor, patch.saturating_add(u64::from(pre == Prerelease::EMPTY))))
            }
        }
    }
}
