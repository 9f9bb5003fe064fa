//! Writes the `SKILL.md` that tells an agent how to use a workflow.

use std::fmt::Write;

use semver::Version;
use serde_json::{Value, json};
use taskflow_core::one_line;
use taskflow_lobster::js;
use taskflow_lobster::workflow::ArgSpec;

use crate::rules::slug;
use crate::{Error, Needs, Survey};

const BEGIN: &str = "<!-- taskflow pack: begin -->";
const END: &str = "<!-- taskflow pack: end. Text after this line is kept. -->";

pub(crate) struct Skill<'a> {
    pub slug: &'a str,
    pub version: Option<&'a Version>,
    pub workflow: &'a str,
    pub survey: &'a Survey,
    /// Where taskflow's source is, if the author said.
    pub taskflow_url: Option<&'a str>,
    /// The author's set-up notes.
    pub notes: &'a str,
    /// What the author added to the `SKILL.md` that this one replaces.
    pub kept: &'a str,
}

/// The text of a `SKILL.md` without the part that `pack` wrote.
pub(crate) fn authored(body: &str) -> String {
    let parts = body.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = parts.unwrap_or((body, ""));
    format!("{}\n\n{}", before.trim(), after.trim()).trim().to_owned()
}

impl Skill<'_> {
    pub fn render(&self) -> Result<String, Error> {
        let front = serde_saphyr::to_string(&self.front_matter()).map_err(Error::refused)?;
        let workflow = &self.survey.workflow;
        let required = workflow.args.iter().filter(|(_, spec)| spec.required && spec.default.is_none());
        let body = format!(
            include_str!("skill.md.in"),
            title = slug::title(self.slug),
            description = self.description(),
            workflow = self.workflow,
            slug = self.slug,
            get_taskflow = self.get_taskflow(),
            needs = needs(&self.survey.needs),
            notes = paragraph(self.notes),
            args = paragraph(&self.args()),
            required_args =
                required.map(|(name, _)| [" --arg ", name, "=VALUE"].concat()).collect::<String>(),
            gate = if self.survey.has_gate { include_str!("gate.md.in") } else { "" },
            schedule =
                if workflow.added("schedule").is_some() { "" } else { " --cron \"0 7 * * 1-5\" --tz UTC" },
        );
        Ok(format!("---\n{front}---\n\n{BEGIN}\n{body}{END}\n{}", paragraph(self.kept)))
    }

    fn front_matter(&self) -> Value {
        let needs = &self.survey.needs;
        let bins: Vec<_> =
            ["taskflow"].into_iter().chain(needs.programs.iter().map(String::as_str)).collect();
        let mut openclaw = json!({"os": ["darwin", "linux"], "requires": {"bins": bins}});
        if needs.required_variables().next().is_some() {
            openclaw["requires"]["env"] = needs.required_variables().cloned().collect();
        }
        if !needs.variables.is_empty() {
            let variables = needs.variables.iter();
            openclaw["envVars"] = variables
                .map(|(name, need)| json!({"name": name, "required": need.required, "description": need.description}))
                .collect();
        }
        let mut front = json!({"name": self.slug, "description": self.description()});
        if let Some(version) = self.version {
            front["version"] = version.to_string().into();
        }
        let contents = json!({"workflow": self.workflow, "files": self.survey.files});
        front["metadata"] = json!({"openclaw": openclaw, "taskflow": contents});
        front
    }

    fn description(&self) -> String {
        let written =
            self.survey.workflow.description.as_deref().map(one_line).filter(|text| !text.is_empty());
        written.unwrap_or_else(|| format!("Runs the {} workflow with taskflow", self.slug))
    }

    fn get_taskflow(&self) -> String {
        let build =
            |url| format!("With Rust installed, `cargo install --locked --git {url} taskflow` builds it.");
        self.taskflow_url.map_or_else(
            || {
                let caution = "Ask for the URL of its repository, or for a release binary to put on `PATH`: \
                    a registry's package of the same name may be another program.";
                format!("{}\n{caution}", build("URL"))
            },
            build,
        )
    }

    fn args(&self) -> String {
        let args = &self.survey.workflow.args;
        let lines: String = args.iter().map(|(name, spec)| arg(name, spec)).collect();
        if args.is_empty() { lines } else { format!("Set an argument with `--arg NAME=VALUE`:\n\n{lines}") }
    }
}

fn arg(name: &str, spec: &ArgSpec) -> String {
    let standing = match &spec.default {
        Some(default) => format!("default `{}`", one_line(&js::text_of(default))),
        None if spec.required => "required".to_owned(),
        None => "optional".to_owned(),
    };
    let about = spec.description.as_deref().map(|text| format!(": {}", one_line(text))).unwrap_or_default();
    format!("- `{name}` ({standing}){about}\n")
}

fn needs(needs: &Needs) -> String {
    if *needs == Needs::default() {
        return "It needs no other program and no variable.".to_owned();
    }
    let mut text =
        "It needs the following. Have the user set variables themselves, outside the chat.\n".to_owned();
    for program in &needs.programs {
        let _ = write!(text, "\n- The program `{program}`.");
    }
    for (name, need) in &needs.variables {
        let optional = if need.required { "" } else { " (optional)" };
        let _ = write!(text, "\n- The variable `{name}`{optional}. {}.", need.description);
    }
    text
}

/// `text` set off from what comes before, or nothing.
fn paragraph(text: &str) -> String {
    if text.trim().is_empty() { String::new() } else { format!("\n{}\n", text.trim()) }
}
