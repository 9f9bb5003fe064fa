//! What shell commands and helper scripts start and read.

use std::fs::File;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;
use taskflow_lobster::document::LARGEST_FILE;
use taskflow_lobster::expr::Scope;
use taskflow_lobster::shell::ShellCommand;

use super::files::{Site, is_system_path, resolve};
use super::{Surveyor, needs};
use crate::package::extension;
use crate::pattern;

static INTERPRETER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\A#!\s*\S*/(?:env\s+(?:-\S+\s+)*)?([\w.-]+)"));

/// `NAME=…`, `for NAME` and `read NAME…`.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?:^|[\s;(&|])(?:(?<name>\w+)=(?<value>"?\$\{?\w+)?|(?:for|read)(?<names>(?: +[\w-]+)+))"#)
});

/// A variable that Python, JavaScript or Ruby reads. Only Python's `environ[…]` fails without it.
static LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:(?<strict>environ\[)|environ\.get\(|getenv\(|ENV\[|ENV\.fetch\(|process\.env[.\[])\s*["']?(?<name>[A-Z][A-Z0-9_]+)"#,
    )
});

/// A module that Python or JavaScript imports without its extension.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^\s*(?:from +(?<package>[\w.]+) +)?import +(?<python>[\w., ]+)|["'](?<js>\.\.?/[\w./-]+)["']"#,
    )
});

impl Surveyor<'_> {
    /// A command that a workflow runs.
    pub(super) fn command(&mut self, site: &Site<'_>, command: &ShellCommand) {
        self.mentions(site, command.source());
        for path in self.shell_needs(site, command) {
            if resolve(&site.cwd, &path).is_some() {
                self.missing(site, &path);
            } else {
                self.outside(&site.place(), &path);
            }
        }
    }

    /// A file that came with the workflow. If it is a script, it may need more.
    pub(super) fn helper(&mut self, file: &str) {
        let mut text = String::new();
        let read = File::open(self.root.join(file))
            .and_then(|it| it.take(LARGEST_FILE as u64).read_to_string(&mut text));
        if read.is_err() || self.workflows.contains(file) {
            return;
        }
        let scope = Scope::default();
        let site = Site::new(file, &scope);
        let interpreter = INTERPRETER.captures(&text).map(|found| found[1].to_owned());
        self.survey.needs.program(interpreter.as_deref().unwrap_or_default());

        let language = interpreter.unwrap_or_else(|| extension(file));
        match language.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "dash" | "zsh" => drop(self.shell_needs(&site, &ShellCommand::parse(&text))),
            "python" | "py" | "node" | "js" | "mjs" | "cjs" | "ts" | "ruby" | "rb" => {
                self.script_needs(&site, &text);
            }
            _ => return,
        }
        let code: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        self.loose_mentions(&site, &code.join("\n"));
    }

    /// Notes the programs and variables. Returns the programs with a path that are not in the package.
    fn shell_needs(&mut self, site: &Site<'_>, command: &ShellCommand) -> Vec<String> {
        let used = command.needs();
        let own = defined_in(command.source());
        for variable in
            used.variables.iter().filter(|it| needs::is_setting(&it.name) && !own.contains(&&*it.name))
        {
            self.survey.needs.variable(
                &variable.name,
                !variable.has_default,
                format_args!("Read by {}", site.place()),
            );
        }
        let mut strays = Vec::new();
        for program in used.programs {
            if !program.contains('/') || is_system_path(&program) {
                self.survey.needs.program(program.rsplit('/').next().unwrap_or_default());
            } else if let Some(file) = self.find(site, &program) {
                self.survey.executables.insert(file);
            } else {
                strays.push(program);
            }
        }
        strays
    }

    fn script_needs(&mut self, site: &Site<'_>, text: &str) {
        for found in LOOKUP.captures_iter(text).filter(|found| needs::is_setting(&found["name"])) {
            let required = found.name("strict").is_some();
            self.survey.needs.variable(&found["name"], required, format_args!("Read by {}", site.file));
        }
        for found in IMPORT.captures_iter(text) {
            let text = |group| found.name(group).map_or("", |it| it.as_str());
            let package = text("package").trim_start_matches('.');
            let modules = text("python").split([',', ' ']).map(|name| format!("{package}.{name}"));
            let stems = modules.map(|module| module.trim_matches('.').replace('.', "/"));
            for stem in stems.chain([package.replace('.', "/")]).filter(|stem| !stem.is_empty()) {
                self.find(site, &format!("{stem}.py"))
                    .or_else(|| self.find(site, &format!("{stem}/__init__.py")));
            }
            if let Some(stem) = found.name("js").map(|stem| stem.as_str()) {
                self.find(site, &format!("{stem}.js")).or_else(|| self.find(site, &format!("{stem}.ts")));
            }
        }
    }
}

/// The variables that a script sets itself, other than from the same variable.
fn defined_in(script: &str) -> Vec<&str> {
    let mut defined = Vec::new();
    for found in DEFINITION.captures_iter(script) {
        let text = |group| found.name(group).map_or("", |it| it.as_str());
        if text("value").trim_start_matches(['"', '$', '{']) != text("name") {
            defined.push(text("name"));
        }
        defined.extend(text("names").split(' '));
    }
    defined
}
