//! `approval` and `input`.

use serde_json::Value;

use super::advice::Language;
use super::field::{Field, Keys, place_of};
use super::keys::{ApprovalKeys, InputKeys};
use super::reader::Reader;
use super::schema::ApprovalForms;
use super::shapes::Mapping;
use super::tree::{Kind, Node};
use crate::workflow::{Approval, GateOptions, Input};

const PROMPT: Language = Language::Literal("a gate's own text");

impl Reader<'_> {
    pub fn approval(&mut self, field: &Field<ApprovalForms>) -> Option<Approval> {
        let entry = field.entry.as_ref()?;
        match &entry.value.kind {
            Kind::Bool(asks) => asks.then(Approval::default),
            Kind::Text(word) if &**word == "required" => Some(Approval::default()),
            Kind::Text(prompt) if !prompt.trim().is_empty() => {
                self.advise_all(PROMPT, &entry.value);
                Some(Approval { prompt: Some(prompt.to_string()), ..Approval::default() })
            }
            Kind::Map(_) => Some(self.detailed_approval(&entry.value)),
            _ => {
                let message =
                    format!("`approval` is {}, so the step runs without one", entry.value.describe());
                self.report.warn(&place_of(entry), message, "write `approval: required`, or a prompt");
                None
            }
        }
    }

    fn detailed_approval(&mut self, node: &Node) -> Approval {
        let (keys, added) = ApprovalKeys::sort(node, &self.dialect.gate, &mut self.report);
        for shown in [&keys.prompt.entry, &keys.preview.entry, &keys.items.entry].into_iter().flatten() {
            self.advise_all(PROMPT, &shown.value);
        }
        for named in [&keys.initiated_by.entry, &keys.required_approver.entry].into_iter().flatten() {
            self.advise_all(Language::Literal("an approver's name"), &named.value);
        }
        let options = GateOptions { expires: self.period(&keys.expires), added: self.all_added(&added) };
        let report = &mut self.report;
        let name = |name: String| Some(name.trim().to_owned()).filter(|name| !name.is_empty());
        Approval {
            prompt: keys.prompt.get_or_ignore(report),
            items: keys.items.get_or_ignore(report),
            preview: keys.preview.get_or_ignore(report),
            initiated_by: keys.initiated_by.get(report).and_then(name),
            required_approver: keys.required_approver.get(report).and_then(name),
            require_different_approver: keys.require_different_approver.get(report),
            options,
        }
    }

    pub fn input(&mut self, field: &Field<Mapping<InputKeys>>) -> Option<Input> {
        let (node, span) = (field.get(&mut self.report)?.0, field.span());
        let (keys, added) = InputKeys::sort(&node, &self.dialect.gate, &mut self.report);
        if let Some(prompt) = &keys.prompt.entry {
            self.advise_all(PROMPT, &prompt.value);
        }
        let options = GateOptions { expires: self.period(&keys.expires), added: self.all_added(&added) };
        let report = &mut self.report;
        let prompt = keys.prompt.require("`input`", &span, report);
        let response_schema = Value::Object(keys.response_schema.require("`input`", &span, report)?);
        if let Err(error) = jsonschema::draft7::new(&response_schema) {
            let message = format!("`responseSchema` is not a valid schema: {error}");
            report.error(&keys.response_schema.span(), message, "write it in JSON Schema, draft 7");
        }
        Some(Input { prompt: prompt?, response_schema, defaults: keys.defaults.get(report), options })
    }
}
