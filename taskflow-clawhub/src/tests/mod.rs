mod installing;
mod packing;
mod publishing;
mod rules;

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use taskflow_core::Env;
use taskflow_lobster::{AddedKey, Dialect};
use tempfile::TempDir;

use crate::{Context, Error, Install, Installed, Pack, Packed, Shelf};

const HELLO: &str = "name: hello\nsteps: [{id: greet, run: echo hello}]\n";

/// An author's folder `src`, with `out` for the package and `shelf` for what is installed.
struct Desk {
    root: TempDir,
    context: Context,
}

impl Desk {
    /// With `workflow` as `src/main.lobster`.
    fn new(workflow: &str) -> Self {
        let keys =
            |names: &[&'static str]| names.iter().map(|name| AddedKey::of::<Value>(name, "")).collect();
        let dialect = Dialect {
            actions: keys(&["collect", "llm", "deliver"]),
            top_level: keys(&["secrets", "preflight", "schedule"]),
            gate: Vec::new(),
        };
        let root = TempDir::new().unwrap();
        let env = Env::from_iter([("CLAWHUB_CONFIG_PATH", root.path().join("login.json").to_str().unwrap())]);
        Self { root, context: Context { dialect, env, secrets: Vec::new() } }
            .file("src/main.lobster", workflow)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join(path)
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn order(&self) -> Pack {
        Pack { workflow: self.path("src/main.lobster"), out: self.path("out"), ..Pack::default() }
    }

    fn pack(&self) -> Packed {
        self.order().write(&self.context).unwrap()
    }

    /// Why it cannot be packed. Nothing may have been written.
    #[track_caller]
    fn refusal(&self) -> String {
        let error = self.order().write(&self.context).unwrap_err();
        assert!(!self.path("out").exists());
        error.to_string()
    }

    fn shelf(&self) -> Shelf {
        Shelf::new(self.path("shelf"))
    }

    fn source(&self, path: &str) -> Install {
        Install { source: self.path(path).display().to_string(), ..Install::default() }
    }

    async fn install(&self, install: Install) -> Result<Installed, Error> {
        self.shelf().install(&install, &self.context).await
    }
}

/// A workflow of one shell step.
fn running(command: &str) -> String {
    format!("name: hello\nsteps: [{{id: only, run: {}}}]\n", Value::from(command))
}

#[track_caller]
fn assert_has(text: impl std::fmt::Display, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
