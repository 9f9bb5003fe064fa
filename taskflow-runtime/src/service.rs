//! The file that has systemd or launchd keep the daemon running.
//!
//! By default each kills all that a service has started when it stops. Both are told not to, so that a
//! step carries on through a restart and the next daemon adopts it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use strum::{Display, EnumString, VariantNames};
use taskflow_connectors::models;
use taskflow_core::{Env, SecretRef};

use crate::jobs::folder;
use crate::{Config, Error, Home};

const LABEL: &str = "taskflow";
/// The variables that are copied into the file. None of them is a secret.
const SETTINGS: [&str; 5] = ["PATH", "TZ", "TASKFLOW_LISTEN", "TASKFLOW_MODEL", "TASKFLOW_LOG"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const OF_THIS_SYSTEM: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

#[derive(Debug, Clone)]
pub struct Service {
    pub home: Home,
    manager: Manager,
    program: String,
    arguments: Vec<String>,
    variables: Vec<(&'static str, String)>,
}

impl Service {
    /// This program serving `folders`, with the state folder and the settings that `env` has.
    pub fn new(manager: Manager, env: &Env, folders: &[PathBuf]) -> Result<Self, Error> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let program = std::env::current_exe().map_err(Error::io("find", Path::new(LABEL)))?;
        let home = Home::locate(env)?;
        let mut arguments = vec!["serve".to_owned()];
        for folder in folders {
            arguments.push(text(&folder::locate(folder)?));
        }
        let mut variables = vec![("TASKFLOW_HOME", text(home.path()))];
        variables.extend(SETTINGS.into_iter().filter_map(|name| Some((name, env.get(name)?))));
        Ok(Self { home, manager, program: text(&program), arguments, variables })
    }

    /// Where the manager looks for it.
    pub fn path(&self, env: &Env) -> Option<PathBuf> {
        let in_home = |path: &str| std::env::home_dir().map(|home| home.join(path));
        match self.manager {
            Manager::Systemd => {
                let config = env.get("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| in_home(".config"))?;
                Some(config.join(format!("systemd/user/{LABEL}.service")))
            }
            Manager::Launchd => in_home(&format!("Library/LaunchAgents/{LABEL}.plist")),
        }
    }

    pub fn text(&self) -> String {
        match self.manager {
            Manager::Systemd => self.unit(),
            Manager::Launchd => self.property_list(),
        }
    }

    /// What is left for a person to do, once the file is at `path`.
    pub fn next_steps(&self, path: &Path) -> String {
        match self.manager {
            Manager::Systemd => format!(
                "Put the daemon's tokens and keys in {}, one NAME=VALUE a line. Then start it, and let it \
                 run while you are logged out:\n  systemctl --user daemon-reload\n  \
                 systemctl --user enable --now {LABEL}\n  loginctl enable-linger",
                self.secrets().display()
            ),
            Manager::Launchd => format!(
                "The agent does not get your shell's variables, so write secrets in config.toml as \
                 {{file = \"PATH\"}}. Then start it:\n  launchctl bootstrap gui/$(id -u) {}",
                shlex::try_quote(&path.to_string_lossy()).unwrap_or_default()
            ),
        }
    }

    /// The variables that taskflow reads and `env` has, but that stay out of the file as they may be secret.
    pub fn left_behind(&self, env: &Env) -> Result<Vec<String>, Error> {
        let secrets = Config::load(&self.home.config())?.secrets().into_iter();
        let secrets = secrets.filter_map(|secret| match secret {
            SecretRef::Env(name) => Some(name),
            SecretRef::File(_) => None,
        });
        let others = models::url_variables().chain(["OPENCLAW_URL", "OPENCLAW_TOKEN"]).map(String::from);
        let names: BTreeSet<_> = secrets.chain(others).collect();
        Ok(names.into_iter().filter(|name| env.get(name).is_some()).collect())
    }

    fn secrets(&self) -> PathBuf {
        self.home.path().join("service.env")
    }

    fn unit(&self) -> String {
        let arguments = self.arguments.iter().map(|word| unit_word(&word.replace('$', "$$")));
        let command: Vec<_> = std::iter::once(unit_word(&self.program)).chain(arguments).collect();
        let variables: Vec<_> =
            self.variables.iter().map(|(name, value)| unit_word(&format!("{name}={value}"))).collect();
        format!(
            "[Unit]
Description=taskflow daemon
StartLimitIntervalSec=0

[Service]
ExecStart={}
Environment={}
EnvironmentFile=-{}
# Steps carry on through a restart, and the next daemon adopts them.
KillMode=process
# A step that runs out of memory must not stop the daemon.
OOMPolicy=continue
Restart=always
RestartSec=5

[Install]
WantedBy=default.target
",
            command.join(" "),
            variables.join(" "),
            self.secrets().to_string_lossy().replace('%', "%%"),
        )
    }

    fn property_list(&self) -> String {
        let command = std::iter::once(&self.program).chain(&self.arguments);
        let command: Vec<_> = command.map(|word| xml_string(word)).collect();
        let variables: Vec<_> = self
            .variables
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", xml_string(value)))
            .collect();
        let log = xml_string(&self.home.path().join("daemon.log").to_string_lossy());
        format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
    {}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    {}
  </dict>
  <!-- Steps carry on through a restart, and the next daemon adopts them. -->
  <key>AbandonProcessGroup</key><true/>
  <key>KeepAlive</key><true/>
  <key>StandardOutPath</key>{log}
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#,
            command.join("\n    "),
            variables.join("\n    "),
        )
    }
}

/// One word of a unit file, in which `%` would start a specifier.
fn unit_word(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('%', "%%");
    format!("\"{escaped}\"")
}

fn xml_string(text: &str) -> String {
    format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
}
