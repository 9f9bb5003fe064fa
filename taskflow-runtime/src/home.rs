//! The folder that holds all of taskflow's state.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use taskflow_core::{Blobs, Env};

use crate::Error;

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// `$TASKFLOW_HOME`, else `~/.taskflow`. It need not exist yet.
    pub fn locate(env: &Env) -> Result<Self, Error> {
        let named = env.get("TASKFLOW_HOME").map(PathBuf::from);
        let folder = named.or_else(|| Some(std::env::home_dir()?.join(".taskflow")));
        Self::at(&folder.ok_or_else(|| Error::refused("there is no home folder; set TASKFLOW_HOME"))?)
    }

    pub fn at(folder: &Path) -> Result<Self, Error> {
        std::path::absolute(folder).map(Self).map_err(Error::io("find", folder))
    }

    /// Creates it if need be, for its owner's eyes only.
    pub fn create(&self) -> Result<(), Error> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.run()).map_err(Error::io("create", &self.0))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("state.sqlite")
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.toml")
    }

    /// The installed workflows, each in a folder of its own.
    pub fn packages(&self) -> PathBuf {
        self.0.join("packages")
    }

    /// What sources last answered. It is safe to delete.
    pub fn cache(&self) -> PathBuf {
        self.0.join("cache")
    }

    /// Programs that steps find with no set-up.
    pub fn programs(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// Where live processes find each other.
    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// What a task has printed so far.
    pub fn log(&self, flow_id: &str, task_id: &str) -> PathBuf {
        self.blobs(flow_id).folder().join(format!("{task_id}.log"))
    }

    /// A flow's large outputs.
    pub fn blobs(&self, flow_id: &str) -> Blobs {
        Blobs::new(self.all_blobs().join(flow_id))
    }

    /// Holds a folder for each flow, or task without one, that has large outputs or logs.
    pub(crate) fn all_blobs(&self) -> PathBuf {
        self.0.join("blobs")
    }
}
