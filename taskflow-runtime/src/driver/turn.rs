//! One commit: the events that a driver has applied, and the records that follow from them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use taskflow_core::flows::{self, Change, Flow, FlowStatus};
use taskflow_core::tasks::{self, Ending, NewTask, Runtime, TaskStatus};
use taskflow_core::{Masker, Tx};
use taskflow_lobster::machine::{
    Answer, Conclusion, Decision, Event, Key, Need, Progress, Question, Request,
};

use super::agenda::Idle;
use crate::backend::Halt;
use crate::gates::{self, Ruling};
use crate::inbox::{self, Letter};
use crate::lifecycle::Lifecycle;
use crate::{Engine, Error, Facts, claims, journal};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// The inbox entries that have become events.
    #[serde(skip)]
    pub read: Vec<i64>,
    /// The gates and waits that have been answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waited: Vec<(Request, Answer)>,
    /// By task id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endings: Vec<(String, Ending)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ruled: Vec<(Key, Ruling)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<Key>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub asked: Vec<Request>,
    /// The approval id and token of each gate `asked`, where the driver chooses them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub handles: BTreeMap<Key, (String, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub begun: Vec<NewTask>,
    /// The requests that a letter can answer, each with its topic.
    #[serde(skip)]
    pub topics: Vec<(Key, String)>,
    /// `None` to record what has happened and nothing that follows from it.
    pub stance: Option<Stance>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// At this step.
    Working(String),
    Idle(Idle),
    /// Without a conclusion, it was cancelled. The progress follows from the journal.
    Ended(Option<Conclusion>, #[serde(skip)] Progress),
}

pub(crate) enum Committed {
    /// The driver goes on, with these from the inbox.
    Letters(Vec<Delivery>),
    /// Nothing new was recorded, and nothing new may start.
    CancelRequested,
    Halted(Halt),
}

pub struct Delivery {
    pub key: Key,
    pub letter: Letter,
}

impl Turn {
    /// Also says whether the other layers may have something to follow up.
    pub(super) async fn commit(
        self,
        engine: &Engine,
        facts: &Arc<Facts>,
        masker: &Masker,
    ) -> Result<(Committed, bool), Error> {
        let (here, facts, masker) = (engine.clone(), Arc::clone(facts), masker.clone());
        let opens_gates = !self.asked.is_empty();
        let record = move |tx: &Tx| {
            let lifecycle = Lifecycle { tx, engine: &here, facts: &facts };
            self.record(tx, &facts, Some(lifecycle), masker)
        };
        let committed = engine.store.write(record).await?;
        let noteworthy = opens_gates || matches!(committed, Committed::Halted(_));
        Ok((committed, noteworthy))
    }

    /// Without a `lifecycle`, only the flow's own records change.
    pub(crate) fn record(
        self,
        tx: &Tx,
        facts: &Facts,
        lifecycle: Option<Lifecycle>,
        masker: Masker,
    ) -> Result<Committed, Error> {
        let flow_id = &*facts.flow_id;
        let recorder = Recorder { tx, flow_id, facts, lifecycle, masker };
        self.events.iter().try_for_each(|event| journal::append(tx, flow_id, event))?;
        self.read.iter().try_for_each(|seq| inbox::remove(tx, *seq))?;
        self.ruled.iter().try_for_each(|(key, ruling)| gates::rule(tx, flow_id, key, ruling))?;
        self.withdrawn.iter().try_for_each(|key| gates::withdraw(tx, flow_id, Some(key)))?;
        for (task_id, ending) in self.endings {
            tasks::finish(tx, &task_id, ending)?;
        }

        let flow = flows::get(tx, flow_id)?;
        match &self.stance {
            Some(Stance::Ended(None, progress)) => return recorder.end(&flow, None, progress),
            _ if flow.cancel_requested_at.is_some() => return Ok(Committed::CancelRequested),
            _ => {}
        }
        self.waited.iter().try_for_each(|(request, answer)| recorder.waited(request, answer))?;
        self.asked.iter().try_for_each(|request| recorder.ask(request, self.handles.get(&request.key)))?;
        for task in self.begun {
            flows::run_task(tx, flow_id, task)?;
        }
        let letters = recorder.letters(self.topics)?;
        match self.stance {
            Some(Stance::Ended(conclusion, progress)) => return recorder.end(&flow, conclusion, &progress),
            Some(Stance::Working(step)) => recorder.change(&flow, Change::resume().at_step(step))?,
            Some(Stance::Idle(idle)) if letters.is_empty() => {
                let halt = recorder.idle(&flow, &idle)?;
                if idle.park {
                    claims::release(tx, flow_id, idle.alarm)?;
                    return Ok(Committed::Halted(halt));
                }
            }
            Some(Stance::Idle(_)) | None => {}
        }
        Ok(Committed::Letters(letters))
    }
}

struct Recorder<'a> {
    tx: &'a Tx<'a>,
    flow_id: &'a str,
    facts: &'a Facts,
    lifecycle: Option<Lifecycle<'a>>,
    masker: Masker,
}

impl Recorder<'_> {
    fn change(&self, flow: &Flow, change: Change) -> Result<(), Error> {
        let changed = flows::update(self.tx, self.flow_id, flow.revision, change)?;
        let kind = |flow: &Flow| (flow.status, flow.wait.as_ref().map(|wait| wait["kind"].clone()));
        let lifecycle = self.lifecycle.as_ref().filter(|_| kind(&changed) != kind(flow));
        lifecycle.map_or(Ok(()), |lifecycle| lifecycle.status_changed(&changed))
    }

    /// A replayed request finds its gate already there.
    fn ask(
        &self,
        Request { key, step, need }: &Request,
        handles: Option<&(String, String)>,
    ) -> Result<(), Error> {
        let Need::Ask(mut request) = need.clone() else { return Ok(()) };
        // A step's output can word the question, which is listed in many places.
        let (Question::Approval { prompt, .. } | Question::Input { prompt, .. }) = &mut request.question;
        *prompt = self.masker.mask(prompt);
        let Some(mut gate) = gates::open(self.tx, self.facts, key, step, &request)? else { return Ok(()) };
        if let Some((approval_id, token)) = handles {
            gates::rename(self.tx, &mut gate, approval_id, token)?;
        }
        self.lifecycle.iter().try_for_each(|lifecycle| lifecycle.gate_opened(&gate))
    }

    /// A step that only waits or asks has done no work, but is a task like any other.
    fn waited(&self, Request { key, step, need }: &Request, answer: &Answer) -> Result<(), Error> {
        let (kind, what) = match need {
            Need::Ask(gate) => (gates::kind_of(&gate.question), gate.question.prompt().to_owned()),
            Need::Listen(event) => ("wait", format!("for the event {event}")),
            Need::Sleep(time) if key.starts_with(&format!("{step}#wait")) => {
                ("wait", format!("until {time:.0}"))
            }
            _ => return Ok(()),
        };
        if tasks::with_run_id(self.tx, self.flow_id, &format!("{step}#work1"))?.is_some() {
            return Ok(());
        }
        let task = NewTask {
            label: Some(step.clone()),
            run_id: Some(key.clone()),
            task_kind: Some(kind.into()),
            ..NewTask::running(Runtime::Cli, format!("{kind}: {}", self.masker.mask(&what)))
        };
        let declined = matches!(answer, Answer::Decided(Decision::Rejected | Decision::Expired));
        let status = if declined { TaskStatus::Cancelled } else { TaskStatus::Succeeded };
        let task = flows::run_task(self.tx, self.flow_id, task)?;
        tasks::finish(self.tx, &task.task_id, Ending::new(status))?;
        Ok(())
    }

    /// One letter answers one request.
    fn letters(&self, topics: Vec<(Key, String)>) -> Result<Vec<Delivery>, Error> {
        let mut letters = Vec::<Delivery>::new();
        for (key, topic) in topics {
            let letter = inbox::oldest(self.tx, self.flow_id, &topic)?;
            let unclaimed =
                letter.filter(|letter| letters.iter().all(|taken| taken.letter.seq != letter.seq));
            letters.extend(unclaimed.map(|letter| Delivery { key, letter }));
        }
        Ok(letters)
    }

    fn idle(&self, flow: &Flow, idle: &Idle) -> Result<Halt, Error> {
        let Some(Request { key, step, need }) = &idle.request else { return Ok(Halt::Elsewhere) };
        let (mut wait, halt) = match need {
            Need::Hold(reason) => {
                let reason = self.masker.mask(reason);
                self.change(flow, self.blame(Change::block(), step, &reason)?)?;
                return Ok(Halt::Blocked { step: step.clone(), reason });
            }
            Need::Ask(_) if let Some(gate) = gates::with_key(self.tx, self.flow_id, key)? => (
                json!({"kind": gate.kind(), "prompt": gate.prompt(), "approvalId": gate.approval_id}),
                Halt::Asking(gate.into()),
            ),
            Need::Listen(event) => (json!({"kind": "event", "event": event}), Halt::Listening(event.clone())),
            _ => (json!({"kind": "timer"}), Halt::Elsewhere),
        };
        if let Some(alarm) = idle.alarm {
            wait["until"] = alarm.as_millisecond().into();
        }
        if flow.status != FlowStatus::Waiting || flow.wait.as_ref() != Some(&wait) {
            self.change(flow, Change::wait().at_step(step).waiting_for(wait))?;
        }
        Ok(halt)
    }

    /// Names the step, its latest task and the reason.
    fn blame(&self, change: Change, step: &str, reason: &str) -> Result<Change, Error> {
        let sql =
            "SELECT task_id FROM task_runs WHERE parent_flow_id = ? AND label = ? ORDER BY seq DESC LIMIT 1";
        let task_id: Option<String> = self.tx.one(sql, [self.flow_id, step], |row| row.get(0))?;
        let change = change.at_step(step).because(format!("step `{step}`: {reason}"));
        Ok(task_id.into_iter().fold(change, Change::by_task))
    }

    fn end(
        &self,
        flow: &Flow,
        mut conclusion: Option<Conclusion>,
        progress: &Progress,
    ) -> Result<Committed, Error> {
        let Self { tx, flow_id, .. } = *self;
        let update = |change: Change, outcome: &str| {
            let mut state = json!({"outcome": outcome});
            if let Some(earlier) = &self.facts.retry_of {
                state["retryOf"] = earlier.as_str().into();
            }
            flows::update(tx, flow_id, flow.revision, change.with_state(state))
        };
        match &mut conclusion {
            Some(Conclusion::Succeeded(_)) => update(Change::finish(), "ok")?,
            Some(Conclusion::NothingNew) => update(Change::finish(), "nothing_new")?,
            Some(Conclusion::Failed { step, failure }) => {
                failure.message = self.masker.mask(&failure.message);
                update(self.blame(Change::fail(), step, &failure.message)?, "failed")?
            }
            Some(Conclusion::Declined { step, decision }) => {
                let outcome = if *decision == Decision::Expired { "expired" } else { "rejected" };
                update(Change::request_cancel().at_step(&*step), outcome)?
            }
            None => update(Change::progress(), "cancelled")?,
        };
        let ended = flows::settle_cancel(tx, flow_id)?;
        gates::withdraw(tx, flow_id, None)?;
        claims::close(tx, flow_id)?;
        self.lifecycle
            .iter()
            .try_for_each(|lifecycle| lifecycle.ended(&ended, conclusion.as_ref(), progress))?;
        Ok(Committed::Halted(conclusion.map_or(Halt::Cancelled, Halt::Concluded)))
    }
}
