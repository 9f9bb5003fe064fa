//! Asking for approval where the approvers are, and telling them when the time is up.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use taskflow_connectors::channels::{Content, Message, Notice, Recipient, Recipients};
use taskflow_core::{Failure, Masker, StoreError, Tx};
use taskflow_delivery::{Letter, Purpose, Status, outbox};
use taskflow_lobster::expr::Datum;
use taskflow_lobster::machine::Question;

use super::audience::folder_of;
use super::content_of;
use crate::gates::{self, Gate};
use crate::{Engine, Error, Facts, access, journal};

/// What a gate asks about, as readers would get it. `None` if it has nothing to show.
pub fn gate_message(tx: &Tx, engine: &Engine, gate: &Gate) -> Result<Option<Message>, Error> {
    let Some(facts) = journal::facts(tx, &gate.flow_id)? else { return Ok(None) };
    let content = shown(engine, gate, &engine.masker(&facts.secrets, &engine.env));
    Ok(content.map(|content| facts.message(content, gate.opened_at)))
}

/// Queues the request, if the gate has a `notify`.
pub(crate) fn request_approval(tx: &Tx, engine: &Engine, facts: &Facts, gate: &Gate) -> Result<(), Error> {
    let to = match approvers(facts, gate) {
        Ok(to) if to.is_empty() => return Ok(()),
        Ok(to) => to,
        Err(problem) => return super::outcomes::gate_unannounced(tx, engine, facts, gate, &problem),
    };
    let masker = engine.masker(&facts.secrets, &engine.env);
    let prompt = masker.mask(gate.prompt());
    let request = &gate.request;
    let expires = request.expires_at.map(|at| facts.message(Content::Text(String::new()), at).date_line());
    let terms = [
        ("Question", Some(prompt.clone())),
        ("Approver", request.approvers.required_approver.clone()),
        ("Expires", expires),
    ];
    let link = access::gate_link(engine, gate);
    let mut fields = identity(gate);
    fields.extend([
        ("link".to_owned(), json!(link)),
        ("prompt".to_owned(), json!(prompt)),
        ("expiresAt".to_owned(), json!(request.expires_at)),
        ("digest".to_owned(), json!(gate.digest())),
    ]);
    let notice = Notice {
        kind: format!("{}_request", gate.kind()),
        title: format!("{} needs your {}", facts.name, gate.kind()),
        facts: terms.into_iter().filter_map(|(label, term)| Some((label.to_owned(), term?))).collect(),
        actions: link
            .map(|link| ("Read and decide".to_owned(), link))
            .into_iter()
            .chain(commands(gate))
            .collect(),
        fields,
        attached: shown(engine, gate, &masker),
    };
    let letter = letter(engine, facts, gate, Purpose::Approval, notice, to).watched(facts.watch(engine));
    Ok(outbox::enqueue(tx, &letter)?)
}

/// Drops the requests that have not gone out, of the gates that have closed.
pub(super) fn withdraw_requests(tx: &Tx, flow_id: &str) -> Result<(), StoreError> {
    let mut unsent = outbox::of_work(tx, flow_id)?;
    unsent.retain(|receipt| receipt.purpose == Purpose::Approval && receipt.status >= Status::Pending);
    if unsent.is_empty() {
        return Ok(());
    }
    let open = gates::of_flow(tx, flow_id)?.into_iter().filter(|gate| gate.closed_at.is_none());
    let wanted: Vec<_> = open.map(|gate| key(&gate, Purpose::Approval)).collect();
    unsent.retain(|receipt| !wanted.contains(&receipt.key));
    outbox::dismiss(tx, &unsent)
}

/// Tells those who were asked that it is too late, unless they are among the `alerted`.
pub(super) fn announce_expiry(
    tx: &Tx,
    engine: &Engine,
    facts: &Facts,
    gate: &Gate,
    alerted: &[Recipient],
) -> Result<(), Error> {
    let asked = approvers(facts, gate).unwrap_or_default().into_iter().map(|recipient| recipient.to);
    let to: Vec<_> =
        asked.filter(|to| alerted.iter().all(|other| other.to != *to)).map(Recipient::from).collect();
    if to.is_empty() {
        return Ok(());
    }
    let outcome = format!("Nobody answered request {} in time, so the run ended there.", gate.approval_id);
    let notice = Notice {
        kind: format!("{}_expired", gate.kind()),
        title: format!("{} no longer needs your {}", facts.name, gate.kind()),
        facts: vec![("Expired".to_owned(), outcome)],
        fields: identity(gate),
        ..Notice::default()
    };
    Ok(outbox::enqueue(tx, &letter(engine, facts, gate, Purpose::Update, notice, to))?)
}

fn approvers(facts: &Facts, gate: &Gate) -> Result<Vec<Recipient>, serde_json::Error> {
    let notify = gate.request.added.get("notify").map(Recipients::deserialize).transpose()?;
    Ok(notify.unwrap_or_default().anchored(folder_of(&facts.file)))
}

/// The ways to decide at a terminal.
fn commands(gate: &Gate) -> Vec<(String, String)> {
    let id = &gate.approval_id;
    let by = if gate.request.approvers.is_constrained() { " --by NAME" } else { "" };
    let commands = match gate.request.question {
        Question::Approval { .. } => {
            [("Approve", format!("taskflow approve {id}{by}")), ("Reject", format!("taskflow reject {id}"))]
        }
        Question::Input { .. } => [
            ("Answer", format!("taskflow resume --id {id} --response-json JSON")),
            ("Cancel", format!("taskflow resume --id {id} --cancel")),
        ],
    };
    commands.map(|(label, command)| (label.to_owned(), command)).into()
}

fn identity(gate: &Gate) -> Map<String, Value> {
    let Gate { approval_id, flow_id, workflow, step, .. } = gate;
    let fields = [("approvalId", approval_id), ("flowId", flow_id), ("job", workflow), ("step", step)];
    fields.into_iter().map(|(name, value)| (name.to_owned(), json!(value))).collect()
}

fn key(gate: &Gate, purpose: Purpose) -> String {
    format!("{}/{}/{purpose}", gate.flow_id, gate.key)
}

fn letter(
    engine: &Engine,
    facts: &Facts,
    gate: &Gate,
    purpose: Purpose,
    notice: Notice,
    to: Vec<Recipient>,
) -> Letter {
    let message = facts.message(Content::Notice(Box::new(notice)), engine.clock.now());
    let letter = Letter::new(key(gate, purpose), purpose, message, to, &facts.audience.folder);
    letter.about(&gate.flow_id).within(engine.config.delivery.for_notice())
}

/// A briefing is always shown as it is. For other content, an author's own `preview` takes its place.
fn shown(engine: &Engine, gate: &Gate, masker: &Masker) -> Option<Content> {
    let scope = engine.home.scope(&gate.flow_id);
    let unshowable = |failure: Failure| Some(Content::Text(format!("This cannot be shown: {failure}")));
    let read = |datum| content_of(datum, &scope, masker).unwrap_or_else(unshowable);
    let content = read(&gate.request.content).filter(|content| !is_request(content, gate));
    let Question::Approval { items, preview, .. } = &gate.request.question else { return content };
    // By default the preview is only the start of the content.
    let is_excerpt = |preview: &str| match &gate.request.content {
        Datum::String(text) | Datum::Json(text) => {
            scope.read(text).is_ok_and(|text| text.trim().starts_with(preview))
        }
        Datum::Absent => false,
    };
    match (content, preview) {
        (briefing @ Some(Content::Briefing(_)), _) => briefing,
        (_, Some(preview)) if !is_excerpt(preview) => Content::from_text(&masker.mask(preview)),
        (content, _) => content.or_else(|| read(items)),
    }
}

/// Whether the step printed its own request, in which case the content is inside that.
fn is_request(content: &Content, gate: &Gate) -> bool {
    let Content::Json(json) = content else { return false };
    json.get("requiresApproval").unwrap_or(json)["prompt"] == gate.prompt()
}
