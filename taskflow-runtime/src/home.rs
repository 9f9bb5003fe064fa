//! The folder that holds all of taskflow's state.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use taskflow_core::{Blobs, Env};
use taskflow_lobster::expr::Scope;

use crate::Error;

#[derive(Debug, Clone)]
pub struct Home {
    root: PathBuf,
    /// Holds what belongs to flows: the database, large outputs and live processes.
    records: PathBuf,
}

impl Home {
    /// `$TASKFLOW_HOME`, else `~/.taskflow`. It need not exist yet.
    pub fn locate(env: &Env) -> Result<Self, Error> {
        let named = env.get("TASKFLOW_HOME").map(PathBuf::from);
        let folder = named.or_else(|| Some(std::env::home_dir()?.join(".taskflow")));
        Self::at(&folder.ok_or_else(|| Error::refused("there is no home folder; set TASKFLOW_HOME"))?)
    }

    pub fn at(folder: &Path) -> Result<Self, Error> {
        let root = std::path::absolute(folder).map_err(Error::io("find", folder))?;
        Ok(Self { records: root.clone(), root })
    }

    /// The same configuration and packages, with records of its own in `subfolder` of those here.
    pub fn apart(&self, subfolder: impl AsRef<Path>) -> Self {
        Self { root: self.root.clone(), records: self.records.join(subfolder) }
    }

    pub fn records(&self) -> &Path {
        &self.records
    }

    /// Creates it if need be, for its owner's eyes only.
    pub fn create(&self) -> Result<(), Error> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(self.run())
            .map_err(Error::io("create", &self.root))
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    pub fn database(&self) -> PathBuf {
        self.records.join("state.sqlite")
    }

    pub fn config(&self) -> PathBuf {
        self.root.join("config.toml")
    }

    /// The installed workflows, each in a folder of its own.
    pub fn packages(&self) -> PathBuf {
        self.root.join("packages")
    }

    /// What sources last answered. It is safe to delete.
    pub fn cache(&self) -> PathBuf {
        self.root.join("cache")
    }

    /// Programs that steps find with no set-up.
    pub fn programs(&self) -> PathBuf {
        self.root.join("bin")
    }

    /// Where live processes find each other.
    pub fn run(&self) -> PathBuf {
        self.records.join("run")
    }

    /// What a task has printed so far.
    pub fn log(&self, flow_id: &str, task_id: &str) -> PathBuf {
        self.blobs(flow_id).folder().join(format!("{task_id}.log"))
    }

    /// A scope that can read a flow's large outputs.
    pub(crate) fn scope(&self, flow_id: &str) -> Scope {
        Scope::default().with_blobs(self.blobs(flow_id))
    }

    /// A flow's large outputs.
    pub fn blobs(&self, flow_id: &str) -> Blobs {
        Blobs::new(self.all_blobs().join(flow_id))
    }

    /// Holds a folder for each flow, or task without one, that has large outputs or logs.
    pub(crate) fn all_blobs(&self) -> PathBuf {
        self.records.join("blobs")
    }
}
