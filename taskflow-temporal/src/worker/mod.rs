//! A worker: it runs the workflows' code and their activities.

mod bookkeeping;
mod perform;
mod schedule;
mod veil;

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use taskflow_runtime::{Engine, presence};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::{ApplicationFailure, Runtime, Worker, WorkerOptions};
use tokio::sync::OwnedMutexGuard;

use crate::Error;
use crate::flow::{Cue, Done, Flow, Opening, Order, Remarks};
use crate::hub::Hub;
use crate::ledger::{Ledger, Outlook, Slot};
use crate::replica::Replica;

/// Also how soon a step hears that it is to stop.
const HEARTBEAT: Duration = Duration::from_millis(500);
/// How long a flow waits for the worker that has it in memory, before any other may take it.
const STICKY_PATIENCE: Duration = Duration::from_secs(2);
/// A flow that has had no work here for this long is dropped from memory and disk.
const IDLE_REPLICA: Duration = Duration::from_mins(10);
const STATE_VARIABLE: &str = "LOBSTER_STATE_DIR";

type SharedReplica = Arc<tokio::sync::Mutex<Option<Replica>>>;

/// Serves the task queue until `stop`, and then sees out the steps that are under way.
pub async fn serve(engine: &Engine, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let hub = Hub::connect(engine).await?;
    hub.has_workers().await?;
    let scratch = scratch_engine(engine).await?;
    let activities = Activities { hub: hub.clone(), engine: scratch.clone(), replicas: Mutex::default() };
    let options = WorkerOptions::new(&hub.config.task_queue)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .sticky_queue_schedule_to_start_timeout(STICKY_PATIENCE)
        .register_activities(activities)
        .register_workflow::<Flow>()
        .and_then(|options| options.register_workflow::<Ledger>()?.register_workflow::<Slot>())
        .map_err(Error::temporal)?;
    let runtime = Runtime::from_current_tokio(RuntimeOptions::default()).map_err(Error::temporal)?;
    let mut worker = Worker::new(&runtime, hub.client.clone(), options.build()).map_err(Error::temporal)?;
    let shut_down = worker.shutdown_handle();
    tracing::info!("taskflow is ready, on the task queue `{}`", hub.config.task_queue);

    let mut running = std::pin::pin!(worker.run());
    let outcome = tokio::select! {
        outcome = &mut running => outcome,
        () = stop => {
            shut_down();
            running.await
        }
    };
    let _ = fs::remove_dir_all(scratch.home.records());
    outcome.map_err(Error::temporal)
}

/// An engine with a folder of this process's own, in place of those that dead workers left.
async fn scratch_engine(engine: &Engine) -> Result<Engine, Error> {
    let (workers, me) = (engine.home.apart("workers"), engine.process_name().await?);
    for left in fs::read_dir(workers.records()).into_iter().flatten().flatten() {
        if !presence::is_alive(&engine.home, &left.file_name().to_string_lossy()) {
            let _ = fs::remove_dir_all(left.path());
        }
    }
    let (home, mut env) = (workers.apart(me), engine.env.clone());
    home.create()?;
    if let (Some(shared), None) = (&engine.config.temporal.shared, env.get(STATE_VARIABLE)) {
        env.set(STATE_VARIABLE, shared.join("state").to_string_lossy());
    }
    Ok(engine.scratch(home, env, None)?)
}

pub struct Activities {
    hub: Hub,
    /// Its store stays empty.
    engine: Engine,
    /// By flow id, each with when it was last used.
    replicas: Mutex<HashMap<String, (SharedReplica, Instant)>>,
}

#[activities]
impl Activities {
    /// Meets one of the machine's requests.
    #[activity(name = "perform")]
    pub async fn perform(self: Arc<Self>, ctx: ActivityContext, order: Order) -> Result<Done, ActivityError> {
        beating(&ctx, self.meet(&ctx, order)).await
    }

    /// Applies the other layers' rules to the last entry that the cue covers.
    #[activity(name = "settle")]
    pub async fn settle(self: Arc<Self>, ctx: ActivityContext, cue: Cue) -> Result<Remarks, ActivityError> {
        beating(&ctx, self.settle_entry(workflow_id(&ctx), cue)).await
    }

    /// Starts the flow of a job's run.
    #[activity(name = "start")]
    pub async fn start(self: Arc<Self>, ctx: ActivityContext, opening: Opening) -> Result<(), ActivityError> {
        beating(&ctx, self.start_run(opening)).await
    }

    /// Claims a job's due slots, and keeps its Temporal Schedule in step.
    #[activity(name = "schedule")]
    pub async fn schedule(
        self: Arc<Self>,
        ctx: ActivityContext,
        planned: Vec<Timestamp>,
    ) -> Result<Outlook, ActivityError> {
        beating(&ctx, self.attend_job(workflow_id(&ctx), planned)).await
    }

    /// Sends a ledger's letters, and says when to try again.
    #[activity(name = "post")]
    pub async fn post(self: Arc<Self>, ctx: ActivityContext) -> Result<Option<Timestamp>, ActivityError> {
        beating(&ctx, self.send_letters(workflow_id(&ctx))).await
    }
}

impl Activities {
    /// The flow, with at least the entries that `cue` covers, and its stored outputs.
    async fn replica(
        &self,
        flow_id: &str,
        cue: Cue,
    ) -> Result<impl std::ops::DerefMut<Target = Replica> + use<>, Error> {
        let mut slot = self.slot_for(flow_id).lock_owned().await;
        let mut replica = match slot.take() {
            Some(replica) => replica,
            None => Replica::fetch(&self.hub, flow_id).await?,
        };
        replica.catch_up(&self.hub, cue).await?;
        replica.fetch_outputs(&self.hub, &self.engine).await?;
        Ok(OwnedMutexGuard::map(slot, |slot| slot.insert(replica)))
    }

    /// While a caller holds it, the flow's files stay.
    fn slot_for(&self, flow_id: &str) -> SharedReplica {
        let mut replicas = self.replicas();
        if !replicas.contains_key(flow_id) {
            let is_idle = |_: &String, (slot, used): &mut (SharedReplica, Instant)| {
                used.elapsed() > IDLE_REPLICA && Arc::strong_count(slot) == 1
            };
            replicas.extract_if(is_idle).for_each(|(idle, _)| self.discard_files(&idle));
        }
        let (slot, used) = replicas.entry(flow_id.into()).or_insert_with(|| (Arc::default(), Instant::now()));
        *used = Instant::now();
        Arc::clone(slot)
    }

    fn forget(&self, flow_id: &str) {
        self.replicas().remove(flow_id);
        self.discard_files(flow_id);
    }

    fn discard_files(&self, flow_id: &str) {
        let _ = fs::remove_dir_all(self.engine.home.blobs(flow_id).folder());
    }

    fn replicas(&self) -> MutexGuard<'_, HashMap<String, (SharedReplica, Instant)>> {
        self.replicas.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An engine with an empty store that the caller may fill.
    fn scratch(&self, publish: Option<taskflow_runtime::remote::Publish>) -> Result<Engine, Error> {
        Ok(self.engine.scratch(self.engine.home.clone(), self.engine.env.clone(), publish)?)
    }
}

fn workflow_id(ctx: &ActivityContext) -> &str {
    ctx.info().workflow_id.as_deref().unwrap_or_default()
}

/// Tells Temporal that this worker lives, for as long as `work` takes.
async fn beating<T>(
    ctx: &ActivityContext,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, ActivityError> {
    let mut work = Box::pin(work);
    loop {
        match tokio::time::timeout(HEARTBEAT, &mut work).await {
            Ok(outcome) => return outcome.map_err(|error| ApplicationFailure::new(error.to_string()).into()),
            Err(_) => drop(ctx.record_heartbeat(true).await),
        }
    }
}
