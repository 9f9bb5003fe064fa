//! The workflows in the served folders: the only ones that a caller can start.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use taskflow_lobster::workflow::{ArgSpec, ArgType};
use taskflow_runtime::Definition;
use taskflow_runtime::jobs::folder;

use crate::problem::Problem;

#[derive(Debug, Clone)]
pub struct Catalog {
    pub folders: Vec<PathBuf>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Workflows {
    pub workflows: Vec<Listing>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[schemars(rename = "Workflow")]
pub struct Listing {
    pub name: String,
    pub file: PathBuf,
    pub description: Option<String>,
    pub args: IndexMap<String, Arg>,
    /// Why it cannot be run.
    pub problem: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Arg {
    #[serde(rename = "type")]
    kind: Option<ArgType>,
    required: bool,
    default: Option<Value>,
    description: Option<String>,
}

impl Catalog {
    pub fn list(&self) -> Workflows {
        Workflows { workflows: self.files().into_iter().map(Listing::of).collect() }
    }

    /// The file that `wanted` names: by its path, its file name or stem, or else its workflow's `name`.
    ///
    /// `wanted` is only ever compared with what the folders hold, and so cannot lead out of them.
    pub fn find(&self, wanted: &str) -> Result<PathBuf, Problem> {
        let (files, path) = (self.files(), Path::new(wanted.trim_start_matches("./")));
        let by_path = |file: &&PathBuf| {
            path.file_name().is_some() && (file.ends_with(path) || file.with_extension("").ends_with(path))
        };
        let by_name = |file: &&PathBuf| Definition::load(file).is_ok_and(|found| found.name() == wanted);
        let mut found: Vec<_> = files.iter().filter(by_path).collect();
        if found.is_empty() {
            found = files.iter().filter(by_name).collect();
        }
        match found[..] {
            [file] => Ok(file.clone()),
            [] => Err(Problem::not_found(format_args!(
                "no served workflow is named `{wanted}`; only the files in the served folders can be run"
            ))),
            [first, second, ..] => Err(Problem::invalid(format_args!(
                "`{wanted}` could be {} or {}; give more of its path",
                first.display(),
                second.display()
            ))),
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.folders.iter().flat_map(|served| folder::scan(served).files).collect();
        files.sort();
        files.dedup();
        files
    }
}

impl Listing {
    fn of(file: PathBuf) -> Self {
        match Definition::load(&file) {
            Ok(definition) => {
                let args = definition.workflow.args.iter().map(|(name, spec)| (name.clone(), Arg::of(spec)));
                let description = definition.workflow.description.clone();
                Self { name: definition.name(), file, description, args: args.collect(), problem: None }
            }
            Err(error) => {
                let name = file.file_stem().unwrap_or_default().to_string_lossy().into();
                Self { name, file, problem: Some(error.to_string()), ..Self::default() }
            }
        }
    }
}

impl Arg {
    fn of(spec: &ArgSpec) -> Self {
        let ArgSpec { default, description, required, kind } = spec.clone();
        Self { kind, required, default, description }
    }
}
