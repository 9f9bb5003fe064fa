//! The programs and variables that a workflow needs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use serde::Serialize;

/// Every Linux and macOS has these, or taskflow itself provides them.
const ALWAYS_THERE: &str = "awk basename cat chmod clawd.invoke cmp cp cut date dirname env expr find grep head ln \
    ls mkdir mktemp mv openclaw.invoke printenv rm rmdir sed sh sleep sort tail taskflow tee touch tr uniq wc xargs";

/// The system, the shell or taskflow sets these.
const ALWAYS_SET: &str = "HOME HOSTNAME IFS LANG LINENO LOGNAME OLDPWD OPTARG OPTIND OSTYPE PATH PIPESTATUS PPID PWD \
    RANDOM REPLY SECONDS SHELL TERM TMPDIR TZ UID USER";
const ALWAYS_SET_PREFIXES: [&str; 4] = ["BASH", "LC_", "LOBSTER_", "TASKFLOW_"];

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Needs {
    /// Beside taskflow and the standard tools.
    pub programs: BTreeSet<String>,
    pub variables: BTreeMap<String, Need>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Need {
    pub required: bool,
    pub description: String,
}

impl Needs {
    pub fn required_variables(&self) -> impl Iterator<Item = &String> {
        self.variables.iter().filter(|(_, need)| need.required).map(|(name, _)| name)
    }

    pub(super) fn program(&mut self, name: &str) {
        let is_name = name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '+'));
        if is_name && !ALWAYS_THERE.split(' ').any(|it| it == name) {
            self.programs.insert(name.to_owned());
        }
    }

    pub(super) fn variable(&mut self, name: &str, required: bool, description: impl Display) {
        if self.variables.get(name).is_none_or(|known| required && !known.required) {
            self.variables.insert(name.to_owned(), Need { required, description: description.to_string() });
        }
    }

    pub(super) fn of_pipeline(&mut self, text: &str) {
        if ["openclaw.invoke", "clawd.invoke", "llm_task.invoke", "llm.invoke"]
            .iter()
            .any(|it| text.contains(it))
        {
            self.variable("OPENCLAW_URL", false, "The address of the OpenClaw gateway");
            self.variable("OPENCLAW_TOKEN", false, "The token of the OpenClaw gateway");
        }
    }
}

/// Whether a variable is for the user to set. By custom, a script's own are in lower case.
pub(super) fn is_setting(name: &str) -> bool {
    name.len() > 1
        && !name.contains(char::is_lowercase)
        && !ALWAYS_SET.split(' ').any(|it| it == name)
        && !ALWAYS_SET_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn is_credential(name: &str) -> bool {
    name.split('_')
        .any(|word| matches!(word, "KEY" | "TOKEN" | "SECRET" | "PASSWORD" | "PASS" | "PAT" | "WEBHOOK"))
}
