//! Packs, publishes and installs workflows as ClawHub skills.
//!
//! A skill is a folder with a `SKILL.md`. [`Pack`] makes one from a workflow, [`Release`] uploads it,
//! and [`Shelf`] keeps the installed ones.
//!
//! ```
//! use taskflow_clawhub::{Context, Pack};
//! # let folder = tempfile::tempdir()?;
//! let file = folder.path().join("stars.lobster");
//! std::fs::write(&file, "steps:\n  - {id: count, run: 'gh api repos/$REPO | jq .stargazers_count'}\n")?;
//!
//! let pack = Pack { workflow: file, out: folder.path().join("skill"), slug: Some("star-count".into()), ..Pack::default() };
//! let packed = pack.write(&Context::default())?;
//! assert_eq!(packed.files, ["SKILL.md", "stars.lobster"]);
//! assert_eq!(Vec::from_iter(packed.needs.programs), ["gh", "jq"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod hub;
mod install;
mod manifest;
mod pack;
mod package;
mod publish;
mod rules;
mod skill;
mod survey;
#[cfg(test)]
mod tests;

use regex::Regex;
use taskflow_core::{Env, SecretRef};
use taskflow_lobster::Dialect;

use self::error::Findings;
pub use self::error::{Error, Finding};
pub use self::hub::Hub;
pub use self::install::{Install, Installed, Shelf, Shelved};
pub use self::pack::{Pack, Packed};
pub use self::publish::{Published, Release, Status, TERMS};
use self::survey::Survey;
pub use self::survey::{Activity, Need, Needs};

/// What the embedding program knows.
#[derive(Debug, Clone, Default)]
pub struct Context {
    pub dialect: Dialect,
    pub env: Env,
    /// Secrets whose values no package may hold, beside those that its workflow declares.
    pub secrets: Vec<SecretRef>,
}

#[expect(clippy::expect_used, reason = "every pattern is a literal that the tests compile")]
fn pattern(literal: &str) -> Regex {
    Regex::new(literal).expect("a valid pattern")
}
