//! Warnings about text that loads, but probably does not do what its author meant.

use std::sync::LazyLock;

use regex::Regex;

use super::problem::{Problem, either};
use super::reader::{Known, Reader};
use super::tree::Node;
use crate::expr::{Condition, Origin, Reference, StepRef};
use crate::shell::{CodeContext, Hazard, HazardKind, ShellCommand};
use crate::workflow::Span;
use crate::{pipeline, spelling};

const FIELDS: [&str; 11] = [
    "json",
    "stdout",
    "approved",
    "response",
    "error",
    "errorMessage",
    "skipped",
    "approvedBy",
    "initiatedBy",
    "subject",
    "id",
];
/// How the names of Lobster's variables go on after `LOBSTER_`.
const VARIABLES: [&str; 11] = [
    "ARG_",
    "ARGS_JSON",
    "STATE_DIR",
    "CACHE_DIR",
    "SHELL",
    "OPENCLAW_BIN",
    "MAX_",
    "APPROVAL_",
    "LLM_",
    "PI_LLM_",
    "RUN_STATE_KEY",
];
/// Pipeline commands that are programs too.
const PROGRAMS: [&str; 5] = ["head", "sort", "jq", "openclaw.invoke", "clawd.invoke"];
/// Each search for a near miss reads every name, so a huge file gets only so many.
const MOST_NAMES_TO_SEARCH: usize = 200;

/// `{{a.b}}`, `${{ a.b }}` and `${a.b}`. A path that starts with a dot is Go's, as in `docker --format`.
static FOREIGN_REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\$?\{\{ *([A-Za-z_][\w.-]*) *\}\}|\$\{([A-Za-z_][\w-]*\.[\w.-]+)\}"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(\{)?([A-Za-z_]\w*)"));

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    regex::RegexBuilder::new(source).unicode(false).build().expect("a valid pattern")
}

/// How a piece of text is used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Shell,
    Pipeline,
    /// References are replaced, and nothing else.
    Template,
    /// A template that its key's owner may go on to interpret.
    Added,
    /// Nothing is replaced in the place that this names.
    Literal(&'static str),
}

impl Reader<'_> {
    pub fn advise_all(&mut self, language: Language, node: &Node) {
        node.each_text(&mut |text, span| self.advise(language, text, span));
    }

    pub fn advise(&mut self, language: Language, text: &str, span: &Span) {
        if !self.advises {
            return;
        }
        for (reference, _) in Reference::find_all(text) {
            self.advise_on_reference(language, &reference, span);
        }
        // `{{…}}` belongs to the `template` and `map` stages, and to the templates of added keys.
        let has_own_braces =
            language == Language::Added || text.contains("template ") || text.contains("map ");
        for found in FOREIGN_REFERENCE.captures_iter(text) {
            let (written, [path]) = found.extract();
            let is_keyword = ["end", "else"].contains(&path);
            if !(is_keyword || has_own_braces && written.starts_with('{')) {
                let fix = match language {
                    Language::Literal(place) => format!("{place} is used as written"),
                    _ => self.native_spelling(path),
                };
                self.advise_at(written, span, format!("nothing replaces `{written}`"), fix);
            }
        }
    }

    pub fn advise_on_condition(&mut self, condition: &Condition, span: &Span) {
        for (reference, _) in condition.references() {
            if self.advises && self.is_live(reference) {
                self.advise_on_reference(Language::Template, reference, span);
            }
        }
    }

    pub fn advise_on_command(&mut self, command: &ShellCommand, span: &Span) {
        if !self.advises {
            return;
        }
        let text = command.source();
        let assigned = text.split('=').rev().skip(1).filter_map(|before| {
            before.rsplit(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').next()
        });
        self.variables.extend(assigned.map(str::to_owned));
        self.advise(Language::Shell, text, span);
        for found in VARIABLE.captures_iter(text) {
            self.advise_on_variable(&found[2], found.get(1).is_some(), span);
        }
        for words in command.commands() {
            let has_stage_flag = words.get(1).is_some_and(|word| word.starts_with("--"));
            let Some(name) = words.first().filter(|name| pipeline::is_command(name)) else { continue };
            if !PROGRAMS.contains(&name.as_str()) && (name != "exec" || has_stage_flag) {
                let message = format!("`{name}` is a pipeline stage, which the shell does not know");
                let fix = if name == "approve" {
                    "give the step `approval: required`"
                } else {
                    "write `pipeline:` in place of `run:`"
                };
                self.advise_at(name, span, message, fix);
            }
        }
        let hazards = command.hazards(|reference| match reference {
            Reference::Arg(name) => self.args.contains_key(name).then_some(Origin::Argument),
            Reference::Step(step) => {
                self.results.get(&step.step).filter(|known| **known != Known::Index).map(|_| Origin::Step)
            }
        });
        for hazard in hazards.iter().filter(|hazard| !is_usual(hazard)) {
            self.advise_at(&hazard.reference.to_string(), span, hazard.message(), hazard.fix());
        }
    }

    fn advise_on_reference(&mut self, language: Language, reference: &Reference, span: &Span) {
        let advice = match (language, reference) {
            (Language::Literal(_), Reference::Arg(name)) if !self.args.contains_key(name) => None,
            (Language::Literal(place), _) => self.is_live(reference).then(|| {
                let fix = "only text is filled in; pass the value as text, or on `stdin`";
                (format!("nothing replaces `{reference}` in {place}"), fix.into())
            }),
            (_, Reference::Arg(name)) => self.doubt_arg(name, language),
            (_, Reference::Step(step)) => self.doubt_step(step, language),
        };
        if let Some((message, fix)) = advice {
            self.advise_at(&reference.to_string(), span, message, fix);
        }
    }

    fn doubt_arg(&self, name: &str, language: Language) -> Option<(String, String)> {
        let shell_may_know = matches!(language, Language::Shell | Language::Pipeline);
        if self.args.contains_key(name) || shell_may_know && self.variables.contains(name) {
            return None;
        }
        let near = spelling::closest(name, self.args.keys().map(String::as_str).take(MOST_NAMES_TO_SEARCH));
        let is_shell_style = name.len() < 4 || !name.contains(char::is_lowercase);
        let fix = match near {
            _ if self.results.contains_key(name) => format!("write the step's output as `${name}.stdout`"),
            _ if shell_may_know && is_shell_style => return None,
            Some(meant) => format!("did you mean `${{{meant}}}`?"),
            None if shell_may_know => return None,
            None => "declare it under `args:`; environment variables are not replaced here".into(),
        };
        Some((format!("the workflow has no arg `{name}`"), fix))
    }

    fn doubt_step(&self, reference: &StepRef, language: Language) -> Option<(String, String)> {
        let (step, field) = (&reference.step, reference.path.first()?.as_str());
        match self.results.get(step) {
            Some(known) if field == "approved" && *known != Known::Approval => Some((
                format!("step `{step}` has no `approval`, so `{reference}` is never true"),
                format!("give `{step}` the key `approval: required`"),
            )),
            Some(_) if FIELDS.contains(&field) => None,
            Some(_) => {
                let fix = match spelling::closest(field, FIELDS) {
                    Some(meant) => format!("did you mean `${step}.{meant}`?"),
                    None => {
                        format!("write `${step}.json.{field}`, or use {}", either(FIELDS.into_iter().take(5)))
                    }
                };
                Some((format!("a step's result has no `{field}`, so `{reference}` is empty"), fix))
            }
            None if !FIELDS.contains(&field) || self.results.len() > MOST_NAMES_TO_SEARCH => None,
            None => {
                // To the shell, `$name.json` is a fine name for a file.
                let may_be_file = field == "json" && language == Language::Shell;
                let is_step_like =
                    self.ids.contains(step) || step.len() > 3 && self.result_like(step).is_some();
                (!may_be_file || is_step_like && !self.variables.contains(step)).then(|| {
                    let (cause, fix) = self.why_unknown(step);
                    (format!("nothing replaces `{reference}`: {cause}"), fix)
                })
            }
        }
    }

    fn advise_on_variable(&mut self, name: &str, is_braced: bool, span: &Span) {
        if self.variables.contains(name) {
            return;
        }
        if let Some(rest) = name.strip_prefix("LOBSTER_") {
            if !VARIABLES.iter().any(|known| rest.starts_with(known)) {
                let fix = "read an earlier step with `stdin: $ID.stdout`, or `env: {NAME: $ID.stdout}`";
                self.advise_at(name, span, format!("nothing sets `{name}`"), fix);
            }
        } else if !is_braced && self.args.contains_key(name) && !self.results.contains_key(name) {
            let message = format!("`${name}` is a shell variable, not the arg");
            self.advise_at(&format!("${name}"), span, message, format!("write `${{{name}}}`"));
        }
    }

    /// How to write what another tool would call `path`, such as `args.city` or `steps.fetch.output`.
    fn native_spelling(&self, path: &str) -> String {
        let mut keys = path.split('.').skip_while(|key| ["args", "inputs", "steps"].contains(key));
        match (keys.next(), keys.collect::<Vec<_>>()) {
            (Some(arg), _) if self.args.contains_key(arg) => format!("write `${{{arg}}}`"),
            (Some(step), rest) if self.results.contains_key(step) => {
                let is_field = rest.first().is_some_and(|field| FIELDS.contains(field));
                format!("write `${step}.{}`", if is_field { rest.join(".") } else { "stdout".into() })
            }
            _ => "write an arg as `${name}`, and a step's output as `$ID.stdout` or `$ID.json`".into(),
        }
    }

    fn advise_at(&mut self, fragment: &str, span: &Span, message: String, fix: impl std::fmt::Display) {
        self.report.add_at(fragment, Problem::warning(span, message, fix));
    }
}

/// Arithmetic is written for numbers, and an arg in shell code for its default. A run checks both.
fn is_usual(hazard: &Hazard) -> bool {
    match hazard.kind {
        HazardKind::Shell(context) => context == CodeContext::Arithmetic || hazard.origin == Origin::Argument,
        HazardKind::Foreign(_) => false,
    }
}
