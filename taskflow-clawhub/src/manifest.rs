//! A `SKILL.md`, read: its front matter and its text.

use serde::Deserialize;
use serde_json::Value;

use crate::Error;
use crate::package::Package;

pub(crate) const FILE: &str = "SKILL.md";

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    pub name: Option<String>,
    pub description: Option<String>,
    pub version: Option<String>,
    metadata: Value,
    #[serde(skip)]
    pub body: String,
}

/// What `pack` notes under `metadata.taskflow`.
#[derive(Debug, Deserialize)]
pub(crate) struct Contents {
    pub workflow: String,
    pub files: Vec<String>,
}

impl Manifest {
    pub fn of(package: &Package) -> Result<Option<Self>, Error> {
        let file = package.files().find(|(path, _)| is_manifest(path));
        file.map(|(_, bytes)| Self::parse(&String::from_utf8_lossy(bytes))).transpose()
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let Some((front, body)) = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---")) else {
            return Ok(Self { body: text, ..Self::default() });
        };
        let front: Self = serde_saphyr::from_str(front).map_err(|cause| {
            // The rest of the message quotes the file.
            let cause = cause.to_string();
            Error::refused(format_args!(
                "{FILE} has invalid front matter: {}",
                cause.lines().next().unwrap_or("")
            ))
        })?;
        Ok(Self { body: body.to_owned(), ..front })
    }

    pub fn contents(&self) -> Option<Contents> {
        Contents::deserialize(self.metadata.get("taskflow")?).ok()
    }
}

pub(crate) fn is_manifest(path: &str) -> bool {
    path.eq_ignore_ascii_case(FILE) || path.eq_ignore_ascii_case("skills.md")
}
