//! The login that the `clawhub` CLI keeps.

use std::fs;
use std::path::PathBuf;

use serde::Deserialize;
use taskflow_core::Env;

use crate::Error;

#[derive(Default, Deserialize)]
pub(super) struct Login {
    pub registry: Option<String>,
    pub token: Option<String>,
}

impl Login {
    /// Empty if the user has never logged in.
    pub fn read(env: &Env) -> Result<Self, Error> {
        let Some(path) = places(env).into_iter().find(|path| path.exists()) else {
            return Ok(Self::default());
        };
        let text = fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        // The parser's own message could quote the token.
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| Error::refused(format_args!("{} is damaged; run `clawhub login`", path.display())))
    }
}

/// A setting of the `clawhub` CLI, which also answers to its former name.
pub(super) fn setting(env: &Env, name: &str) -> Option<String> {
    env.get(&format!("CLAWHUB_{name}")).or_else(|| env.get(&format!("CLAWDHUB_{name}")))
}

fn places(env: &Env) -> Vec<PathBuf> {
    if let Some(path) = setting(env, "CONFIG_PATH") {
        return vec![path.into()];
    }
    let home = env.get("HOME").map(PathBuf::from);
    let base = if cfg!(target_os = "macos") {
        home.map(|home| home.join("Library/Application Support"))
    } else {
        env.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(home?.join(".config")))
    };
    base.iter()
        .flat_map(|base| ["clawhub", "clawdhub"].map(|name| base.join(name).join("config.json")))
        .collect()
}
