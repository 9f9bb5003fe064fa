//! The driver's loop, as workflow code. Running flows replay it, so it must go on giving the commands it gave.

use std::future::poll_fn;
use std::mem::{Discriminant, discriminant, take};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use taskflow_core::{Failure, Masker, id};
use taskflow_lobster::machine::{Conclusion, Key, Need, Progress, Request};
use taskflow_runtime::gates::{Gate, Ruling};
use taskflow_runtime::remote::{Answered, Patience, Plan, Stance, Turn, Working};
use taskflow_runtime::{Error, perform};
use temporalio_sdk::{
    ApplicationFailure, ContinueAsNewOptions, TimerOptions, WaitConditionOptions, WorkflowCancellationToken,
    WorkflowContext, WorkflowResult, WorkflowTermination,
};

use super::work::{self, Cue, Done, Order};
use super::{Entry, Flow, Opening, Phase, Remarks, Said, time};
use crate::replica;
use crate::shelf::{LARGEST_PAYLOAD, weight};
use crate::worker::Activities;

/// Temporal ends a workflow at 51,200 events or 50 MiB.
const MOST_EVENTS: u32 = 45_000;
const MOST_BYTES: usize = 20 << 20;
/// Entries up to this size go with an order, which spares its worker a query.
const LATEST_BYTES: usize = 4096;

pub async fn drive(ctx: &WorkflowContext<Flow>) -> WorkflowResult<String> {
    let (opening, entries) = ctx.state(|flow| (Arc::clone(&flow.state.opening), flow.state.entries.clone()));
    let plan = match replica::replay(&opening, &entries) {
        Ok(replayed) => Plan::new(replayed),
        Err(error) => return refuse(ctx, &opening, &error).await,
    };
    let driver = Driver {
        ctx: ctx.clone(),
        bytes: weight(&opening),
        weighed: 0,
        cued: entries.len(),
        inherited: entries.len(),
        opening,
        plan,
        remarks: Remarks::default(),
        running: Vec::new(),
        timer: None,
        mood: entries.is_empty().then_some(Mood::Working),
    };
    driver.run().await
}

/// Ends a flow whose workflow this version cannot read.
async fn refuse(ctx: &WorkflowContext<Flow>, opening: &Opening, error: &Error) -> WorkflowResult<String> {
    let failed = Conclusion::Failed { step: String::new(), failure: Failure::fatal(error) };
    let turn = Turn { stance: Some(Stance::Ended(Some(failed), Progress::default())), ..Turn::default() };
    let entry = Entry { at: time(ctx.workflow_time()), turn, ..Entry::default() };
    let cue = Cue { length: ctx.state_mut(|flow| flow.record(entry)) + 1, latest: Vec::new() };
    ctx.execute_activity(Activities::settle, cue, work::patient(opening.lost_after)).await?;
    ctx.state_mut(|flow| flow.phase = Phase::Over);
    Ok("failed".into())
}

struct Driver {
    ctx: WorkflowContext<Flow>,
    opening: Arc<Opening>,
    plan: Plan<WorkflowCancellationToken>,
    /// For the next entry.
    remarks: Remarks,
    running: Vec<(Key, LocalBoxFuture<'static, Done>)>,
    timer: Option<Timer>,
    mood: Option<Mood>,
    /// The chronicle's length when this run began, when a worker was last cued, and when `bytes` was counted.
    inherited: usize,
    cued: usize,
    weighed: usize,
    bytes: usize,
}

struct Timer {
    alarm: Timestamp,
    stop: WorkflowCancellationToken,
    fired: LocalBoxFuture<'static, ()>,
}

/// A stance, as far as the other layers tell one from another.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mood {
    Working,
    Waiting(Option<Discriminant<Need>>),
    /// At a gate, or blocked.
    Stopped(Discriminant<Need>),
    Ended,
}

impl Driver {
    async fn run(mut self) -> WorkflowResult<String> {
        loop {
            if self.ctx.cancellation_token().is_cancelled() {
                return self.cancel().await;
            }
            self.catch_up();
            if !self.plan.doomed.is_empty() {
                self.stop_doomed().await;
                continue;
            }
            let is_renewing = self.plan.conclusion.is_none() && self.wants_new_history();
            if is_renewing && self.running.is_empty() {
                self.commit(None).await?;
                // A request to cancel does not pass to the next run.
                if self.ctx.cancellation_token().is_cancelled() {
                    continue;
                }
                let carried = self.ctx.state(|flow| flow.state.clone());
                match self.ctx.continue_as_new(carried, ContinueAsNewOptions::default())? {}
            }
            if self.plan.conclusion.is_none() && self.is_outgrown() {
                let failure = Failure::fatal(crate::Error::TooLarge("this flow".into()));
                self.plan.conclusion = Some(Conclusion::Failed { step: String::new(), failure });
                self.stop_all().await;
            }
            let assigned = if is_renewing { Vec::new() } else { self.assign() };
            self.commit(Some(self.plan.stance(Patience::Foreground, self.now()))).await?;
            if let Some(conclusion) = self.plan.conclusion.take() {
                return self.end(Some(&conclusion));
            }
            self.act(assigned);
            self.wait().await;
        }
    }

    fn now(&self) -> Timestamp {
        time(self.ctx.workflow_time())
    }

    /// Applies every letter and timer that is due, and those that the flow then finds waiting for it.
    fn catch_up(&mut self) {
        let now = self.now();
        loop {
            let applied = self.plan.turn.events.len();
            let letters = self.ctx.state(|flow| flow.letters(self.plan.agenda.topics()));
            let overdue = self.plan.catch_up(letters, now);
            let read = take(&mut self.plan.turn.read);
            let has_more = self.ctx.state_mut(|flow| {
                flow.state.inbox.retain(|(_, letter)| !read.contains(&letter.seq));
                flow.has_news = false;
                overdue.into_iter().any(|key| flow.rule(key, Ruling::EXPIRED, now))
            });
            if !has_more && self.plan.turn.events.len() == applied {
                return;
            }
        }
    }

    /// Whether the history is long, and the flow's state fits the start of another.
    fn wants_new_history(&mut self) -> bool {
        let (length, added) = self
            .ctx
            .state(|flow| (flow.weights.len(), flow.weights.iter().skip(self.weighed).sum::<usize>()));
        (self.weighed, self.bytes) = (length, self.bytes + added);
        let unrecorded = || {
            let rest = self.ctx.state(|flow| weight(&(&flow.state.gates, &flow.state.inbox)));
            rest + weight(&(&self.plan.turn, &self.remarks)) + length
        };
        self.ctx.continue_as_new_suggested()
            && length > self.inherited
            && (self.opening.has_store || self.bytes + unrecorded() < LARGEST_PAYLOAD)
    }

    fn is_outgrown(&self) -> bool {
        !self.opening.has_store && (self.ctx.history_length() > MOST_EVENTS || self.bytes > MOST_BYTES)
    }

    /// Gives each ready request its task, which the next commit records.
    fn assign(&mut self) -> Vec<Request> {
        let ready = take(&mut self.plan.ready);
        for Request { key, step, need } in &ready {
            let mut task_id = None;
            if let Need::Perform(work) = need {
                let mut task = perform::task_for(key, work, &Masker::default());
                (task.task_id, task.execution_owner) = (self.ctx.uuid4(), None);
                task_id = Some(task.task_id.clone());
                self.plan.turn.begun.push(task);
            }
            let working = Working { step: step.clone(), task_id, hold: WorkflowCancellationToken::new() };
            self.plan.working.insert(key.clone(), working);
        }
        ready
    }

    fn act(&mut self, assigned: Vec<Request>) {
        for request in assigned {
            let (key, cue) = (request.key.clone(), self.cue());
            let Some(Working { task_id, hold, .. }) = self.plan.working.get(&key) else { continue };
            let order = Order { key: key.clone(), task_id: task_id.clone(), cue };
            self.running.push((key, work::commission(self.ctx.clone(), request, order, hold.clone())));
        }
    }

    fn cue(&mut self) -> Cue {
        let cue = self.ctx.state(|flow| {
            let is_light = flow.weights.iter().skip(self.cued).sum::<usize>() <= LATEST_BYTES;
            let latest = flow.state.entries.iter().skip(self.cued).filter(|_| is_light).cloned().collect();
            Cue { length: flow.state.entries.len(), latest }
        });
        self.cued = cue.length;
        cue
    }

    /// Adds an entry to the chronicle, and has a worker see to whatever the other layers make of it.
    async fn commit(&mut self, stance: Option<Stance>) -> WorkflowResult<()> {
        let mood = stance.as_ref().map(Mood::of).or(self.mood);
        let is_parked = matches!(&stance, Some(Stance::Idle(idle)) if idle.park);
        let mut turn = Turn { stance, ..take(&mut self.plan.turn) };
        self.remarks.said.extend(self.plan.warnings.drain(..).map(Said::Warned));
        self.open_gates(&mut turn);

        let concerns_people = |mood| matches!(mood, Some(Mood::Stopped(_) | Mood::Ended));
        let has_slot = self.opening.facts.slot.is_some();
        let is_noteworthy = !turn.asked.is_empty()
            || mood != self.mood && (has_slot || concerns_people(mood) || concerns_people(self.mood));
        self.mood = mood;
        // A step can be held while other branches still work. Nobody has been asked about it yet.
        let holds =
            if matches!(turn.stance, Some(Stance::Idle(_))) { self.plan.agenda.holds() } else { Vec::new() };
        let entry = Entry { at: self.now(), cancel: false, remarks: take(&mut self.remarks), turn };
        self.ctx.state_mut(|flow| {
            (flow.holds, flow.phase) = (holds, Phase::Going);
            flow.record(entry)
        });
        if is_noteworthy {
            let options = work::patient(self.opening.lost_after);
            let cue = self.cue();
            let remarks = self.ctx.execute_activity(Activities::settle, cue, options).await?;
            if !remarks.is_empty() {
                let entry = Entry { at: self.now(), remarks, ..Entry::default() };
                self.ctx.state_mut(|flow| flow.record(entry));
            }
        }
        if is_parked {
            self.ctx.state_mut(|flow| flow.phase = if flow.has_news { Phase::Going } else { Phase::Parked });
        }
        Ok(())
    }

    fn open_gates(&self, turn: &mut Turn) {
        // A new run of the workflow is asked again for the gates that the last one left open.
        self.ctx.state(|flow| turn.asked.retain(|request| !flow.state.gates.contains_key(&request.key)));
        let mut opened = Vec::new();
        for Request { key, step, need } in &turn.asked {
            let Need::Ask(request) = need else { continue };
            let approval_id = id::short(&self.ctx.uuid4()).to_owned();
            let token = [self.ctx.uuid4(), self.ctx.uuid4()].concat().replace('-', "");
            turn.handles.insert(key.clone(), (approval_id.clone(), token.clone()));
            let gate = Gate {
                approval_id,
                token,
                flow_id: self.opening.facts.flow_id.clone(),
                key: key.clone(),
                workflow: self.opening.facts.name.clone(),
                step: step.clone(),
                opened_at: self.now(),
                closed_at: None,
                ruling: None,
                request: (**request).clone(),
            };
            opened.push((key.clone(), gate));
        }
        let has_ended = matches!(turn.stance, Some(Stance::Ended(..)));
        self.ctx.state_mut(|flow| {
            flow.state.gates.extend(opened);
            flow.state.gates.retain(|key, _| !has_ended && !turn.withdrawn.contains(key));
        });
    }

    /// Waits until something happens, and hears all the work that has ended.
    async fn wait(&mut self) {
        self.set_timer();
        let ctx = self.ctx.clone();
        // It also ends when the workflow is cancelled.
        let mut news = std::pin::pin!(
            ctx.wait_condition_with_options(|flow| flow.has_news, WaitConditionOptions::default())
        );
        let happened = |context: &mut Context| {
            let has_heard = self.hear_all(context);
            let has_fired = self.timer.take_if(|timer| timer.fired.poll_unpin(context).is_ready()).is_some();
            if has_heard || has_fired { Poll::Ready(()) } else { news.poll_unpin(context).map(drop) }
        };
        poll_fn(happened).await;
    }

    fn set_timer(&mut self) {
        let alarm = self.plan.agenda.alarm();
        if let Some(outdated) = self.timer.take_if(|timer| Some(timer.alarm) != alarm) {
            outdated.stop.cancel();
        }
        if let (None, Some(alarm)) = (&self.timer, alarm) {
            let (ctx, stop) = (self.ctx.clone(), WorkflowCancellationToken::new());
            let left = Duration::try_from(self.now().duration_until(alarm)).unwrap_or_default();
            let options =
                TimerOptions::builder(left.max(Duration::from_millis(1))).cancellation_token(stop.clone());
            let fired = async move { ctx.timer(options.build()).map(drop).await }.boxed_local();
            self.timer = Some(Timer { alarm, stop, fired });
        }
    }

    /// Says whether any work had ended.
    fn hear_all(&mut self, context: &mut Context) -> bool {
        let (before, now) = (self.running.len(), self.now());
        self.running.retain_mut(|(key, work)| {
            let Poll::Ready(Done { answer, ending, remarks }) = work.poll_unpin(context) else { return true };
            self.remarks.add(remarks);
            self.plan.hear(Answered { key: key.clone(), answer, ending }, now);
            false
        });
        self.running.len() < before
    }

    async fn stop_doomed(&mut self) {
        while !self.plan.doomed.is_empty() {
            let doomed = self.plan.doomed.iter().filter_map(|key| self.plan.working.get(key));
            doomed.for_each(|working| working.hold.cancel());
            poll_fn(|context| if self.hear_all(context) { Poll::Ready(()) } else { Poll::Pending }).await;
        }
    }

    async fn stop_all(&mut self) {
        self.plan.ready.clear();
        self.plan.doomed = self.plan.working.keys().cloned().collect();
        self.stop_doomed().await;
    }

    async fn cancel(mut self) -> WorkflowResult<String> {
        let request = Entry { at: self.now(), cancel: true, ..Entry::default() };
        self.ctx.state_mut(|flow| {
            flow.state.gates.clear();
            flow.phase = Phase::Going;
            flow.record(request)
        });
        self.stop_all().await;
        self.plan.turn.asked.clear();
        self.commit(Some(Stance::Ended(None, Progress::default()))).await?;
        self.end(None)
    }

    /// Ends the workflow so that Temporal's own tools show how the flow did.
    fn end(&self, conclusion: Option<&Conclusion>) -> WorkflowResult<String> {
        self.ctx.state_mut(|flow| flow.phase = Phase::Over);
        match conclusion {
            None => Err(WorkflowTermination::cancelled()),
            Some(Conclusion::Succeeded(_)) => Ok("ok".into()),
            Some(Conclusion::NothingNew) => Ok("nothing new".into()),
            Some(Conclusion::Declined { .. }) => Ok("declined".into()),
            Some(Conclusion::Failed { step, failure }) => {
                Err(ApplicationFailure::new(format!("step `{step}`: {failure}")).into())
            }
        }
    }
}

impl Mood {
    fn of(stance: &Stance) -> Self {
        match stance {
            Stance::Working(_) => Self::Working,
            Stance::Ended(..) => Self::Ended,
            Stance::Idle(idle) => match idle.request.as_ref().map(|request| &request.need) {
                Some(need @ (Need::Ask(_) | Need::Hold(_))) => Self::Stopped(discriminant(need)),
                need => Self::Waiting(need.map(discriminant)),
            },
        }
    }
}
