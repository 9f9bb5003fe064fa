//! What the dashboard, the API and MCP all do, once they know who asks.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};
use taskflow_core::flows::{self, Flow};
use taskflow_core::{Tx, digest};
use taskflow_runtime::backend::{Caller, Halt, Onward};
use taskflow_runtime::envelope::{Envelope, Printout};
use taskflow_runtime::gates::{self, Gate, GateRef, Intent, Verdict};
use taskflow_runtime::{Backend, Definition, Engine, Error, Launch, journal};

use crate::catalog::Catalog;
use crate::problem::Problem;

/// A backend, and the folders whose workflows callers may start on it.
#[derive(Clone)]
pub struct Service {
    pub(crate) backend: Arc<dyn Backend>,
    catalog: Arc<Catalog>,
}

impl Service {
    pub fn new(backend: Arc<dyn Backend>, folders: Vec<PathBuf>) -> Self {
        Self { backend, catalog: Catalog { folders }.into() }
    }

    pub(crate) fn engine(&self) -> &Engine {
        self.backend.engine()
    }

    pub(crate) async fn read<T: Send + 'static, E: Into<Problem>>(
        &self,
        query: impl FnOnce(&Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, Problem> {
        self.backend.records().await?.read(|tx| query(tx).map_err(Into::into)).await
    }

    /// Reading and parsing files would hold up other requests, so it is done on a thread of its own.
    pub(crate) async fn consult<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Catalog) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let catalog = Arc::clone(&self.catalog);
        tokio::task::spawn_blocking(move || query(&catalog)).await.map_err(Problem::internal)?
    }

    /// By its id, or the start of one.
    pub(crate) async fn flow(&self, wanted: &str) -> Result<Flow, Problem> {
        let wanted = wanted.to_owned();
        self.read(move |tx| flows::lookup(tx, &wanted)).await
    }

    pub(crate) async fn gate(&self, approval_id: &str) -> Result<Gate, Problem> {
        let wanted = GateRef::Id(approval_id.into());
        self.read(move |tx| gates::find(tx, &wanted)?.ok_or_else(|| Error::from(wanted.unknown()))).await
    }

    /// A run of a served workflow, in the workflow's own folder.
    pub(crate) async fn prepare(
        &self,
        workflow: String,
        args: Map<String, Value>,
        starter: &str,
    ) -> Result<Launch, Problem> {
        let engine = self.engine().clone();
        let prepare = move |catalog: &Catalog| {
            let file = catalog.find(&workflow)?;
            let folder = file.parent().unwrap_or(&file).to_owned();
            Ok(Launch::new(&engine, Definition::load(&file)?.into(), args, folder)?)
        };
        let mut launch = self.consult(prepare).await?;
        launch.facts.starter = starter.into();
        launch.start.gates.starter = starter.into();
        launch.start.gates.approvers.initiated_by = None;
        Ok(launch)
    }

    /// Hands a flow to the daemon, unless `key` has started this workflow before. Says whether it is new.
    pub(crate) async fn start_once(
        &self,
        mut launch: Launch,
        key: Option<&str>,
    ) -> Result<(Flow, bool), Problem> {
        if let Some(key) = key {
            launch.facts.flow_id = id_for(&launch, key);
        }
        let (flow_id, args) = (launch.facts.flow_id.clone(), launch.start.args.clone());
        let started = self.backend.start(Launch { detached: true, ..launch }).await;
        let read_back = move |tx: &Tx| match (started, flows::find(tx, &flow_id)?) {
            (started, None) => {
                Err(started.map_or_else(Problem::from, |_| Problem::internal("the flow is gone")))
            }
            (Ok(_), Some(flow)) => Ok((flow, true)),
            (Err(_), Some(flow)) if journal::read(tx, &flow_id)?.start.args == args => Ok((flow, false)),
            (Err(_), Some(_)) => Err(Problem::conflict(
                "idempotency_conflict",
                format_args!("this key started flow {flow_id} with other args; use a new key"),
            )),
        };
        self.read(read_back).await
    }

    /// Its envelope, once the flow halts or `patience` runs out. It goes on even if the caller hangs up.
    pub(crate) async fn see_on(&self, onward: Onward, patience: Duration) -> Result<Value, Problem> {
        let (printout, mut halt) = (Arc::new(Printout::default()), Halt::Elsewhere);
        if onward.follow {
            let (backend, flow_id, observer) =
                (Arc::clone(&self.backend), onward.flow_id.clone(), printout.clone());
            let following = tokio::spawn(async move { backend.follow(&flow_id, observer).await });
            if let Ok(followed) = tokio::time::timeout(patience, following).await {
                halt = followed.map_err(Problem::internal)??;
            }
        }
        let envelope = Envelope::of_halt(&self.engine().home, &onward.flow_id, halt, printout.take());
        let mut envelope = serde_json::to_value(envelope).map_err(Problem::internal)?;
        let facts = self.read(move |tx| journal::facts(tx, &onward.flow_id)).await?.unwrap_or_default();
        let masker = self.engine().masker(&facts.secrets, &self.engine().env);
        for place in
            ["/output", "/requiresApproval/items", "/requiresApproval/preview", "/requiresInput/subject"]
        {
            envelope.pointer_mut(place).into_iter().for_each(|given| masker.mask_json(given));
        }
        Ok(envelope)
    }

    /// Decides a gate, and leaves its flow to the daemon.
    pub(crate) async fn decide(&self, verdict: Verdict) -> Result<Gate, Problem> {
        Ok(self.backend.decide(verdict, Caller::Leaves).await?.0)
    }
}

/// A verdict by someone whose name has been proved. A blank comment is none.
pub(crate) fn verdict(gate: GateRef, intent: Intent, name: &str, comment: Option<String>) -> Verdict {
    let comment = comment.filter(|comment| !comment.trim().is_empty());
    Verdict { gate, intent, approver: Some(name.into()), account: name.into(), comment }
}

/// As much of the end of a log as is worth showing unasked.
pub(crate) fn log_tail(log: &str) -> &str {
    &log[log.ceil_char_boundary(log.len().saturating_sub(8 << 10))..]
}

/// The same key gives the same id, and the store refuses a second flow with that id, however requests race.
fn id_for(launch: &Launch, key: &str) -> String {
    let hex = digest(format!("{}\n{key}", launch.facts.file.display()));
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &hex[group]).join("-")
}
