//! Runs the built program in a folder of its own, with its own state and a bare environment.
//!
//! ```no_run
//! # use taskflow_testkit::sandbox::Sandbox;
//! let sandbox = Sandbox::new().file("hello.lobster", "steps: [{id: a, run: echo hi}]");
//! sandbox.run("run hello.lobster").ok().prints("hi");
//! ```

mod process;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub use self::process::{Ran, Running, eventually};

/// The built `taskflow`.
pub fn binary() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_taskflow")
        .expect("cargo sets CARGO_BIN_EXE_taskflow for the program's tests")
        .into()
}

pub struct Sandbox {
    root: TempDir,
    env: BTreeMap<String, String>,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("work")).unwrap();
        let sandbox = Self { root, env: BTreeMap::new() };
        let (user_home, home) = (sandbox.root.path().to_owned(), sandbox.home());
        sandbox
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", user_home.display())
            .env("TASKFLOW_HOME", home.display())
            .env("TASKFLOW_LISTEN", "127.0.0.1:0")
            .env("USER", "tester")
            .env("TZ", "UTC")
    }

    pub fn env(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.env.insert(name.into(), value.to_string());
        self
    }

    pub fn file(self, path: &str, text: impl AsRef<str>) -> Self {
        self.write(path, text);
        self
    }

    pub fn config(self, toml: impl AsRef<str>) -> Self {
        self.file("../state/config.toml", toml)
    }

    /// A text that starts with `#!` is made executable.
    pub fn write(&self, path: &str, text: impl AsRef<str>) {
        let (path, text) = (self.path(path), text.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        if text.starts_with("#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Within the folder that commands run in.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("work").join(path)
    }

    /// `$TASKFLOW_HOME`
    pub fn home(&self) -> PathBuf {
        self.root.path().join("state")
    }

    /// Any program, in this sandbox.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(self.path("")).stdin(Stdio::null());
        command
    }

    /// `taskflow`, with `line` split as a shell would split it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(line).unwrap());
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        self.spawn(line).wait()
    }

    pub fn spawn(&self, line: &str) -> Running {
        Running::start(&mut self.command(line))
    }

    /// The JSON that a successful command prints.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.run(line).ok().json()
    }

    /// A daemon that is ready. It is killed when it is dropped.
    pub fn serve(&self, arguments: &str) -> Running {
        let daemon = self.spawn(&format!("serve {arguments}"));
        daemon.wait_for_log("taskflow is ready");
        daemon
    }
}
