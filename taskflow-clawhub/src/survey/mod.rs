//! What a workflow does, which files it is made of and what it needs, found without running it.

mod added;
mod files;
mod needs;
mod scripts;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use taskflow_core::{Masker, SecretRef};
use taskflow_lobster::expr::{Scope, Template};
use taskflow_lobster::shell::ShellCommand;
use taskflow_lobster::workflow::{Action, GateOptions, Step, Workflow};
use taskflow_lobster::{document, js, pipeline};

use self::files::Site;
pub use self::needs::{Need, Needs};
use crate::{Context, Error, Findings, package};

/// Shorter values turn up in any text by chance, or are stand-ins such as `ollama`.
const MIN_SECRET_BYTES: usize = 7;

#[derive(Debug, Default)]
pub(crate) struct Survey {
    /// The workflow that was asked about, without its children.
    pub workflow: Workflow,
    /// From the workflow's folder.
    pub files: BTreeSet<String>,
    /// Those of the files that are started as programs.
    pub executables: BTreeSet<String>,
    pub needs: Needs,
    pub activities: Vec<Activity>,
    pub has_gate: bool,
    pub findings: Findings,
    /// The variables that hold secrets.
    secrets: BTreeSet<String>,
}

/// One thing that a step or a top-level key does.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Activity {
    pub file: String,
    /// Empty for a top-level key.
    pub step: String,
    /// The key, such as `run` or `deliver`.
    pub action: &'static str,
    /// Its value, with the args' defaults filled in.
    pub detail: String,
}

struct Surveyor<'a> {
    /// The package's folder, with no links in its path.
    root: PathBuf,
    context: &'a Context,
    survey: Survey,
    /// Files that were found and may name more.
    unread: Vec<String>,
    workflows: BTreeSet<String>,
    /// Args, steps and variables that a workflow defines itself.
    defined: BTreeSet<String>,
}

impl Survey {
    /// Surveys the workflow at `entry` in `folder`, and the files and folders in `extra`.
    pub fn of(folder: &Path, entry: &str, extra: &[String], context: &Context) -> Result<Self, Error> {
        let root = fs::canonicalize(folder).map_err(Error::io("find", folder))?;
        let (unread, workflows, defined) = Default::default();
        let mut surveyor = Surveyor { root, context, survey: Self::default(), unread, workflows, defined };
        surveyor.take(entry, entry);
        surveyor.survey.workflow = surveyor.workflow(entry)?;
        for path in extra {
            surveyor.include(path)?;
        }
        while let Some(path) = surveyor.unread.pop() {
            surveyor.helper(&path);
        }
        let Surveyor { mut survey, defined, .. } = surveyor;
        survey.needs.variables.retain(|name, _| !defined.contains(name));
        Ok(survey)
    }

    /// The context's secrets, and the present values of this workflow's.
    pub(crate) fn secret_values(&self, context: &Context) -> Masker {
        let names =
            self.needs.variables.keys().filter(|name| needs::is_credential(name)).chain(&self.secrets);
        let secrets = names.cloned().map(SecretRef::Env).chain(context.secrets.iter().cloned());
        let mut masker = Masker::default();
        for value in
            secrets.filter_map(|it| it.read(&context.env).ok()).filter(|it| it.len() >= MIN_SECRET_BYTES)
        {
            masker.add(&value);
        }
        masker
    }
}

impl Surveyor<'_> {
    fn workflow(&mut self, file: &str) -> Result<Workflow, Error> {
        self.workflows.insert(file.to_owned());
        let source = document::read(&self.root.join(file))?;
        let workflow = document::parse(&source, &self.context.dialect).into_workflow()?;
        let scope = Scope::new(workflow.default_args());
        let places = workflow.all_steps().map(|step| &step.place).chain([&workflow.place]);
        self.defined.extend(places.flat_map(|place| place.env.keys()).chain(workflow.args.keys()).cloned());
        self.defined.extend(workflow.all_steps().map(|step| step.id.clone()));

        let site = self.enter(&Site::new(file, &scope), &workflow.place);
        for added in &workflow.added {
            self.added(&site, added);
        }
        for step in &workflow.steps {
            self.step(&site, step)?;
        }
        self.find(&Site::new("", &scope), &document::test_file_of(file.as_ref()).to_string_lossy());
        Ok(workflow)
    }

    fn step(&mut self, outer: &Site<'_>, step: &Step) -> Result<(), Error> {
        let site = self.enter(&Site { step: step.id.clone(), ..outer.clone() }, &step.place);
        match &step.action {
            Action::Shell(command) => {
                let text = site.fill(command.template());
                self.command(&site, &ShellCommand::parse(&text));
                self.note(&site, "run", text);
            }
            Action::Pipeline(written) => {
                let text = site.fill(written.template());
                for command in pipeline::processes(&text) {
                    self.command(&site, &command);
                }
                self.mentions(&site, &text);
                self.survey.needs.of_pipeline(&text);
                self.note(&site, "pipeline", text);
            }
            Action::Added(added) => self.added(&site, added),
            Action::Child(child) => {
                let path = site.fill(&child.path);
                self.note(&site, "workflow", path.clone());
                for value in child.args.values() {
                    self.mentions(&site, &site.fill(&Template::new(js::text_of(value))));
                }
                if let Some(file) = self.require(&site, &path).filter(|file| !self.workflows.contains(file)) {
                    self.workflow(&file)?;
                }
            }
            Action::Input(input) => self.gate(&site, "input", Some(&input.prompt), &input.options),
            Action::Parallel(_) | Action::ForEach(_) | Action::Wait(_) | Action::PassThrough => {}
        }
        if let Some(approval) = &step.approval {
            self.gate(&site, "approval", approval.prompt.as_ref(), &approval.options);
        }
        step.inner_steps().iter().try_for_each(|inner| self.step(&site, inner))
    }

    fn gate(
        &mut self,
        site: &Site<'_>,
        action: &'static str,
        prompt: Option<&String>,
        options: &GateOptions,
    ) {
        self.survey.has_gate = true;
        self.note(site, action, prompt.cloned().unwrap_or_default());
        options.added.iter().for_each(|added| self.added(site, added));
    }

    fn include(&mut self, path: &str) -> Result<(), Error> {
        let scope = Scope::default();
        let site = Site::new(path, &scope);
        match files::resolve("", path).filter(|inside| self.root.join(inside).is_dir()) {
            Some(inside) => {
                for file in package::list(&self.root.join(&inside))? {
                    self.take(path, &Path::new(&inside).join(file).to_string_lossy());
                }
            }
            None => drop(self.require(&Site { folder: String::new(), ..site }, path)),
        }
        Ok(())
    }

    fn note(&mut self, site: &Site<'_>, action: &'static str, detail: String) {
        self.survey.activities.push(Activity {
            file: site.file.to_owned(),
            step: site.step.clone(),
            action,
            detail,
        });
    }
}
