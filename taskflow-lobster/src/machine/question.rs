//! What a gate step shows the person whom it asks.

use serde_json::{Map, Value, json};

use super::{Approvers, GateDefaults, GateRequest, Question};
use crate::expr::{Datum, EvalError, Output, Scope, StepResult};
use crate::js::{self, JsonText};
use crate::workflow::{Approval, GateOptions, Input, Step};

const PREVIEW_UNITS: usize = 2000;
const ENVELOPE_BYTES: usize = 512_000;
/// Only a subject larger than this is cut to a preview. A smaller one that does not fit is left out.
const LARGE_SUBJECT_BYTES: usize = 192_000;
/// Room in an envelope for its own keys and the resume token.
const ENVELOPE_FRAME_BYTES: usize = 400;

/// A request that a step made by printing JSON with a `prompt`.
#[derive(Default)]
struct Printed {
    prompt: Option<String>,
    items: Option<Datum>,
    preview: Option<String>,
    approvers: Approvers,
}

pub(super) fn approval(
    step: &Step,
    output: &Output,
    defaults: &GateDefaults,
    scope: &Scope,
) -> Result<GateRequest, EvalError> {
    let written = step.approval.clone().unwrap_or_default();
    let printed = printed(output, scope)?.unwrap_or_default();
    let approvers = approvers(&written, defaults, printed.approvers);
    let result = StepResult::from(output.clone());
    let own_preview = match output.stdout().filter(|_| printed.prompt.is_none()) {
        Some(stdout) => Some(js::prefix(scope.head(stdout)?.trim(), PREVIEW_UNITS).to_owned()),
        None => None,
    };
    let question = Question::Approval {
        prompt: printed.prompt.or(written.prompt).unwrap_or_else(|| format!("Approve {}?", step.id)),
        items: printed
            .items
            .or(written.items.map(|items| Datum::from(&items.into())))
            .unwrap_or(result.field("json")),
        preview: printed.preview.or(written.preview).or(own_preview).filter(|preview| !preview.is_empty()),
    };

    let content = result.field("json").or(result.field("stdout"));
    let stdin = step.stdin.as_ref().map(|stdin| stdin.resolve(scope)).transpose()?.unwrap_or_default();
    let mut digests: Vec<_> = [content.digest(scope)?, stdin.digest(scope)?].into_iter().flatten().collect();
    digests.dedup();
    let added = added(&written.options, scope)?;
    Ok(GateRequest { question, approvers, content, digests, expires_at: None, added })
}

fn printed(output: &Output, scope: &Scope) -> Result<Option<Printed>, EvalError> {
    let Some(json) = output.json() else { return Ok(None) };
    let json = scope.read(json)?;
    let json = JsonText::parse(&json)?;
    let text = |request: JsonText, key| request.get(key).and_then(JsonText::as_string);
    let mut candidates = json.get("requiresApproval").into_iter().chain([json]);
    let Some(request) = candidates.find(|request| text(*request, "prompt").is_some()) else {
        return Ok(None);
    };
    let items = request.get("items").filter(|items| items.is_array()).map_or("[]", JsonText::as_str);
    Ok(Some(Printed {
        prompt: text(request, "prompt"),
        items: Some(Datum::Json(scope.collect(|out| Ok(out.write_all(items.as_bytes())?))?)),
        preview: text(request, "preview"),
        approvers: serde_json::from_str(request.as_str()).unwrap_or_default(),
    }))
}

/// A step's output can add a constraint, but can neither lift one nor choose whom one excludes.
fn approvers(written: &Approval, defaults: &GateDefaults, printed: Approvers) -> Approvers {
    let inherited = defaults.approvers.clone();
    let demanded = written.require_different_approver.unwrap_or(inherited.require_different_approver);
    let require_different_approver = demanded || printed.require_different_approver;
    Approvers {
        initiated_by: (written.initiated_by.clone().or(inherited.initiated_by))
            .or(printed.initiated_by.filter(|_| !demanded))
            .or(require_different_approver.then(|| defaults.starter.clone())),
        required_approver: (written.required_approver.clone().or(inherited.required_approver))
            .or(printed.required_approver),
        require_different_approver,
    }
}

pub(super) fn input(
    input: &Input,
    subject: &Datum,
    envelope_bytes: Option<usize>,
    scope: &Scope,
) -> Result<GateRequest, EvalError> {
    let mut json = Vec::new();
    subject.write_json(scope, &mut json)?;
    let json = String::from_utf8_lossy(&json);
    let rest =
        ENVELOPE_FRAME_BYTES + json!([input.prompt, input.response_schema, input.defaults]).to_string().len();
    let room = envelope_bytes.unwrap_or(ENVELOPE_BYTES).saturating_sub(rest);
    let subject = if json.len() <= room {
        Datum::Json(json.into())
    } else {
        let cut = |preview| json!({"truncated": true, "bytes": json.len(), "preview": preview});
        let start = cut(js::prefix(&json, PREVIEW_UNITS));
        let has_start = json.len() > LARGE_SUBJECT_BYTES && start.to_string().len() <= room;
        Datum::from(&if has_start { start } else { cut("[subject omitted: envelope size limit]") })
    };
    let Input { prompt, response_schema: schema, defaults, options } = input.clone();
    let question = Question::Input { prompt, schema, defaults, subject };
    Ok(GateRequest { added: added(&options, scope)?, ..question.into() })
}

fn added(options: &GateOptions, scope: &Scope) -> Result<Map<String, Value>, EvalError> {
    options.added.iter().map(|added| Ok((added.key.to_owned(), added.body.render(scope)?))).collect()
}
