//! The `deliver` step: its `stdin` reaches each destination once, or the flow blocks.

use serde_json::{Value, json};
use taskflow_connectors::channels::{Content, Recipients};
use taskflow_core::id::short;
use taskflow_core::{Failure, StoreError};
use taskflow_delivery::outbox::{self, Receipt};
use taskflow_delivery::{Letter, Limits, Purpose, Status};
use taskflow_lobster::expr::{Datum, Stdin};
use taskflow_lobster::machine::Outcome;

use super::Job;
use crate::messaging::stories::Carried;
use crate::messaging::{Screening, content_of};

pub(super) async fn perform(job: &Job) -> Result<Outcome, Failure> {
    let recipients: Recipients = job.params()?;
    let stdin = stdin(job)?;
    let content = content_of(&stdin, &job.work.scope, &job.masker)?;
    let digest = stdin.digest(&job.work.scope)?.unwrap_or_default();
    if content.is_some() {
        require_approved(job, &recipients, &digest)?;
    }

    let screening = Screening::merge(job.noted(Screening::NOTE));
    let usual = job.engine.config.delivery.for_result(!job.facts.audience.scheduled);
    let limits = Limits { fresh_until: screening.fresh_until, ..usual };
    let carried = content.as_ref().and_then(|content| Carried::of(&job.facts, content, screening));
    let letter = letter(job, recipients, content, &digest).within(limits);
    let receipts = send(job, letter, carried).await.map_err(Failure::blocked)?;
    report(job, &receipts)
}

/// A reference that leads nowhere is a quiet day only if its step was skipped or had nothing to say.
fn stdin(job: &Job) -> Result<Datum, Failure> {
    let (stdin, scope) = (job.work.stdin()?, &job.work.scope);
    let problem = match &job.work.step.stdin {
        None => "it has no `stdin` to send; add one, such as `stdin: $brief.json`".to_owned(),
        Some(Stdin::Step(reference))
            if stdin == Datum::Absent
                && let Some(result) = scope.result(&reference.step) =>
        {
            let step = &reference.step;
            if result.is_failed() {
                format!("there is nothing to send, because step `{step}` failed")
            } else if content_of(&result.field("stdout"), scope, &job.masker)?.is_some() {
                format!("step `{step}` gave no `{reference}`; `${step}.stdout` is all that it printed")
            } else {
                return Ok(stdin);
            }
        }
        Some(_) => return Ok(stdin),
    };
    Err(Failure::permanent(problem))
}

/// After a gate that showed something, only what such a gate showed may go out.
fn require_approved(job: &Job, recipients: &Recipients, digest: &String) -> Result<(), Failure> {
    let gates = || job.work.approvals.iter().filter(|gate| !gate.digests.is_empty());
    let reviewed = recipients.as_slice().iter().find(|recipient| !recipient.unreviewed);
    match gates().next_back().zip(reviewed) {
        Some((last, recipient)) if !gates().any(|gate| gate.digests.contains(digest)) => {
            Err(Failure::permanent(format_args!(
                "this is not what was approved at `{}`, so nothing was sent to {}; give both steps the same `stdin`, \
                 or write the destination as {{to: DESTINATION, unreviewed: true}}",
                last.step, recipient.to
            )))
        }
        _ => Ok(()),
    }
}

fn letter(job: &Job, recipients: Recipients, content: Option<Content>, digest: &str) -> Letter {
    let key = format!("{}/{}/{}", job.facts.audience.first_flow, job.work.path(), short(digest));
    let at = job.facts.slot.as_ref().map_or_else(|| job.engine.clock.now(), |slot| slot.at);
    let message = content.map(|content| job.facts.message(content, at));
    let to = recipients.anchored(job.work.folder());
    Letter::new(key, Purpose::Result, message, to, &job.cwd).about(&job.facts.flow_id)
}

async fn send(job: &Job, letter: Letter, carried: Option<Carried>) -> Result<Vec<Receipt>, StoreError> {
    let store = &job.engine.store;
    // After a back-off, what has been given up stays so. Only a person's retry starts the step afresh.
    if job.work.memo.is_none() {
        let (letter, carried) = (letter.clone(), carried.clone());
        let posted = store.write(move |tx| {
            outbox::take_up(tx, &letter)?;
            carried.map_or(Ok(()), |carried| carried.reserve(tx, &letter.key))
        });
        posted.await?;
        // So that a run on another worker sees which stories this one has claimed.
        if let Some(publish) = &job.engine.publish {
            publish(store.clone()).await?;
        }
    }
    let receipts = job.engine.post(&job.env, &|text| job.print(text.to_owned())).send(&letter).await?;
    let Some(carried) = carried else { return Ok(receipts) };
    store.write(move |tx| carried.settle(tx, &receipts).map(|()| receipts)).await
}

fn report(job: &Job, receipts: &[Receipt]) -> Result<Outcome, Failure> {
    let delivery = |Receipt { destination, status, message_ids, .. }: &Receipt| json!({"destination": destination, "status": status, "messageIds": message_ids});
    let deliveries: Vec<_> = receipts.iter().map(delivery).collect();
    job.detail("deliveries", &deliveries);

    let waiting = receipts.iter().filter_map(|receipt| Some((receipt.next_attempt_at?, receipt)));
    if let Some((not_before, receipt)) = waiting.min_by_key(|(time, _)| *time) {
        job.summary(format_args!("not sent to {} yet; trying again at {not_before:.0}", receipt.destination));
        return Ok(Outcome::Again { not_before, memo: Value::Bool(true) });
    }
    let status = receipts.iter().map(|receipt| receipt.status).max().unwrap_or(Status::NothingToSend);
    job.delivery(status.into());
    if status.is_trouble() {
        let id = short(&job.facts.flow_id);
        let (flag, effect) =
            if outbox::needs_force(receipts) { (" --force", "sends it anyway") } else { ("", "tries again") };
        return Err(Failure::blocked(format_args!(
            "{}. `taskflow tasks retry {id}{flag}` {effect}, and `taskflow tasks dismiss {id}` lets it go",
            outbox::troubles(receipts)
        )));
    }
    job.summary(summary(receipts));
    job.done(&json!({"status": status, "deliveries": deliveries}))
}

fn summary(receipts: &[Receipt]) -> String {
    let fate = |receipt: &Receipt| match receipt.status {
        Status::Delivered => format!("sent to {}", receipt.destination),
        Status::NothingToSend => format!("nothing to send to {}", receipt.destination),
        status => format!("{status} for {}", receipt.destination),
    };
    receipts.iter().map(fate).collect::<Vec<_>>().join(", ")
}
