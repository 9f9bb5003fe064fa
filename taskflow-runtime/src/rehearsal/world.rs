//! An engine for one case: a state folder of its own, a still clock, and stand-ins for models and channels.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use taskflow_connectors::channels::{Destination, Recorder};
use taskflow_connectors::models::CannedModel;
use taskflow_core::{Blobs, Env, ManualClock, Masker, SecretRef, Tx, flows};
use taskflow_lobster::machine::{GateDefaults, Report, Start, Work};
use taskflow_session::stories;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::Case;
use super::script::added_action;
use crate::backend::{Happening, Observer};
use crate::journal::{self, History};
use crate::messaging::stories_of;
use crate::perform::{self, Assignment};
use crate::{Config, Definition, Engine, Error, Facts, Home, Launch};

/// 2030-01-07T07:00:00Z, a Monday.
const USUAL_TIME: Timestamp = Timestamp::constant(1_893_999_600, 0);
const STARTER: &str = "initiator";

pub(super) struct World {
    pub clock: ManualClock,
    pub model: CannedModel,
    pub recorder: Recorder,
    engine: Engine,
    facts: Arc<Facts>,
    _home: TempDir,
}

/// What is delivered to `stdout` goes through no channel.
struct Printout(Option<Recorder>);

impl Observer for Printout {
    fn observe(&self, happening: Happening) {
        if let (Some(recorder), Happening::Printed(text)) = (&self.0, happening) {
            recorder.keep(Destination::Stdout, text);
        }
    }
}

impl World {
    /// With the flow on record, and the session remembering what the case says.
    pub async fn build(definition: &Arc<Definition>, case: &Case) -> Result<(Self, Start), Error> {
        let home = tempfile::tempdir().map_err(Error::io("create a folder in", &std::env::temp_dir()))?;
        let clock = ManualClock::new(case.now.unwrap_or(USUAL_TIME));
        let (model, recorder, mut config) = (CannedModel::default(), Recorder::default(), Config::default());
        (config.models.canned, config.channels.recorder) = (Some(model.clone()), Some(recorder.clone()));
        let engine = Engine::new(Home::at(home.path())?, config, Env::default(), Arc::new(clock.clone()))?;

        let (launch, seen) = (launch(&engine, definition, case)?, seen_items(case)?);
        let record = move |tx: &Tx| {
            let flow_id = launch.facts.flow_id.clone();
            remember(tx, &launch.facts, &seen)?;
            launch.record(tx, None)?;
            journal::read(tx, &flow_id)
        };
        let History { facts, start, .. } = engine.store.write(record).await?;
        Ok((Self { clock, model, recorder, engine, facts: Arc::new(facts), _home: home }, start))
    }

    pub fn blobs(&self) -> Blobs {
        self.engine.home.blobs(&self.facts.flow_id)
    }

    /// Does the work, as a driver would.
    pub async fn perform(&self, key: String, work: Work) -> Result<Report, Error> {
        let (task, flow_id) =
            (perform::task_for(&key, &work, &Masker::default()), self.facts.flow_id.clone());
        let task = self.engine.store.write(move |tx| flows::run_task(tx, &flow_id, task)).await?;
        let assignment = Assignment {
            engine: self.engine.clone(),
            facts: Arc::clone(&self.facts),
            observer: Arc::new(Printout(
                (added_action(&work) == Some("deliver")).then(|| self.recorder.clone()),
            )),
            masker: Masker::default(),
            key,
            task_id: task.task_id,
            recovering: None,
            stop: CancellationToken::new(),
        };
        Ok(assignment.perform(work).await.0)
    }
}

/// A launch that owes nothing to this machine's user, time zone or working directory.
fn launch(engine: &Engine, definition: &Arc<Definition>, case: &Case) -> Result<Launch, Error> {
    let folder = definition.source.path.parent().map(Path::to_owned).unwrap_or_default();
    let mut launch = Launch::new(engine, Arc::clone(definition), case.args.clone(), folder)?;
    launch.start.gates = GateDefaults { starter: STARTER.into(), ..GateDefaults::default() };
    // A `jq` stage can read the environment.
    for secret in &launch.facts.secrets {
        if let SecretRef::Env(name) = secret {
            launch.start.env.set(name, Masker::MASK);
        }
    }
    let zone = case.tz.clone().or(launch.facts.audience.zone).unwrap_or_else(|| "UTC".into());
    taskflow_cron::zone(Some(&zone)).map_err(Error::refused)?;
    launch.facts.audience.zone = Some(zone.trim().into());
    launch.facts.session = case.session.clone().unwrap_or(launch.facts.session);
    Ok(launch)
}

fn seen_items(case: &Case) -> Result<Vec<Value>, Error> {
    let items: Vec<_> =
        case.items().filter(|item| case.seen.iter().any(|url| item["sourceUrl"] == **url)).collect();
    match case.seen.iter().find(|url| items.iter().all(|item| item["sourceUrl"] != ***url)) {
        Some(url) => {
            Err(Error::refused(format_args!("`seen` lists {url}, which is no canned item's `sourceUrl`")))
        }
        None => Ok(items),
    }
}

fn remember(tx: &Tx, facts: &Facts, items: &[Value]) -> Result<(), Error> {
    match facts.session.id() {
        _ if items.is_empty() => Ok(()),
        Some(session) => {
            Ok(stories::confirm(tx, session, "earlier", &stories_of(items), &facts.audience.readers)?)
        }
        None => Err(Error::refused(
            "`seen` needs a session; give the workflow, or the case, `session: session:ID`",
        )),
    }
}
