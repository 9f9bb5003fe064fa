//! How a job and its runs stand. The JSON has OpenClaw's field names, and a few more.

use jiff::Timestamp;
use serde_json::{Value, json};
use taskflow_connectors::channels::Destination;
use taskflow_core::{Period, StoreError, Tx};
use taskflow_cron::{Delivery, DeliveryMode, Job, Message, Payload, Run, RunState, jobs, runs};
use taskflow_delivery::Status;
use taskflow_delivery::outbox::{self, Receipt};

#[derive(Debug, Clone)]
pub struct JobView {
    pub job: Job,
    /// The runs that are queued, running or parked.
    pub open: Vec<Run>,
    /// The latest records that have ended, newest first.
    pub history: Vec<RunView>,
    pub last_success: Option<Timestamp>,
}

#[derive(Debug, Clone)]
pub struct RunView {
    pub run: Run,
    /// The worst fate of its results, if it had any to deliver.
    pub delivery: Option<Receipt>,
    /// Whether a delivery in trouble was only a best effort.
    excused: bool,
}

impl JobView {
    /// Every job, soonest first, each with up to `history` records.
    pub fn all(tx: &Tx, history: u32) -> Result<Vec<Self>, StoreError> {
        jobs::list(tx)?.into_iter().map(|job| Self::of(tx, job, history)).collect()
    }

    pub fn of(tx: &Tx, job: Job, history: u32) -> Result<Self, StoreError> {
        let ended = runs::latest_ended(tx, &job.id, history)?.into_iter();
        Ok(Self {
            open: runs::open(tx, &job.id)?,
            history: ended.map(|run| RunView::of(tx, run)).collect::<Result<_, _>>()?,
            last_success: runs::last_success(tx, &job.id)?,
            job,
        })
    }

    /// `disabled`, or the state of its newest open run, or else that of its last record, or `idle`.
    pub fn status(&self) -> &'static str {
        let started = self.open.iter().filter(|run| run.started_at.is_some()).max_by_key(|run| run.id);
        match (started.or(self.open.first()), self.history.first()) {
            (Some(run), _) => run.state.into(),
            _ if !self.job.enabled => "disabled",
            (None, Some(last)) => last.run.state.into(),
            (None, None) => "idle",
        }
    }

    /// `None` if its workflow decides.
    pub fn session(&self) -> Option<&str> {
        let spec = &self.job.spec;
        let is_decided = spec.folder.is_some() || !matches!(spec.payload, Payload::Workflow(_));
        spec.session.as_deref().or(is_decided.then_some("isolated"))
    }

    pub fn to_json(&self) -> Value {
        let Job { id, spec, enabled, problem, failures, created_at, updated_at, .. } = &self.job;
        let (policy, state) = (spec.schedule.policy, self.state(*failures));
        let mut schedule = json!(spec.schedule.timing);
        schedule["staggerMs"] = json!((!policy.stagger.0.is_zero()).then(|| millis(policy.stagger)));
        let mut payload = json!(spec.payload);
        payload["timeoutSeconds"] = policy.timeout.0.as_secs().into();
        let mut agent = None;
        if let Payload::Message(Message { models, agent: named, .. }) = &spec.payload {
            (payload["model"], payload["fallbacks"], agent) =
                (json!(models.first()), json!(models.get(1..)), named.as_ref());
        }
        let mut job = json!({
            "id": id,
            "name": spec.name,
            "displayName": spec.display_name,
            "description": spec.description,
            "declarationKey": spec.declaration_key,
            "agentId": agent,
            "enabled": enabled,
            "deleteAfterRun": spec.delete_after_run.then_some(true),
            "createdAtMs": created_at.as_millisecond(),
            "updatedAtMs": updated_at.as_millisecond(),
            "schedule": without_nulls(schedule),
            "scheduleText": spec.schedule.timing.to_string(),
            "policy": policy,
            "sessionTarget": self.session(),
            "wakeMode": "now",
            "payload": without_nulls(payload),
            "delivery": delivery(spec.delivery.as_ref()),
            "onFailure": spec.on_failure.iter().map(|to| shown(to)).collect::<Vec<_>>(),
            "folder": spec.folder,
            "problem": problem,
            "status": self.status(),
            "state": state,
        });
        for copied in ["nextRunAtMs", "lastRunAtMs", "lastRunStatus", "lastDelivered", "lastDeliveryStatus"] {
            job[copied] = state[copied].clone();
        }
        without_nulls(job)
    }

    fn state(&self, failures: u32) -> Value {
        let last = self.history.first().map(RunView::to_json).unwrap_or_default();
        let running = self.open.iter().filter(|run| run.state == RunState::Running);
        without_nulls(json!({
            "nextRunAtMs": self.job.next_start().map(Timestamp::as_millisecond),
            "runningAtMs": running.filter_map(|run| run.started_at).min().map(Timestamp::as_millisecond),
            "lastRunAtMs": last["runAtMs"],
            "lastRunStatus": last["status"],
            "lastStatus": last["status"],
            "lastDurationMs": last["durationMs"],
            "lastError": last["error"],
            "lastDelivered": last["delivered"],
            "lastDeliveryStatus": last["deliveryStatus"],
            "lastDeliveryError": last["deliveryError"],
            "lastSuccessAtMs": self.last_success.map(Timestamp::as_millisecond),
            "consecutiveErrors": failures,
        }))
    }
}

impl RunView {
    pub fn of(tx: &Tx, run: Run) -> Result<Self, StoreError> {
        let delivery = run.work_id.as_deref().map(|work_id| outbox::outcome(tx, work_id));
        let delivery = delivery.transpose()?.flatten();
        let troubled = delivery.as_ref().filter(|receipt| receipt.queued && receipt.status.is_trouble());
        let letter = troubled.map(|receipt| outbox::letter(tx, &receipt.key)).transpose()?.flatten();
        Ok(Self { run, delivery, excused: letter.is_some_and(|letter| letter.watch.is_none()) })
    }

    /// In OpenClaw's words: `ok`, `error` or `skipped`. A run that has not ended gives its state.
    pub fn status(&self) -> &'static str {
        match self.run.state {
            RunState::Cancelled => "error",
            RunState::Missed => "skipped",
            state => state.into(),
        }
    }

    /// `succeeded` only if the run ended well and what it had to say arrived.
    pub fn completion(&self) -> &'static str {
        match (self.run.state, self.delivery.as_ref().map(|receipt| receipt.status)) {
            (RunState::Ok, _) if self.excused => "succeeded",
            (RunState::Ok, Some(Status::Pending | Status::Unknown)) => "unknown",
            (RunState::Ok, None | Some(Status::Delivered | Status::NothingToSend | Status::Dismissed)) => {
                "succeeded"
            }
            (state, _) if state.has_ended() => "failed",
            _ => "unknown",
        }
    }

    pub fn delivery_status(&self) -> &'static str {
        match self.delivery.as_ref().map(|receipt| receipt.status) {
            None => "not-requested",
            Some(Status::NothingToSend) => "nothing-to-send",
            Some(Status::Delivered) => "delivered",
            Some(Status::Pending | Status::Unknown) => "unknown",
            Some(Status::Dismissed | Status::Expired | Status::Failed) => "not-delivered",
        }
    }

    pub fn duration(&self) -> Option<Period> {
        self.run.ended_at?.duration_since(self.run.started_at?).try_into().ok().map(Period)
    }

    pub fn to_json(&self) -> Value {
        let Self { run, delivery, .. } = self;
        let run_at = run.started_at.unwrap_or(run.slot);
        without_nulls(json!({
            "ts": run.ended_at.unwrap_or(run_at).as_millisecond(),
            "jobId": run.job_id,
            "jobName": run.job_name,
            "action": if run.state.has_ended() { "finished" } else { "started" },
            "runId": run.id.to_string(),
            "status": self.status(),
            "state": run.state,
            "completionStatus": self.completion(),
            "trigger": run.trigger,
            "slotAtMs": run.slot.as_millisecond(),
            "slots": run.slots,
            "lastSlotAtMs": (run.slots > 1).then(|| run.last_slot.as_millisecond()),
            "runAtMs": run_at.as_millisecond(),
            "durationMs": self.duration().map(millis),
            "summary": run.summary,
            "error": run.reason,
            "workId": run.work_id,
            "delivered": delivery.as_ref().map(|receipt| receipt.status == Status::Delivered),
            "deliveryStatus": self.delivery_status(),
            "deliveryError": delivery.as_ref().and_then(Receipt::trouble),
        }))
    }
}

fn delivery(delivery: Option<&Delivery>) -> Value {
    let Some(Delivery { mode, destination, best_effort }) = delivery else { return json!({"mode": "none"}) };
    let destination = shown(destination);
    let (channel, to) =
        destination.split_once(':').map_or((None, &*destination), |(kind, to)| (Some(kind), to));
    let channel = channel.filter(|_| *mode == DeliveryMode::Announce);
    without_nulls(
        json!({"mode": mode, "channel": channel, "to": to, "bestEffort": best_effort.then_some(true)}),
    )
}

/// A stored destination without its secrets.
pub fn shown(destination: &str) -> String {
    destination.parse::<Destination>().map_or_else(|error| error.to_string(), |parsed| parsed.to_string())
}

fn millis(period: Period) -> u64 {
    period.0.as_millis().try_into().unwrap_or(u64::MAX)
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    object
}
