//! What a step does.

use std::num::NonZeroUsize;

use jiff::Timestamp;
use taskflow_core::Period;

use super::advice::Language;
use super::field::Field;
use super::keys::StepKeys;
use super::problem::either;
use super::reader::{Known, Reader};
use super::shapes::{Count, Finish, Mapping, Scalar};
use super::step::Level;
use super::tree::Entry;
use crate::AddedKey;
use crate::expr::{Reference, Template};
use crate::pipeline::PipelineTemplate;
use crate::shell::ShellCommand;
use crate::workflow::{Action, Child, ForEach, Parallel, Step, Wait};

const ACTIONS: [&str; 7] = ["run", "pipeline", "workflow", "parallel", "for_each", "wait", "input"];

impl Reader<'_> {
    pub fn action(
        &mut self,
        step: &Step,
        keys: &StepKeys,
        added: &[(AddedKey, Entry)],
        level: Level,
    ) -> Action {
        if let (Some(_), Some(ignored)) = (keys.run.filled(), keys.command.filled()) {
            self.report.warn(&ignored.key_span, "`command` is ignored beside `run`", "remove one of the two");
        }
        let shell = if keys.run.entry.is_some() { &keys.run } else { &keys.command };
        let own = [&shell.entry, &keys.pipeline.entry, &keys.workflow.entry, &keys.wait.entry];
        let top_only = [&keys.parallel.entry, &keys.for_each.entry, &keys.input.entry];
        let written = own.into_iter().chain(top_only).flatten().chain(added.iter().map(|(_, entry)| entry));
        // As in Lobster, an empty command counts as none.
        let mut written: Vec<_> = written.filter(|entry| entry.value.text() != Some("")).collect();
        written.sort_by_key(|entry| entry.key_span.start);
        match written[..] {
            [] if step.approval.is_none() => self.report_no_action(step),
            [first, second, ..] => {
                let message =
                    format!("a step has one action, but this has `{}` and `{}`", first.key, second.key);
                self.report.error(&second.key_span, message, "split it into two steps");
            }
            _ => {}
        }
        if level != Level::Top
            && let Some(entry) = top_only.into_iter().flatten().next()
        {
            let message = format!("a branch or a loop body cannot have `{}`", entry.key);
            self.report.error(&entry.key_span, message, "move it into a child workflow, or to the top level");
            return Action::PassThrough;
        }
        self.report_strays(keys);
        let actions = [
            self.shell(shell).map(Action::Shell),
            self.pipeline(&keys.pipeline).map(Action::Pipeline),
            self.child(keys).map(Action::Child),
            self.wait(keys).map(Action::Wait),
            self.parallel(keys).map(Action::Parallel),
            self.for_each(keys).map(Action::ForEach),
            self.input(&keys.input).map(Action::Input),
            self.all_added(added).pop().map(Action::Added),
        ];
        actions.into_iter().flatten().next().unwrap_or_default()
    }

    fn report_no_action(&mut self, step: &Step) {
        let names =
            ACTIONS.into_iter().chain(["approval"]).chain(self.dialect.actions.iter().map(|key| key.name));
        if !names.clone().chain(["command"]).any(|name| self.report.has_misspelt(name, &step.span)) {
            self.report.error(&step.span, "this step does nothing", format!("give it {}", either(names)));
        }
    }

    /// Warns of the keys that belong to an action which the step does not have.
    fn report_strays(&mut self, keys: &StepKeys) {
        let StepKeys { steps, item_var, index_var, concurrency, batch_size, pause_ms, .. } = keys;
        let of_loop = [
            &steps.entry,
            &item_var.entry,
            &index_var.entry,
            &concurrency.entry,
            &batch_size.entry,
            &pause_ms.entry,
        ];
        for (owner, dependents) in
            [(&keys.for_each, &of_loop[..]), (&keys.workflow, &[&keys.workflow_args.entry])]
        {
            for stray in dependents.iter().copied().flatten().filter(|_| owner.entry.is_none()) {
                let message = format!("`{}` does nothing without `{}`", stray.key, owner.name);
                self.report.warn(&stray.key_span, message, "remove it");
            }
        }
    }

    fn shell(&mut self, field: &Field<String>) -> Option<ShellCommand> {
        let text = field.get(&mut self.report).filter(|text| !text.trim().is_empty())?;
        let command = ShellCommand::parse(&text);
        self.advise_on_command(&command, &field.span());
        Some(command)
    }

    fn pipeline(&mut self, field: &Field<String>) -> Option<PipelineTemplate> {
        let text = field.get(&mut self.report).filter(|text| !text.trim().is_empty())?;
        self.advise(Language::Pipeline, &text, &field.span());
        let parsed = PipelineTemplate::parse(&text);
        parsed
            .map_err(|error| self.report.explain(&field.span(), &error.to_string(), "check its quotes"))
            .ok()
    }

    fn child(&mut self, keys: &StepKeys) -> Option<Child> {
        let args = keys.workflow_args.get(&mut self.report);
        let path = keys.workflow.get(&mut self.report)?;
        if path.trim().is_empty() {
            self.report.error(
                &keys.workflow.span(),
                "`workflow` is blank",
                "give the path of a workflow file",
            );
        }
        let args = args.iter().flat_map(Mapping::entries).map(|Entry { key, value, .. }| {
            let literal = Language::Literal("a list or mapping under `workflow_args`");
            self.advise_all(if value.text().is_some() { Language::Template } else { literal }, value);
            (key.to_string(), value.to_value())
        });
        Some(Child { args: args.collect(), path: self.template(&path, &keys.workflow.span()) })
    }

    fn parallel(&mut self, step: &StepKeys) -> Option<Parallel> {
        let report = &mut self.report;
        let keys = step.parallel.get(report)?.keys(report);
        let first_success_wins = keys.wait.get(report) == Some(Finish::Any);
        let timeout = keys.timeout_ms.get(report).map(|timeout| timeout.0);
        let branches = keys.branches.require("`parallel`", &step.parallel.span(), report)?;
        Some(Parallel { branches: self.steps(branches.items(), Level::Branch), first_success_wins, timeout })
    }

    fn for_each(&mut self, keys: &StepKeys) -> Option<ForEach> {
        let (written, span) = (&keys.for_each.entry.as_ref()?.value, keys.for_each.span());
        let items = if let Some(Reference::Step(items)) = written.text().and_then(Reference::lone) {
            self.require_result(&items, &span);
            Some(items)
        } else {
            let fix = "have a step print the array, and write `for_each: $THAT_STEP.json`";
            self.report.error(&span, "`for_each` must be a reference to an earlier step's array", fix);
            None
        };
        let report = &mut self.report;
        let item_var = keys.item_var.get(report).unwrap_or_else(|| "item".into());
        let index_var = keys.index_var.get(report).unwrap_or_else(|| "index".into());
        if item_var == index_var {
            let message = format!("the loop's item and index are both named `{item_var}`");
            report.error(&span, message, "change `item_var` or `index_var`");
        }
        let mut count = |field: &Field<Count>| {
            field.get(report).and_then(|count| count.0.try_into().ok()).unwrap_or(NonZeroUsize::MIN)
        };
        let (concurrency, batch_size) = (count(&keys.concurrency), count(&keys.batch_size));
        let pause = keys.pause_ms.get(report).map(|pause| pause.0).unwrap_or_default();
        let body = keys.steps.require("the loop", &span, report)?;

        // The body's names end with it, and may hide outer ones meanwhile.
        let names =
            body.items().iter().filter_map(|step| step.get("id")?.text()).chain([&*item_var, &*index_var]);
        let hidden: Vec<_> = names.map(|name| (name.to_owned(), self.results.get(name).copied())).collect();
        self.results.extend([(item_var.clone(), Known::Output), (index_var.clone(), Known::Index)]);
        let steps = self.steps(body.items(), Level::LoopBody);
        for (name, outer) in hidden {
            self.results.remove(&name);
            self.results.extend(outer.map(|known| (name, known)));
        }
        for step in steps.iter().filter(|step| step.id == item_var || step.id == index_var) {
            let message = format!("`{}` already names the loop's item or index", step.id);
            self.report.error(&step.span, message, "give the step another id");
        }
        Some(ForEach { items: items?, steps, item_var, index_var, concurrency, batch_size, pause })
    }

    fn wait(&mut self, step: &StepKeys) -> Option<Wait> {
        let keys = step.wait.get(&mut self.report)?.keys(&mut self.report);
        let span = step.wait.span();
        let kinds = [&keys.period.entry, &keys.until.entry, &keys.event.entry];
        if kinds.into_iter().flatten().count() != 1 {
            self.report.error(
                &span,
                "`wait` needs one of `for`, `until` and `event`",
                "write it like `wait: {for: 20m}`",
            );
        }
        if let (Some(timeout), None) = (&keys.timeout.entry, &keys.event.entry) {
            self.report.error(&timeout.key_span, "`timeout` goes only with `event`", "remove it");
        }
        let timeout = self.period(&keys.timeout);
        let until = self.checked(&keys.until, |text| {
            let fix = "write a date, a time and an offset, such as 2030-01-31T07:00:00Z";
            text.trim().parse::<Timestamp>().err().map(|_| format!("`{text}` is not a time; {fix}"))
        });
        let event = self.checked(&keys.event, |_| None).map(|name| Wait::Event { name, timeout });
        self.period(&keys.period).map(Wait::For).or(until.map(Wait::Until)).or(event)
    }

    pub fn period(&mut self, field: &Field<Scalar>) -> Option<Template> {
        self.checked(field, |text| text.parse::<Period>().err().map(|error| error.to_string()))
    }

    /// A template, which `fault` checks now if it has nothing to fill in.
    fn checked(&mut self, field: &Field<Scalar>, fault: fn(&str) -> Option<String>) -> Option<Template> {
        let (Scalar(text), span) = (field.get(&mut self.report)?, field.span());
        let template = self.template(&text, &span);
        if !template.references().any(|(reference, _)| self.is_live(&reference))
            && let Some(fault) = fault(&text)
        {
            self.report.explain(&span, &fault, "correct it");
        }
        Some(template)
    }
}
