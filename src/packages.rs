//! What the commands that deal with packages share.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use taskflow_clawhub::{Context, Finding, Needs, Shelf, Shelved};
use taskflow_core::Env;
use taskflow_runtime::definition::DIALECT;
use taskflow_runtime::{Config, Definition, Home};

use crate::terminal::{inert, note};

/// The installed package of this name. No workflow file's path can be one, since a name has no dot.
pub fn find(name: &str) -> Option<Shelved> {
    Shelf::new(Home::locate(&Env::default()).ok()?.packages()).find(name)
}

/// The workflow file or installed package that `target` names, and the folder to run it in.
pub fn load(target: &Path) -> Result<(Definition, PathBuf)> {
    Ok(match target.to_str().and_then(find) {
        Some(Shelved { workflow, folder }) => (Definition::load(&workflow)?, folder),
        None => (Definition::load(target)?, working_directory()?),
    })
}

pub fn working_directory() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the working directory")
}

pub fn context() -> Result<Context> {
    let env = Env::default();
    let secrets = Config::load(&Home::locate(&env)?.config())?.secrets();
    Ok(Context { dialect: DIALECT.clone(), env, secrets })
}

pub fn warn(warnings: &[Finding]) {
    for warning in warnings {
        note(inert(&format!("warning: {warning}")));
    }
}

/// A line for the programs and one for the variables, where there are any.
pub fn describe(needs: &Needs) -> String {
    let variables = needs.variables.iter();
    let variables = variables
        .map(|(name, need)| [name.as_str(), if need.required { "" } else { " (optional)" }].concat());
    let lists = [("Programs", Vec::from_iter(needs.programs.clone())), ("Variables", variables.collect())];
    let lists = lists.iter().filter(|(_, names)| !names.is_empty());
    lists.map(|(title, names)| ["\n", title, " it needs: ", &names.join(", ")].concat()).collect()
}
