//! `approve` and `ask`.

use serde_json::{Value, json};
use taskflow_core::Failure;

use super::Produce;
use crate::expr::Datum;
use crate::js;
use crate::json_schema::JsonSchema;
use crate::machine::Question;
use crate::pipeline::Viewer;
use crate::pipeline::item::{Item, joined_strings};
use crate::pipeline::run::Run;
use crate::pipeline::stage::Stage;

const PREVIEW_ITEMS: f64 = 5.0;
const SUBJECT_UNITS: usize = 2000;

pub(super) fn approve<H>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Result<Produce, Failure> {
    if !run.alone && run.viewer != Viewer::Terminal {
        return Err(Failure::fatal(
            "it cannot pause a workflow; give a step of its own `approval: required`",
        ));
    }
    let limit = stage.number("limit").filter(|limit| limit.is_finite()).unwrap_or(PREVIEW_ITEMS);
    let shown = &items[..items.len().min(js::whole(limit))];
    let preview = || joined_strings(shown).unwrap_or_else(|| Item::array(shown).pretty());
    let items = Datum::Json(run.keep_all(items)?);
    let question = Question::Approval {
        prompt: prompt(stage, "Approve?"),
        items: items.clone(),
        preview: stage.is_on("preview-from-stdin").then(preview).filter(|preview| !preview.is_empty()),
    };
    Ok(Produce::Pause { question: question.into(), items })
}

pub(super) fn ask<H>(run: &Run<'_, H>, stage: &Stage, items: &[Item]) -> Result<Produce, Failure> {
    let schema = stage.object("schema")?.map_or_else(|| Ok(decision_schema()), |schema| schema.value())?;
    JsonSchema::new(&schema).map_err(Failure::permanent)?;
    let subject = if stage.is_on("subject-from-stdin") && !items.is_empty() {
        let lines: Vec<_> = items.iter().take(SUBJECT_UNITS + 1).map(Item::line).collect();
        Datum::from(&json!({"text": js::prefix(&lines.join("\n"), SUBJECT_UNITS)}))
    } else {
        Datum::Absent
    };
    let question =
        Question::Input { prompt: prompt(stage, "Input required"), schema, defaults: None, subject };
    Ok(Produce::Pause { question: question.into(), items: Datum::Json(run.keep_all(items)?) })
}

fn prompt(stage: &Stage, default: &str) -> String {
    stage.word("prompt").map_or_else(|| default.into(), |prompt| prompt.text().into())
}

fn decision_schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "decision": {"type": "string", "enum": ["approve", "reject", "redraft"]},
            "feedback": {"type": "string", "description": "Feedback for redraft"},
        },
        "required": ["decision"],
    })
}
