//! What a flow's fortunes give rise to: alerts, the notice of recovery, the heartbeat and news for its requester.

use std::fmt::Display;

use serde_json::{Map, json};
use taskflow_connectors::channels::{Content, Message, Notice};
use taskflow_core::flows::{Flow, FlowStatus};
use taskflow_core::id::{self, short};
use taskflow_core::{FailureKind, Period, StoreError, Tx};
use taskflow_delivery::alerts::{self, Alert, Kind, Watch};
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_delivery::{Heartbeat, Letter, Limits, Purpose, Status, updates};
use taskflow_lobster::machine::{Conclusion, Decision, Progress};

use super::{approvals, stories};
use crate::gates::{self, Gate, Ruling};
use crate::{Engine, Error, Facts};

/// A late heartbeat would tell the monitor that a machine is well when it was only well once.
const HEARTBEAT_LIMITS: Limits = Limits { expires: Period::seconds(300), attempts: None, fresh_until: None };

/// The note in which a step lists what it did without.
pub(crate) const DEGRADED: &str = "degraded";

/// A run has succeeded. Queues the notice of recovery if one is due, and `heartbeat` or else the configured one.
pub fn succeeded(
    tx: &Tx,
    engine: &Engine,
    watch: &Watch,
    heartbeat: Option<&Heartbeat>,
) -> Result<(), StoreError> {
    alerts::clear(tx, &watch.subject)?;
    beat(tx, engine, watch, heartbeat)
}

fn beat(tx: &Tx, engine: &Engine, watch: &Watch, heartbeat: Option<&Heartbeat>) -> Result<(), StoreError> {
    let Some(Heartbeat(to)) = heartbeat.or(engine.config.alerts.heartbeat.as_ref()) else { return Ok(()) };
    let notice = Notice {
        kind: "heartbeat".to_owned(),
        title: format!("{} succeeded", watch.name),
        fields: Map::from_iter([("job".to_owned(), json!(watch.name))]),
        ..Notice::default()
    };
    let message = Message::new(&watch.name, tx.now(), Content::Notice(Box::new(notice)));
    let letter = Letter::new(id::new(), Purpose::Heartbeat, message, [to.clone()], &watch.folder);
    outbox::enqueue(tx, &letter.within(HEARTBEAT_LIMITS))
}

/// The flow has a new status, and has not ended.
pub(crate) fn flow_changed(tx: &Tx, engine: &Engine, facts: &Facts, flow: &Flow) -> Result<(), Error> {
    approvals::withdraw_requests(tx, &flow.flow_id)?;
    tell_requester(tx, flow)?;
    if flow.status != FlowStatus::Blocked {
        return Ok(());
    }
    let (step, id) = (flow.current_step.as_deref().unwrap_or_default(), short(&flow.flow_id));
    let summary = flow.blocked_summary.as_deref().unwrap_or_default();
    let troubled = troubled_results(tx, flow)?;
    let alert = if troubled.is_empty() {
        Alert::new(Kind::Blocked, summary.trim_start_matches(&format!("step `{step}`: ")))
            .next("Try again", format!("taskflow flow retry {id}"))
            .next("Give up", format!("taskflow flow cancel {id}"))
    } else {
        delivery_alert(flow, &troubled)
    };
    raise(tx, engine, facts, alert.at_step(step)).map(drop)
}

/// `conclusion` is `None` for a flow that was cancelled.
pub(crate) fn flow_ended(
    tx: &Tx,
    engine: &Engine,
    facts: &Facts,
    flow: &Flow,
    conclusion: Option<&Conclusion>,
    progress: &Progress,
) -> Result<(), Error> {
    let cut_short = drop_unsent(tx, flow)?;
    approvals::withdraw_requests(tx, &flow.flow_id)?;
    tell_requester(tx, flow)?;
    stories::close(tx, facts, conclusion, progress)?;
    // A pipeline typed at a prompt has no next run to recover in, and says nothing of the machine's health.
    if facts.file.as_os_str().is_empty() && !facts.audience.scheduled {
        return Ok(());
    }
    let id = short(&flow.flow_id);
    match conclusion {
        Some(Conclusion::Failed { step, failure }) => {
            let kind =
                if failure.kind == FailureKind::Preflight { Kind::PreflightFailed } else { Kind::Failed };
            let alert = Alert::new(kind, &failure.message)
                .at_step(step)
                .next("Look", format!("taskflow flow show {id}"))
                .next("Try again", format!("taskflow flow retry {id}"));
            raise(tx, engine, facts, alert)?;
        }
        Some(Conclusion::Declined { decision: Decision::Expired, .. }) => gate_expired(tx, engine, facts)?,
        _ if !cut_short.is_empty() => drop(raise(tx, engine, facts, delivery_alert(flow, &cut_short))?),
        Some(Conclusion::Succeeded(_) | Conclusion::NothingNew) => {
            // A run whose briefing was given up is no sign of health.
            if outbox::outcome(tx, &flow.flow_id)?
                .is_none_or(|worst| worst.queued || worst.status <= Status::Delivered)
            {
                flow_succeeded(tx, engine, facts, progress)?;
            }
        }
        Some(Conclusion::Declined { .. }) | None => {}
    }
    Ok(())
}

/// Having done without a source or a model is no recovery, though the heartbeat goes on.
fn flow_succeeded(tx: &Tx, engine: &Engine, facts: &Facts, progress: &Progress) -> Result<(), Error> {
    let (watch, heartbeat) = (facts.watch(engine), facts.audience.heartbeat.as_ref());
    let noted = progress.notes.iter().filter_map(|note| note.value[DEGRADED].as_array()).flatten();
    let causes: Vec<_> = noted.filter_map(|cause| cause.as_str()).collect();
    if causes.is_empty() {
        return Ok(succeeded(tx, engine, &watch, heartbeat)?);
    }
    let look = format!("taskflow flow show {}", short(&facts.flow_id));
    raise(tx, engine, facts, Alert::new(Kind::Degraded, causes.join("\n")).next("Look", look))?;
    Ok(beat(tx, engine, &watch, heartbeat)?)
}

/// The gate's `notify` came from a step's output, and is no destination.
pub(super) fn gate_unannounced(
    tx: &Tx,
    engine: &Engine,
    facts: &Facts,
    gate: &Gate,
    problem: &impl Display,
) -> Result<(), Error> {
    let cause = format!("nobody was told that the gate is waiting, because of its `notify`: {problem}");
    let alert = Alert::new(Kind::Attention, cause).at_step(&gate.step).next("Decide", "taskflow approvals");
    raise(tx, engine, facts, alert).map(drop)
}

fn gate_expired(tx: &Tx, engine: &Engine, facts: &Facts) -> Result<(), Error> {
    let mut gates = gates::of_flow(tx, &facts.flow_id)?.into_iter();
    let Some(gate) = gates.rfind(|gate| gate.ruling == Some(Ruling::EXPIRED)) else { return Ok(()) };
    let alert =
        Alert::new(Kind::GateExpired, "nobody answered before the gate expired, so it counts as rejected")
            .at_step(&gate.step)
            .next(
                "Run it again",
                format!(
                    "taskflow run {}",
                    shlex::try_quote(&facts.file.to_string_lossy()).unwrap_or_default()
                ),
            );
    let alerted = if raise(tx, engine, facts, alert)? { facts.watch(engine).to } else { Vec::new() };
    approvals::announce_expiry(tx, engine, facts, &gate, &alerted)
}

/// Says whether anyone is told. Whoever runs a workflow by hand sees its failure, so that needs no record here.
fn raise(tx: &Tx, engine: &Engine, facts: &Facts, alert: Alert) -> Result<bool, Error> {
    let watch = facts.watch(engine);
    if watch.to.is_empty() && !facts.audience.scheduled {
        return Ok(false);
    }
    Ok(alerts::raise(tx, &watch, alert.about(&facts.flow_id))?)
}

fn delivery_alert(flow: &Flow, troubled: &[Receipt]) -> Alert {
    let needs_force = outbox::needs_force(troubled);
    Alert::new(Kind::DeliveryFailed, outbox::troubles(troubled)).retry_or_dismiss(&flow.flow_id, needs_force)
}

/// The troubled deliveries of the flow's own `deliver` steps.
fn troubled_results(tx: &Tx, flow: &Flow) -> Result<Vec<Receipt>, StoreError> {
    let mut receipts = outbox::of_work(tx, &flow.flow_id)?;
    receipts.retain(|receipt| !receipt.queued && receipt.status.is_trouble());
    Ok(receipts)
}

/// Stops what no step is left to send, and returns what that leaves in doubt. A flow that has succeeded with
/// deliveries in trouble was told to skip them.
fn drop_unsent(tx: &Tx, flow: &Flow) -> Result<Vec<Receipt>, StoreError> {
    let mut unsent = outbox::of_work(tx, &flow.flow_id)?;
    unsent.retain(|receipt| !receipt.queued && receipt.status >= Status::Pending);
    let (troubled, pending): (Vec<_>, Vec<_>) =
        unsent.into_iter().partition(|receipt| receipt.status.is_trouble());
    if flow.status == FlowStatus::Succeeded {
        outbox::dismiss(tx, &troubled)?;
    }
    if pending.is_empty() {
        return Ok(pending);
    }
    outbox::abandon(tx, &pending)?;
    troubled_results(tx, flow)
}

fn tell_requester(tx: &Tx, flow: &Flow) -> Result<(), StoreError> {
    updates::of_flow(flow).map_or(Ok(()), |letter| outbox::enqueue(tx, &letter))
}
