//! The embedded driver: it commits each event to SQLite, and only then acts on what the machine decided.

mod agenda;
pub(crate) mod plan;
pub(crate) mod turn;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use taskflow_core::tasks::{self, Ending, Task, TaskStatus};
use taskflow_core::{Failure, Masker, Period, Tx};
use taskflow_lobster::machine::{Answer, Conclusion, Key, Need, Progress, Request};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::plan::{Answered, Plan, Working};
use self::turn::{Committed, Stance, Turn};
use crate::backend::{Halt, Happening, Observer};
use crate::gates::Ruling;
use crate::perform::{self, Assignment};
use crate::presence::Bell;
use crate::{Engine, Error, Facts, claims, journal, lifecycle};

/// After a crash, steps that ended in the meantime are heard before any time limit on them.
const ADOPTION_GRACE: Period = Period::seconds(1);

/// How long a driver stays with a flow that has nothing to do but wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    /// Through every timer and back-off.
    Foreground,
    /// Only through short ones.
    Daemon,
}

/// Drives the flow until it halts, unless another process is doing so.
pub(crate) async fn drive(
    engine: &Engine,
    flow_id: &str,
    observer: Arc<dyn Observer>,
    patience: Patience,
) -> Result<Halt, Error> {
    let bell = engine.bells.hang(flow_id).await;
    let (id, me, home) = (flow_id.to_owned(), engine.process_name().await?, engine.home.clone());
    let claim = move |tx: &Tx| {
        if !claims::take(tx, &home, &id, &me)? {
            return Ok(None);
        }
        Ok::<_, Error>(Some((journal::read(tx, &id)?, tasks::active_in(tx, &id)?)))
    };
    let Some((history, begun)) = engine.store.write(claim).await? else { return Ok(Halt::Elsewhere) };

    let facts = Arc::new(history.facts.clone());
    let masker = engine.masker(&facts.secrets, &engine.env);
    let plan = match engine.compile(&history.start.source) {
        Ok(definition) => Plan::new(history.replay(&definition)),
        Err(error) => {
            let failed = Conclusion::Failed { step: String::new(), failure: Failure::fatal(error) };
            let turn = Turn {
                stance: Some(Stance::Ended(Some(failed.clone()), Progress::default())),
                ..Turn::default()
            };
            turn.commit(engine, &facts, &masker).await?;
            return Ok(Halt::Concluded(failed));
        }
    };
    let mut driver = Driver {
        engine: engine.clone(),
        facts,
        masker,
        observer,
        patience,
        bell,
        plan,
        inherited: begun.into_iter().filter_map(|task| Some((task.run_id.clone()?, task))).collect(),
        answers: JoinSet::new(),
    };
    driver.take_over().await;
    driver.run().await
}

struct Driver {
    engine: Engine,
    facts: Arc<Facts>,
    masker: Masker,
    observer: Arc<dyn Observer>,
    patience: Patience,
    bell: Bell,
    plan: Plan<Hold>,
    /// The tasks that a dead driver had begun, by their request's key.
    inherited: HashMap<Key, Task>,
    answers: JoinSet<Answered>,
}

struct Hold {
    stop: CancellationToken,
    /// Whether the work carries on without this process.
    adoptable: bool,
}

impl Driver {
    async fn run(mut self) -> Result<Halt, Error> {
        loop {
            if !self.plan.doomed.is_empty() {
                self.commit(None).await?;
                self.stop_doomed().await;
            }
            if self.engine.closing.is_cancelled() {
                return self.leave().await;
            }
            let assignments = self.assign();
            let stance = self.plan.stance(self.patience, self.engine.clock.now());
            match self.commit(Some(stance)).await? {
                Committed::CancelRequested => {
                    self.plan
                        .working
                        .retain(|key, _| assignments.iter().all(|(request, _)| request.key != *key));
                    return self.cancel().await;
                }
                Committed::Halted(halt) => return Ok(halt),
                Committed::Letters(letters) => {
                    self.act(assignments);
                    self.wait(letters).await;
                }
            }
        }
    }

    /// Stops whatever a dead driver began that replay has not left open.
    async fn take_over(&mut self) {
        let unwanted = |key: &Key, _: &mut Task| !self.plan.ready.iter().any(|request| request.key == *key);
        for (_, task) in self.inherited.extract_if(unwanted).collect::<Vec<_>>() {
            self.stop_orphan(task).await;
        }
        if !self.inherited.is_empty() {
            self.plan.agenda.postpone_until(ADOPTION_GRACE.after(self.engine.clock.now()));
        }
    }

    /// Gives each ready request a task, which the next commit records, unless it has one from a dead driver.
    fn assign(&mut self) -> Vec<(Request, Option<Assignment>)> {
        let assign = |request: Request| {
            let Need::Perform(work) = &request.need else { return (request, None) };
            let inherited = self.inherited.remove(&request.key);
            let recovering = inherited.as_ref().map(|task| task.execution_owner.clone().unwrap_or_default());
            let task_id = inherited.map_or_else(
                || {
                    let task = perform::task_for(&request.key, work, &self.masker);
                    let task_id = task.task_id.clone();
                    self.plan.turn.begun.push(task);
                    task_id
                },
                |task| task.task_id,
            );
            let assignment = Assignment {
                engine: self.engine.clone(),
                facts: Arc::clone(&self.facts),
                observer: Arc::clone(&self.observer),
                masker: self.masker.clone(),
                key: request.key.clone(),
                task_id,
                recovering,
                stop: CancellationToken::new(),
            };
            (request, Some(assignment))
        };
        let assigned: Vec<_> = std::mem::take(&mut self.plan.ready).into_iter().map(assign).collect();
        for (Request { key, step, need }, assignment) in &assigned {
            let hold = Hold {
                stop: assignment.as_ref().map(|assignment| assignment.stop.clone()).unwrap_or_default(),
                adoptable: matches!(need, Need::Perform(work) if perform::is_adoptable(work)),
            };
            let task_id = assignment.as_ref().map(|assignment| assignment.task_id.clone());
            let working = Working { step: step.clone(), task_id, hold };
            self.plan.working.insert(key.clone(), working);
        }
        assigned
    }

    async fn commit(&mut self, stance: Option<Stance>) -> Result<Committed, Error> {
        for warning in self.plan.warnings.drain(..) {
            self.observer.observe(Happening::Warned(self.masker.mask(&warning)));
        }
        let turn = Turn { stance, topics: self.plan.agenda.topics(), ..std::mem::take(&mut self.plan.turn) };
        let ended: Vec<_> = turn.endings.iter().map(|(task_id, _)| task_id.clone()).collect();
        let (committed, noteworthy) = turn.commit(&self.engine, &self.facts, &self.masker).await?;
        perform::forget(&self.engine, &ended);
        if noteworthy {
            lifecycle::follow_up(&self.engine, &*self.observer).await;
        }
        Ok(committed)
    }

    fn act(&mut self, assigned: Vec<(Request, Option<Assignment>)>) {
        for (Request { key, need, .. }, assignment) in assigned {
            let computed = |key, answer| Answered { key, answer, ending: None };
            match (need, assignment) {
                (Need::Perform(work), Some(assignment)) => self.answers.spawn(async move {
                    let (report, ending) = assignment.perform(*work).await;
                    Answered { key, answer: Answer::Performed(report.into()), ending: Some(ending) }
                }),
                (Need::Evaluate(query), _) => {
                    let blobs = self.engine.home.blobs(&self.facts.flow_id);
                    self.answers.spawn_blocking(move || computed(key, query.answer(blobs)))
                }
                (Need::Load(path), _) => {
                    self.answers.spawn_blocking(move || computed(key, perform::load(&path)))
                }
                _ => continue,
            };
        }
    }

    /// Waits until something happens, and applies everything that has.
    async fn wait(&mut self, letters: Vec<turn::Delivery>) {
        let clock = Arc::clone(&self.engine.clock);
        if letters.is_empty() {
            let alarm = self.plan.agenda.alarm();
            tokio::select! {
                biased;
                Some(Ok(answered)) = self.answers.join_next() => self.hear(answered),
                () = self.bell.rung() => return,
                () = self.engine.closing.cancelled() => return,
                () = clock.sleep_until(alarm.unwrap_or(Timestamp::MAX)), if alarm.is_some() => {}
            }
        }
        while let Some(Ok(answered)) = self.answers.try_join_next() {
            self.hear(answered);
        }
        let overdue = self.plan.catch_up(letters, clock.now());
        self.plan.turn.ruled.extend(overdue.into_iter().map(|key| (key, Ruling::EXPIRED)));
    }

    fn hear(&mut self, answered: Answered) {
        self.plan.hear(answered, self.engine.clock.now());
    }

    async fn stop_doomed(&mut self) {
        while !self.plan.doomed.is_empty() {
            self.plan
                .doomed
                .iter()
                .filter_map(|key| self.plan.working.get(key))
                .for_each(|working| working.hold.stop.cancel());
            match self.answers.join_next().await {
                Some(Ok(answered)) => self.hear(answered),
                _ => self.plan.doomed.clear(),
            }
        }
    }

    async fn stop_orphan(&mut self, task: Task) {
        perform::stop_orphan(&self.engine, &task).await;
        self.plan.turn.endings.push((task.task_id, Ending::new(TaskStatus::Cancelled)));
    }

    async fn cancel(mut self) -> Result<Halt, Error> {
        self.plan.doomed = self.plan.working.keys().cloned().collect();
        self.stop_doomed().await;
        // What is left was never started here, or was begun by a dead driver.
        let flow_id = self.facts.flow_id.clone();
        self.commit(None).await?;
        for task in self.engine.store.read(move |tx| tasks::active_in(tx, &flow_id)).await? {
            self.stop_orphan(task).await;
        }
        self.commit(Some(Stance::Ended(None, self.plan.progress()))).await?;
        Ok(Halt::Cancelled)
    }

    /// Sees out the work that would die with this process, and leaves the rest for the next one to adopt.
    async fn leave(mut self) -> Result<Halt, Error> {
        loop {
            self.commit(None).await?;
            if self.plan.working.values().all(|working| working.hold.adoptable) {
                return Ok(Halt::Elsewhere);
            }
            match self.answers.join_next().await {
                Some(Ok(answered)) => self.hear(answered),
                _ => return Ok(Halt::Elsewhere),
            }
        }
    }
}
