//! ClawHub's rules, applied before anything is uploaded. Its own dry run applies none of them.

mod quality;
mod scan;
mod secrets;
pub(crate) mod slug;

use std::collections::HashMap;

use semver::Version;
use serde_json::Value;
use taskflow_core::Masker;

use crate::manifest::{self, Manifest};
use crate::package::Package;
use crate::{Error, Findings};

/// OpenClaw does not load a longer `SKILL.md`.
const MAX_MANIFEST_BYTES: usize = 256_000;

pub(crate) fn check(package: &Package, manifest: &Manifest, secrets: &Masker, findings: &mut Findings) {
    if manifest.name.is_none() || manifest.description.as_ref().is_none_or(|text| text.trim().is_empty()) {
        findings.refuse(manifest::FILE, "OpenClaw needs `name` and `description` in the front matter");
    }
    quality::check(&manifest.body, findings);

    let mut spellings = HashMap::new();
    for (path, bytes) in package.files() {
        if let Some(twin) = spellings.insert(path.to_lowercase(), path) {
            findings.refuse(path, format_args!("on macOS this is the same file as {twin}; rename one"));
        }
        if manifest::is_manifest(path) && bytes.len() > MAX_MANIFEST_BYTES {
            findings.refuse(path, format_args!("is over OpenClaw's limit of {MAX_MANIFEST_BYTES} bytes"));
        }
        if marks_a_plugin(path, bytes) {
            findings.refuse(path, "makes ClawHub take the folder for a plugin; move or rename it");
        }
        let text = String::from_utf8_lossy(bytes);
        secrets::check(path, &text, secrets, findings);
        scan::check(path, &text, findings);
    }
}

pub(crate) fn version(text: &str) -> Result<Version, Error> {
    Version::parse(text.trim().trim_start_matches('v')).map_err(|_| {
        Error::refused(format_args!(
            "ClawHub needs a version such as 1.0.0, not `{text}`; change it, or pass --version"
        ))
    })
}

fn marks_a_plugin(path: &str, bytes: &[u8]) -> bool {
    path == "openclaw.plugin.json"
        || path == "package.json"
            && serde_json::from_slice::<Value>(bytes).is_ok_and(|it| it["openclaw"].is_object())
}

/// `PATH:LINE` for the byte `at` of a file's `text`.
fn place(path: &str, text: &str, at: usize) -> String {
    format!("{path}:{}", text[..at].matches('\n').count() + 1)
}
