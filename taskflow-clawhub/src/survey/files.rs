//! Which files a workflow is made of: those that it names, and those that they name in turn.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use taskflow_lobster::expr::{Scope, Template};
use taskflow_lobster::workflow::Place;

use super::Surveyor;
use crate::package::{extension, would_vanish};
use crate::{manifest, pattern};

/// Any machine has these, so naming a file in them does not tie a workflow to its author's.
const SYSTEM_FOLDERS: [&str; 10] =
    ["/bin", "/dev", "/etc", "/lib", "/opt", "/proc", "/sbin", "/sys", "/usr", "/System"];
const HOME_FOLDERS: [&str; 3] = ["/home", "/root", "/Users"];
const SCRIPT_EXTENSIONS: [&str; 8] = ["sh", "bash", "py", "js", "mjs", "ts", "rb", "pl"];

/// A word that could be a path, with what comes before it if that is a redirection or an expansion.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?<written>>\s*["']?|\w+://)?(?<computed>\$\w+|[)}]"?)?(?<path>[\w./~+%-]+)"#)
});

/// A path with spaces in it.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']([\w./+%-]+(?: [\w./+%-]+)+)["']"#));

/// Where a piece of text stands. Paths are from the package's folder.
#[derive(Clone)]
pub(super) struct Site<'a> {
    pub file: &'a str,
    pub folder: String,
    pub step: String,
    pub cwd: String,
    pub scope: &'a Scope,
}

impl<'a> Site<'a> {
    pub fn new(file: &'a str, scope: &'a Scope) -> Self {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned();
        Self { file, folder, step: String::new(), cwd: String::new(), scope }
    }

    /// The text with the args' defaults in it.
    pub fn fill(&self, template: &Template) -> String {
        template.render(self.scope).unwrap_or_else(|_| template.source().to_owned())
    }

    pub fn place(&self) -> String {
        if self.step.is_empty() {
            self.file.to_owned()
        } else {
            format!("{}, step `{}`", self.file, self.step)
        }
    }
}

impl Surveyor<'_> {
    /// The site under a workflow's or step's own `cwd` and `env`.
    pub(super) fn enter<'a>(&mut self, outer: &Site<'a>, place: &Place) -> Site<'a> {
        let mut site = outer.clone();
        if let Some(cwd) = place.cwd.as_ref().map(|cwd| outer.fill(cwd)).filter(|cwd| !cwd.contains('$')) {
            self.note(&site, "cwd", cwd.clone());
            match resolve("", &cwd) {
                Some(inside) => site.cwd = inside,
                None if cwd == "/tmp" || is_under(&cwd, &SYSTEM_FOLDERS) => {}
                None => self.outside(&site.place(), &cwd),
            }
        }
        for (name, value) in &place.env {
            let value = outer.fill(value);
            self.mentions(&site, &value);
            self.note(&site, "env", format!("{name}={value}"));
        }
        site
    }

    /// Takes the files that a workflow's `text` names, and objects to paths that leave the package.
    pub(super) fn mentions(&mut self, site: &Site<'_>, text: &str) {
        for (word, is_computed) in words(text) {
            if self.find(site, word).is_some() || is_computed {
                continue;
            }
            if is_foreign(site, word) {
                self.outside(&site.place(), word);
            } else if SCRIPT_EXTENSIONS.contains(&&*extension(word)) && !word.starts_with(['/', '~', '.']) {
                self.missing(site, word);
            }
        }
    }

    /// The same for a helper, where a path may be prose or test data. Only a real file outside counts.
    pub(super) fn loose_mentions(&mut self, site: &Site<'_>, text: &str) {
        for (word, _) in words(text) {
            if self.find(site, word).is_none()
                && is_foreign(site, word)
                && self.root.join(&site.folder).join(word).is_file()
            {
                self.outside(site.file, word);
            }
        }
    }

    /// Takes the file that `path` names from the working directory or from the site's own folder.
    pub(super) fn find(&mut self, site: &Site<'_>, path: &str) -> Option<String> {
        let mut candidates = [&site.cwd, &site.folder].into_iter().filter_map(|base| resolve(base, path));
        let file = candidates.find(|file| self.root.join(file).is_file())?;
        self.take(&site.place(), &file).then_some(file)
    }

    /// Takes a file that must be at `path` from the site's folder.
    pub(super) fn require(&mut self, site: &Site<'_>, path: &str) -> Option<String> {
        let place = site.place();
        match resolve(&site.folder, path) {
            _ if path.contains('$') => {
                let advice = "name the files that it can stand for with --include";
                self.survey.findings.warn(place, format_args!("the path `{path}` is computed; {advice}"));
            }
            Some(file) if self.root.join(&file).is_file() => return self.take(&place, &file).then_some(file),
            Some(_) => self.survey.findings.refuse(place, format_args!("there is no file `{path}`")),
            None => self.outside(&place, path),
        }
        None
    }

    /// Adds an existing file, unless it cannot travel with the package.
    pub(super) fn take(&mut self, place: &str, file: &str) -> bool {
        if fs::canonicalize(self.root.join(file)).is_ok_and(|real| !real.starts_with(&self.root)) {
            let problem = "links to a file outside the workflow's folder; replace the link with a copy";
            self.survey.findings.refuse(place, format_args!("`{file}` {problem}"));
            return false;
        }
        if would_vanish(file) {
            let problem =
                "would be left out by ClawHub, as are all dot files, node_modules and skill-card.md";
            self.survey
                .findings
                .refuse(place, format_args!("`{file}` {problem}; rename it, or do without it"));
            return false;
        }
        if !manifest::is_manifest(file) && self.survey.files.insert(file.to_owned()) {
            self.unread.push(file.to_owned());
        }
        true
    }

    pub(super) fn outside(&mut self, place: &str, path: &str) {
        let fix = "move it in and use a relative path, or make the path an arg with no default";
        self.survey.findings.refuse(place, format_args!("`{path}` is outside the workflow's folder; {fix}"));
    }

    pub(super) fn missing(&mut self, site: &Site<'_>, path: &str) {
        let advice = "if it is in another folder of the package, add it with --include";
        self.survey.findings.warn(site.place(), format_args!("`{path}` was not found; {advice}"));
    }
}

/// `path` from `base`, without `.` or `..`. `None` if it leaves the folder that `base` is in.
pub(super) fn resolve(base: &str, path: &str) -> Option<String> {
    if path.starts_with(['/', '~']) {
        return None;
    }
    let mut parts = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub(super) fn is_system_path(path: &str) -> bool {
    is_under(path, &SYSTEM_FOLDERS)
}

/// Whether `word` is a path that only the author's machine could have.
fn is_foreign(site: &Site<'_>, word: &str) -> bool {
    if word.starts_with('/') {
        return !is_system_path(word) && (is_under(word, &HOME_FOLDERS) || Path::new(word).is_file());
    }
    word.contains("../") && [&site.cwd, &site.folder].iter().all(|base| resolve(base, word).is_none())
}

fn is_under(path: &str, folders: &[&str]) -> bool {
    folders.iter().any(|folder| Path::new(path).starts_with(folder))
}

/// The words of `text` that could be files that it reads, and whether each follows an expansion, as in
/// `$(dirname "$0")/lib.sh`.
fn words(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let plain =
        WORD.captures_iter(text).filter(|found| found.name("written").is_none()).filter_map(|found| {
            let path = found.name("path")?.as_str();
            let is_computed = found.name("computed").is_some();
            Some((if is_computed { path.strip_prefix('/')? } else { path }, is_computed))
        });
    plain.chain(QUOTED.captures_iter(text).filter_map(|found| Some((found.get(1)?.as_str(), true))))
}
