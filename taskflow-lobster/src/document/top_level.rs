//! The top level of a file.

use super::field::{Field, Keys, place_of};
use super::keys::{ArgKeys, CostLimitKeys, WorkflowKeys};
use super::reader::{Known, Reader};
use super::shapes::{ListOf, Mapping, OverLimit};
use super::step::Level;
use super::tree::{Entry, Node};
use crate::js;
use crate::workflow::{ArgSpec, CostLimit, Workflow};

impl Reader<'_> {
    pub fn workflow(&mut self, root: &Node) -> Workflow {
        if root.entries().is_none() {
            let message = format!("a workflow must be a mapping, but this file is {}", root.describe());
            self.report.error(&root.span, message, "start with `steps:`, and list the steps below it");
            return Workflow::default();
        }
        let (keys, added) = WorkflowKeys::sort(root, &self.dialect.top_level, &mut self.report);
        let args = keys.args.get_or_ignore(&mut self.report);
        for entry in args.iter().flat_map(Mapping::entries) {
            let spec = self.arg(entry);
            self.args.insert(entry.key.to_string(), spec);
        }
        let added = self.all_added(&added);
        let steps = keys.steps.require("the workflow", &root.span, &mut self.report);
        let steps = steps.as_ref().map(ListOf::items).unwrap_or_default();
        self.ids = steps.iter().filter_map(|step| step.get("id")?.text()).map(str::to_owned).collect();

        // The workflow's `env` is filled in anew for each step, so it may refer to any of them.
        self.results = self.ids.iter().map(|id| (id.clone(), Known::Approval)).collect();
        let place = self.place(&keys.env, &keys.cwd);
        self.results.clear();

        Workflow {
            name: keys.name.get_or_ignore(&mut self.report).map(|name| name.0),
            description: keys.description.get_or_ignore(&mut self.report).map(|text| text.0),
            cost_limit: self.cost_limit(&keys.cost_limit),
            steps: self.steps(steps, Level::Top),
            args: std::mem::take(&mut self.args),
            place,
            added,
        }
    }

    fn arg(&mut self, entry: &Entry) -> ArgSpec {
        let Entry { key: name, value, .. } = entry;
        let report = &mut self.report;
        if value.entries().is_none() && !value.is_null() {
            let fix =
                format!("write `{name}: {{default: {}}}`", js::prefix(&js::compact(&value.to_value()), 60));
            report.warn(&place_of(entry), format!("this is ignored, so arg `{name}` has no default"), fix);
        }
        let keys = ArgKeys::of(value, report);
        let spec = ArgSpec {
            default: keys.default.get(report),
            description: keys.description.get_or_ignore(report).map(|text| text.0),
            required: keys.required.get_or_ignore(report).unwrap_or_default(),
            kind: keys.kind.get_or_ignore(report),
        };
        if let (Some(kind), Some(default)) = (spec.kind, keys.default.filled())
            && !kind.admits(&default.value.to_value())
        {
            let message =
                format!("the default of `{name}` is {}, not {}", default.value.describe(), kind.noun());
            report.warn(&keys.default.span(), message, "change the default or the `type`");
        }
        spec
    }

    fn cost_limit(&mut self, field: &Field<Mapping<CostLimitKeys>>) -> Option<CostLimit> {
        let report = &mut self.report;
        let keys = field.get(report)?.keys(report);
        let stop = keys.action.get(report) == Some(OverLimit::Stop);
        Some(CostLimit { max_usd: keys.max_usd.require("`cost_limit`", &field.span(), report)?.0, stop })
    }
}
